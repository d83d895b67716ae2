"""Which of the datasets in a picture have failed, are stale, or were dropped."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Literal, NamedTuple
from uuid import UUID

from ingester.queries import activity
from ingester.queries.edges import unzipped
from ingester.queries.graph import Node
from ingester.queries.pool import Snapshot, sql

WINDOW = timedelta(days=7)  # before the newest event
_MOST_FAILURES, _MOST_STALE = 50, 500  # the latest, and the nearest to each


class Trouble(NamedTuple):
    mark: Literal["failed", "stale", "dropped"]
    at: datetime
    run_id: UUID | None = None  # this and the rest are of the failure
    job_name: str | None = None
    message: str | None = None


async def troubles(
    snapshot: Snapshot, nodes: Sequence[Node], as_of: datetime | None = None
) -> dict[Node, Trouble]:
    """Failures are known only as they stand today, so the past has none."""
    found = {}
    if as_of is None and (newest := await activity.freshness(snapshot)):
        arguments = (*unzipped(nodes), newest.before(WINDOW), _MOST_FAILURES, _MOST_STALE)
        for place, *facts in await snapshot.connection.fetch(sql("page/troubles"), *arguments):
            found[nodes[place - 1]] = Trouble(*facts)
    for place, dropped_at in await snapshot.connection.fetch(sql("page/dropped"), *unzipped(nodes), as_of):
        found.setdefault(nodes[place - 1], Trouble("dropped", dropped_at))
    return found
