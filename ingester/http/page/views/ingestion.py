"""How far the page trails what was sent, and what never arrived."""

from aiohttp import web

from ingester.http.page.paging import Pages
from ingester.http.page.rendering import html
from ingester.http.reading import snapshot
from ingester.queries import activity, ingestion

_MOST = 20


async def page(request: web.Request) -> web.Response:
    pages = Pages(request)
    async with snapshot(request) as reading:
        state, newest = await ingestion.ingestion(reading), await activity.freshness(reading)
        reasons = await ingestion.letter_counts(reading)
        letters = await ingestion.letters(reading, pages.reach(_MOST, "letters"))
        gaps = await ingestion.gaps(reading, pages.reach(_MOST, "gaps"))
    return html(
        request,
        "ingestion.html",
        state=state,
        newest=newest,
        reasons=reasons,
        letters=pages.of("letters", letters, _MOST)._replace(total=sum(each.letters for each in reasons)),
        gaps=pages.of("gaps", gaps, _MOST),
    )
