"""What feeds a dataset or a column, and what it feeds."""

from datetime import datetime
from operator import attrgetter
from typing import Annotated

from msgspec import Struct

from ingester.http.api.v2.datasets import one_dataset
from ingester.http.api.v2.endpoint import missing
from ingester.http.api.v2.inputs import Name, Namespace, choice, flag, moment, number, text
from ingester.queries.graph import Scope, Side, Step, walk
from ingester.queries.pool import Snapshot
from ingester.queries.resolve import field_named
from ingester.queries.states import with_drops

_DEEPEST = 100
_MOST_EDGES = 10_000


class End(Struct):
    """A dataset under its canonical name, or a column of one."""

    namespace: str
    name: str
    field: str | None


class Reached(End):
    """A dataset or column, and its least number of steps from the start."""

    depth: int
    dropped_at: datetime | None


class Edge(Struct):
    """`type`, `subtype` and `masking` are for columns, and `evidence` is for datasets."""

    source: End
    target: End
    depth: int
    job_namespace: str | None
    job_name: str | None
    application: str | None
    type: str | None
    subtype: str | None
    masking: bool | None
    evidence: str | None
    is_current: bool
    first_seen: datetime
    last_seen: datetime


_FACTS = attrgetter(*Edge.__struct_fields__[2:])


class Walk(Struct):
    """One side, nearest first. It is `truncated` if `depth` or `max_edges` left an edge out."""

    nodes: list[Reached]
    edges: list[Edge]
    truncated: bool


class Lineage(Struct):
    """A side that was not asked for is null."""

    start: End
    upstream: Walk | None
    downstream: Walk | None


async def lineage(
    snapshot: Snapshot,
    namespace: Namespace,
    name: Name,
    field: Annotated[str | None, text("Follow this column of the dataset.")],
    direction: Annotated[str, choice("Which sides.", "both", "upstream", "downstream", default="both")],
    depth: Annotated[int, number("The most steps from the start.", 20, _DEEPEST)],
    max_edges: Annotated[int, number("The most edges on each side; the nearest are kept.", 500, _MOST_EDGES)],
    current: Annotated[bool, flag("Follow only current edges; `false` adds the old ones.", default=True)],
    as_of: Annotated[datetime | None, moment("Follow only the edges that were current then.")],
    since: Annotated[datetime | None, moment("Follow no edge last seen before then.")],
    tests: Annotated[bool, flag("Follow TEST jobs too.")],
) -> Lineage:
    """What feeds a dataset or column, and what it feeds."""
    start = await one_dataset(snapshot, namespace, name)
    if field is not None:
        start = start._replace(field=await field_named(snapshot, start, field))
        if start.field is None:
            raise missing("column")
    scope = Scope(depth + 1, since, tests, current, as_of)  # a step more shows whether there is more

    async def side(upward: bool) -> Walk:
        walked = await walk(snapshot, start, scope, upward=upward, max_edges=max_edges)
        return _within(await with_drops(snapshot, walked, as_of), depth)

    return Lineage(
        End(*start),
        upstream=None if direction == "downstream" else await side(True),
        downstream=None if direction == "upstream" else await side(False),
    )


def _within(side: Side, depth: int) -> Walk:
    steps = [each for each in side.steps if each.depth <= depth]
    return Walk(
        [Reached(*node, far, side.dropped.get(node)) for node, far in side.depths.items() if far <= depth],
        [_edge(side, each) for each in steps],
        truncated=side.is_cut or len(steps) < len(side.steps),
    )


def _edge(side: Side, step: Step) -> Edge:
    source, target = side.ends(step)
    return Edge(End(*source), End(*target), *_FACTS(step))
