"""Which of the datasets in a picture have failed, are stale, or were dropped."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal, NamedTuple
from uuid import UUID

from ingester.queries.edges import unzipped
from ingester.queries.graph import Node
from ingester.queries.pool import Snapshot, sql


class Trouble(NamedTuple):
    mark: Literal["failed", "stale", "dropped"]
    at: datetime | None  # None if the failure is hidden from the reader
    run_id: UUID | None = None  # this and the rest are of the failure
    job_name: str | None = None
    message: str | None = None


async def troubles(
    snapshot: Snapshot, nodes: Sequence[Node], as_of: datetime | None = None
) -> dict[Node, Trouble]:
    """Failures are known only as they stand today, so the past has none."""
    found = {}
    if as_of is None:
        for place, *facts in await snapshot.connection.fetch(sql("page/troubles"), *unzipped(nodes)):
            found[nodes[place - 1]] = Trouble(*facts)
    for place, dropped_at in await snapshot.connection.fetch(sql("page/dropped"), *unzipped(nodes), as_of):
        found.setdefault(nodes[place - 1], Trouble("dropped", dropped_at))
    return found
