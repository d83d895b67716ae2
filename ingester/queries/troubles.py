"""Which of the datasets in a picture have failed, are stale or late, or were dropped."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal, NamedTuple
from uuid import UUID

from ingester.queries.edges import unzipped
from ingester.queries.graph import Node
from ingester.queries.pool import Snapshot, sql
from ingester.queries.runs import Run, parts, runs
from ingester.queries.states import dropped


class Trouble(NamedTuple):
    mark: Literal["failed", "stale", "late", "dropped"]
    at: datetime | None  # None if the failure is hidden from the reader
    run_id: UUID | None = None  # of the failure


async def troubles(
    snapshot: Snapshot, nodes: Sequence[Node], as_of: datetime | None = None
) -> dict[Node, Trouble]:
    """Failures are known only as they stand today, so the past has none."""
    found = {}
    if as_of is None:
        for place, *facts in await snapshot.connection.fetch(sql("page/troubles"), *unzipped(nodes)):
            found[nodes[place - 1]] = Trouble(*facts)
        for place, due in await snapshot.connection.fetch(sql("page/lateness"), *unzipped(nodes)):
            found.setdefault(nodes[place - 1], Trouble("late", due))
    for node, at in (await dropped(snapshot, nodes, as_of)).items():
        found.setdefault(node, Trouble("dropped", at))
    return found


async def cause(snapshot: Snapshot, trouble: Trouble | None) -> Run | None:
    """The run to blame; of one that jobs share, the part that failed when the trouble began."""
    if not (trouble and trouble.run_id):
        return None
    failed = [each for each in await parts(snapshot, trouble.run_id) if each.has_failed]
    own = [each for each in failed if each.ended_at == trouble.at]
    return next(iter(own or await runs(snapshot, [trouble.run_id])), None)
