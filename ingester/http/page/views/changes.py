"""What has failed and what has changed, whether or not it is an incident."""

from datetime import UTC, datetime, timedelta

from aiohttp import web

from ingester.http import parameters
from ingester.http.page.paging import Pages
from ingester.http.page.rendering import html
from ingester.http.reading import snapshot
from ingester.queries import activity, changes, failures
from ingester.queries.pool import Snapshot

WINDOWS = {
    "day": timedelta(days=1),
    "week": timedelta(days=7),
    "month": timedelta(days=30),
    "all": timedelta.max,
}
_MOST, _STALE, _READERS = 20, 6, 3


async def page(request: web.Request) -> web.Response:
    window, pages = parameters.choice(request, "since", WINDOWS) or "week", Pages(request)
    async with snapshot(request) as reading:
        newest = await activity.freshness(reading)
        since = newest.before(WINDOWS[window]) if newest else datetime.now(UTC)
        found = await failures.standing_first(reading, since, pages.reach(_MOST, "failures"), 0)
        failed = pages.of("failures", found, _MOST)
        await failures.add_stale(reading, list(failed.items), _STALE)
        columns = await changes.harmful_first(reading, since, pages.reach(_MOST, "columns"), _READERS)
        edges = await changed_edges(reading, since, pages.reach(_MOST, "edges"))
    return html(
        request,
        "changes.html",
        window=window,
        windows=WINDOWS,
        newest=newest,
        failures=failed,
        columns=pages.of("columns", columns, _MOST),
        edges=pages.of("edges", edges, _MOST),
    )


async def changed_edges(reading: Snapshot, since: datetime, most: int) -> list[changes.EdgeChange]:
    """Without the first edges of new datasets, which a first load would fill the list with."""
    return [each for each in await changes.edge_changes(reading, since, most) if not each.is_first]
