"""The start: the open incidents, whether there may be more, and what has happened lately."""

from datetime import UTC, datetime
from uuid import uuid4

from aiohttp import web

from ingester.http import parameters
from ingester.http.page.paging import Pages
from ingester.http.page.rendering import html
from ingester.http.page.views.changes import WINDOWS, changed_edges
from ingester.http.reading import snapshot
from ingester.queries import activity, incidents
from ingester.queries.changes import harmful_first
from ingester.queries.ingestion import ingestion

_INCIDENTS, _AFFECTED, _LATELY, _READERS = 20, 6, 5, 3


async def home(request: web.Request) -> web.Response:
    owner = (parameters.text(request, "owner") or "").strip() or None
    closed, pages, now = parameters.flag(request, "closed"), Pages(request), datetime.now(UTC)
    async with snapshot(request) as reading:
        opened, newest = await incidents.ranked(reading, owner), await activity.freshness(reading)
        ended = await incidents.closed(reading, pages.reach(_INCIDENTS, "page") if closed else _LATELY, owner)
        state = await ingestion(reading, None if opened or ended else owner)
        if not (newest or opened or ended):
            return html(request, "empty.html", state=state, now=now, run_id=uuid4())
        listed = pages.of("page", ended if closed else opened, _INCIDENTS, is_complete=not closed)
        shown = await incidents.described(reading, listed.items, _AFFECTED)
        causes = await incidents.causes(reading, shown)
        lately_closed = [] if closed else await incidents.described(reading, ended, 0)
        since = newest.before(WINDOWS["week"]) if newest else now - WINDOWS["week"]
        columns = await harmful_first(reading, since, _LATELY, _READERS)
        edges = await changed_edges(reading, since, _LATELY)
        written = await activity.lately_written(reading, _LATELY)
    return html(
        request,
        "home.html",
        owner=owner,
        closed=closed,
        state=state,
        newest=newest,
        quiet=newest and newest.is_old,
        open_count=len(opened),
        acknowledged=sum(each.is_acknowledged for each in opened),
        listed=listed,
        incidents=shown,
        causes=causes,
        lately_closed=lately_closed,
        columns=columns,
        edges=edges,
        written=written,
    )
