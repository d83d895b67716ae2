"""Reads the part of the graph that lies on one side of a dataset or column."""

import json
from collections.abc import Callable, Collection, Mapping
from datetime import datetime
from functools import cache
from operator import itemgetter
from typing import NamedTuple

from ingester import producers
from ingester.queries.pool import Snapshot, sql

APPLICATION_TYPES = json.dumps(producers.APPLICATION_TYPES)
_SOURCE, _TARGET, _JOB = slice(1, 4), slice(4, 7), slice(7, 9)  # of a row of `followed.sql`


class Node(NamedTuple):
    namespace: str
    name: str
    field: str | None = None

    def __str__(self) -> str:
        return self.name if self.field is None else f"{self.name}.{self.field}"


class Scope(NamedTuple):
    """Which edges a walk follows."""

    depth: int | None = None
    since: datetime | None = None
    tests: bool = False
    current: bool = False
    as_of: datetime | None = None


class Step(NamedTuple):
    """An edge, as seen from the start: `far` is one step further than `near`."""

    depth: int
    near: Node
    far: Node
    job_namespace: str | None
    job_name: str | None
    type: str | None
    subtype: str | None
    masking: bool | None
    is_current: bool
    evidence: str | None
    first_seen: datetime
    last_seen: datetime
    application: str | None  # the Spark application that the job is a statement of

    @property
    def how(self) -> str:
        """The job, and what is worth knowing about the way."""
        if self.evidence == "site":
            return "the site's annotations" + ("" if self.is_current else " (old)")
        if self.is_current and self.evidence != "rename" and not (self.type or self.subtype or self.masking):
            return self.application or self.job_name or ""
        remarks = [
            (self.subtype or self.type or "").lower(),
            "masked" if self.masking else "",
            "rename" if self.evidence == "rename" else "",
            "" if self.is_current else "old",
        ]
        remarked = ", ".join(filter(None, remarks))
        return " ".join(filter(None, [self.application or self.job_name, remarked and f"({remarked})"]))


class Side(NamedTuple):
    start: Node
    upward: bool
    steps: list[Step]  # nearest first
    depths: dict[Node, int]  # each node but the start, with its least depth, nearest first
    is_cut: bool = False  # a limit left edges out
    dropped: Mapping[Node, datetime] = {}  # of its nodes and the start, once `states.with_drops` has looked

    @property
    def direction(self) -> str:
        return "upstream" if self.upward else "downstream"

    def ends(self, step: Step) -> tuple[Node, Node]:
        """Source, then target."""
        return (step.far, step.near) if self.upward else (step.near, step.far)


async def walk(
    snapshot: Snapshot, start: Node, scope: Scope, *, upward: bool, max_edges: int | None = None
) -> Side:
    """Every edge on one side, or the nearest `max_edges`."""
    steps = await _steps(snapshot, start, [start], scope, upward, max_edges and max_edges + 1)
    kept = _from_one_start(start, steps[:max_edges])
    depths: dict[Node, int] = {}
    for step in kept:
        if step.far != start:
            depths.setdefault(step.far, step.depth)
    return Side(start, upward, kept, depths, max_edges is not None and len(steps) > max_edges)


async def walk_partly(
    snapshot: Snapshot, start: Node, scope: Scope, wanted: Callable[[Side], set[Node]], *, upward: bool
) -> Side:
    """Every node on one side, but only the edges that leave those that `wanted` picks from what is known.

    400 inputs and 400 outputs are 800 nodes but 160,000 edges, of which a person reads a few.
    """
    rows = await snapshot.connection.fetch(sql("reached"), upward, *start, *scope)
    depths = {Node(row["namespace"], row["name"], row["field"]): row["depth"] for row in rows}
    one_step = scope._replace(depth=1)
    steps = _from_one_start(start, await _steps(snapshot, start, [start], one_step, upward, None))
    explored = {start}
    while True:
        side = Side(start, upward, sorted(steps, key=_order), depths)
        nears = {node for node in wanted(side) - explored if depths.get(node, scope.depth) != scope.depth}
        if not nears:
            return side
        explored |= nears
        found = await _steps(snapshot, start, nears, one_step, upward, None)
        steps += [step._replace(depth=depths[step.near] + 1) for step in found if step.near in nears]


async def _steps(
    snapshot: Snapshot,
    start: Node,
    nears: Collection[Node],
    scope: Scope,
    upward: bool,
    max_edges: int | None,
) -> list[Step]:
    namespaces, names, fields = zip(*nears, strict=True)
    rows = await snapshot.connection.fetch(
        sql("followed"), upward, namespaces, names, fields, *scope, max_edges, start.field is not None
    )
    rows.sort(key=itemgetter(0))
    applications = await _applications(snapshot, {row[_JOB] for row in rows})
    near, far = (_TARGET, _SOURCE) if upward else (_SOURCE, _TARGET)
    node = cache(Node._make)  # most nodes have several edges
    return [
        Step._make((row[0], node(row[near]), node(row[far]), *row[_JOB.start :], applications.get(row[_JOB])))
        for row in rows
    ]


async def _applications(snapshot: Snapshot, jobs: set[tuple[str, str]]) -> dict[tuple[str, str], str]:
    if not jobs:
        return {}
    rows = await snapshot.connection.fetch(sql("applications"), *zip(*jobs, strict=True), APPLICATION_TYPES)
    return {(namespace, name): application for namespace, name, application in rows}


def _from_one_start(start: Node, steps: list[Step]) -> list[Step]:
    """A name that is an alias of several datasets starts the walk from them all."""
    starts = {step.near: start for step in steps if step.depth == 1}
    joined = {
        s._replace(near=starts.get(s.near, s.near), far=starts.get(s.far, s.far))
        if s.near in starts or s.far in starts
        else s
        for s in steps
    }
    return sorted(joined, key=_order)


def _order(step: Step) -> tuple[object, ...]:
    far = step.far
    return step.depth, far.name, far.field or "", far.namespace, str(step.near), step.how, step.job_name or ""
