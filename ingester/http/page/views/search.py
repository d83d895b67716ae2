"""Search: a page of matches, and the few that are offered while one types."""

from aiohttp import web

from ingester.http import parameters
from ingester.http.page.rendering import html, redirect
from ingester.http.reading import snapshot
from ingester.queries.search import Match, matches

KINDS = ["dataset", "column", "job"]
_OFFERED, _LISTED = 8, 50
_LONGEST = 200


async def search(request: web.Request) -> web.Response:
    kind = parameters.choice(request, "kind", KINDS)
    text, found = await _find(request, _LISTED + 1, kind)
    if not text:
        return redirect("./")
    return html(
        request,
        "search.html",
        text=text,
        kind=kind,
        kinds=KINDS,
        matches=found[:_LISTED],
        cut=len(found) > _LISTED,
        as_options=False,
    )


async def suggestions(request: web.Request) -> web.Response:
    text, found = await _find(request, _OFFERED, None)
    return html(request, "matches.html", text=text, matches=found, as_options=True)


async def _find(request: web.Request, most: int, kind: str | None) -> tuple[str, list[Match]]:
    text = (parameters.text(request, "q") or "").strip()
    if len(text) > _LONGEST:
        raise parameters.bad("q", f"must be at most {_LONGEST} characters")
    async with snapshot(request) as reading:
        return text, await matches(reading, text, most, kind)
