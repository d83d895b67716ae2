"""When datasets were last written, with how many rows, and whether they are gone: today, or at a time."""

from collections.abc import Collection
from datetime import datetime
from typing import Literal, NamedTuple
from uuid import UUID

from ingester.queries.edges import unzipped
from ingester.queries.graph import Node, Side
from ingester.queries.pool import Snapshot, sql

Counted = Literal["dataset", "last_write", "earlier_write"]


class State(NamedTuple):
    """A row of `lineage.dataset_states`."""

    last_written_at: datetime | None = None
    last_write_run_id: UUID | None = None
    dropped_at: datetime | None = None
    version: str | None = None
    row_count: int | None = None
    row_count_at: datetime | None = None
    row_count_of: Counted | None = None
    has_writer: bool = False


async def states(snapshot: Snapshot, nodes: list[Node], as_of: datetime | None = None) -> dict[Node, State]:
    rows = await snapshot.connection.fetch(sql("dataset_states"), *unzipped(nodes), as_of)
    return dict.fromkeys(nodes, State()) | {nodes[row[0] - 1]: State(*row[1:]) for row in rows}


async def dropped(
    snapshot: Snapshot, nodes: Collection[Node], as_of: datetime | None = None
) -> dict[Node, datetime]:
    """Those that are dropped, with when. A column goes with its dataset."""
    found = await states(snapshot, list({node._replace(field=None) for node in nodes}), as_of)
    return {node: at for node in nodes if (at := found[node._replace(field=None)].dropped_at)}


async def with_drops(snapshot: Snapshot, side: Side, as_of: datetime | None) -> Side:
    """Looks at the start, and at each node that a step leads to."""
    nodes = {side.start, *(step.far for step in side.steps)}
    return side._replace(dropped=await dropped(snapshot, nodes, as_of))
