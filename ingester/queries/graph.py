"""Reads the part of the graph that lies on one side of a dataset or column."""

from datetime import datetime
from typing import NamedTuple

from ingester.queries.pool import Snapshot, sql


class Node(NamedTuple):
    namespace: str
    name: str
    field: str | None = None

    def __str__(self) -> str:
        return self.name if self.field is None else f"{self.name}.{self.field}"


class Step(NamedTuple):
    """An edge, as seen from the start: `far` is one step further than `near`."""

    depth: int
    near: Node
    far: Node
    job_namespace: str | None
    job_name: str | None
    type: str | None = None
    subtype: str | None = None
    masking: bool | None = None

    @property
    def how(self) -> str:
        """The job, and what it does to a column."""
        notes = [(self.subtype or self.type or "").lower(), "masked" if self.masking else ""]
        noted = ", ".join(filter(None, notes))
        return " ".join(filter(None, [self.job_name, noted and f"({noted})"]))


class Side(NamedTuple):
    start: Node
    upward: bool
    steps: list[Step]  # nearest first

    @property
    def direction(self) -> str:
        return "upstream" if self.upward else "downstream"

    def depths(self) -> dict[Node, int]:
        """Each node but the start, with its least depth, nearest first."""
        found: dict[Node, int] = {}
        for step in self.steps:
            if step.far != self.start:
                found.setdefault(step.far, step.depth)
        return found

    def ends(self, step: Step) -> tuple[Node, Node]:
        """Source, then target."""
        return (step.far, step.near) if self.upward else (step.near, step.far)


async def walk(
    snapshot: Snapshot,
    start: Node,
    *,
    upward: bool,
    depth: int | None = None,
    since: datetime | None = None,
    tests: bool = False,
) -> Side:
    arguments = (upward, start.namespace, start.name, depth, since, tests)
    steps = []
    if start.field is None:
        for row in await snapshot.connection.fetch(sql("dataset_walk"), *arguments):
            source, target = Node(*row[0:2]), Node(*row[2:4])
            near, far = (target, source) if upward else (source, target)
            steps.append(Step(row["depth"], near, far, row["job_namespace"], row["job_name"]))
    else:
        for row in await snapshot.connection.fetch(sql("column_walk"), *arguments, start.field):
            steps.append(Step(row["depth"], Node(*row[4:7]), Node(*row[0:3]), *row[7:]))

    # A name that is an alias of several datasets starts the walk from them all.
    starts = {step.near: start for step in steps if step.depth == 1}
    joined = {s._replace(near=starts.get(s.near, s.near), far=starts.get(s.far, s.far)) for s in steps}
    return Side(start, upward, sorted(joined, key=_order))


def _order(step: Step) -> tuple[object, ...]:
    return step.depth, step.far.name, step.far.field or "", step.far.namespace, repr(step)
