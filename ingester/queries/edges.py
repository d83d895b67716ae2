"""Edges around many datasets at once, with a cap on each walk, for whatever must answer at any size."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from ingester.queries.graph import Node, Scope, walk
from ingester.queries.pool import Snapshot, sql


class Period(NamedTuple):
    """Which edges count: the current ones, now or at `as_of`, or also the old ones."""

    old: bool = False
    as_of: datetime | None = None


class Edge(NamedTuple):
    source: Node
    target: Node
    job: Node | None
    depth: int
    is_current: bool
    first_seen: datetime | None
    last_seen: datetime | None
    evidence: str | None = None  # between datasets
    type: str | None = None  # between columns, as are the next two
    subtype: str | None = None
    masking: bool | None = None

    def far(self, upward: bool) -> Node:
        return self.source if upward else self.target

    def near(self, upward: bool) -> Node:
        return self.target if upward else self.source


def unzipped(nodes: Sequence[Node]) -> tuple[list[str], list[str]]:
    """As two arrays, for `unnest`."""
    return [node.namespace for node in nodes], [node.name for node in nodes]


async def dataset_edges(
    snapshot: Snapshot, starts: Sequence[Node], upward: bool, depth: int, period: Period, most: int
) -> dict[Node, list[Edge]]:
    """From each start, its `most` nearest edges."""
    found: dict[Node, list[Edge]] = {start: [] for start in starts}
    arguments = (*unzipped(starts), upward, depth, not period.old, period.as_of, most)
    for row in await snapshot.connection.fetch(sql("page/dataset_edges"), *arguments) if starts else ():
        found[starts[row[0] - 1]].append(Edge(Node(*row[1:3]), Node(*row[3:5]), _job(*row[5:7]), *row[7:]))
    return found


async def column_edges(
    snapshot: Snapshot, start: Node, upward: bool, depth: int, period: Period, most: int
) -> list[Edge]:
    """A target with no field is a whole dataset, as after a filter."""
    scope = Scope(depth, current=not period.old, as_of=period.as_of)
    side = await walk(snapshot, start, scope, upward=upward, max_edges=most)
    return [
        Edge(
            *side.ends(step),
            _job(step.job_namespace, step.job_name),
            **{name: getattr(step, name) for name in Edge._fields[3:]},
        )
        for step in side.steps
    ]


def _job(namespace: str | None, name: str | None) -> Node | None:
    return None if namespace is None or name is None else Node(namespace, name)
