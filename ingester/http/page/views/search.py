"""Search: a page of matches, and the few that are offered while one types."""

from collections.abc import Iterable

from aiohttp import web

from ingester.http import parameters
from ingester.http.page.paging import Pages
from ingester.http.page.rendering import html, redirect
from ingester.http.reading import snapshot
from ingester.queries import glances
from ingester.queries.graph import Node
from ingester.queries.pool import Snapshot
from ingester.queries.search import MINOR, WHOLE_NAME, Match
from ingester.queries.search import search as find

KINDS = ["dataset", "column", "job"]
_OFFERED = {"dataset": 5, "column": 3, "job": 3}  # so that no kind crowds out the others
_LISTED = 50
_SPARE = 10  # for temporary datasets whose whole name matches; the others come last
_LONGEST = 200


async def search(request: web.Request) -> web.Response:
    kind = parameters.choice(request, "kind", KINDS)
    pages = Pages(request)
    text, found = await _find(request, [(kind, pages.reach(_LISTED, "page"))])
    if not text:
        return redirect("./")
    return html(
        request,
        "search.html",
        text=text,
        kind=kind,
        kinds=KINDS,
        found=pages.of("page", found, _LISTED),
        as_options=False,
    )


async def suggestions(request: web.Request) -> web.Response:
    text, found = await _find(request, _OFFERED.items(), hasty=True)
    return html(request, "matches.html", text=text, matches=found, as_options=True)


async def _find(
    request: web.Request, wanted: Iterable[tuple[str | None, int]], *, hasty: bool = False
) -> tuple[str, list[Match]]:
    text = (parameters.text(request, "q") or "").strip()
    if len(text) > _LONGEST:
        raise parameters.bad("q", f"must be at most {_LONGEST} characters")
    async with snapshot(request) as reading:
        found = [each for kind, most in wanted for each in await _lasting(reading, text, most, kind, hasty)]
    return text, sorted(found, key=lambda each: each.rank)


async def _lasting(reading: Snapshot, text: str, most: int, kind: str | None, hasty: bool) -> list[Match]:
    """Without temporary datasets and their columns, which the graph does not show either."""
    asked = most + _SPARE
    while True:
        found = await find(reading, text, asked, kind, hasty=hasty)
        datasets = {each: Node(each.namespace, each.name) for each in found if _may_be_temporary(each)}
        temporary = await glances.temporary(reading, list(set(datasets.values()))) if datasets else set()
        lasting = [each for each in found if datasets.get(each) not in temporary]
        if len(lasting) >= most or len(found) < asked or found[-1].rank == MINOR:
            return lasting[:most]
        asked *= 10


def _may_be_temporary(match: Match) -> bool:
    return match.kind != "job" and (
        match.rank == MINOR or (match.kind, match.rank) == ("dataset", WHOLE_NAME)
    )
