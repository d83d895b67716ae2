"""What depends on a dataset, a column, or the outputs of a job."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from ingester.queries.edges import Period, dataset_edges, unzipped
from ingester.queries.graph import Node
from ingester.queries.pool import Snapshot, sql
from ingester.queries.resolve import known_fields

_EDGES_EACH = 3  # read at first for each row that is wanted, as several may lead to one dataset

REASONS = {
    "no_column_lineage": "it sends no column lineage",
    "sql_not_understood": "its SQL is not wholly understood",
    "named_in_sql": "its SQL names the column",
    "no_output": "it writes nothing",
}


class Affected(NamedTuple):
    node: Node
    depth: int
    via: Node | None  # the step before, on one of the shortest ways
    job: Node | None
    how: str = ""
    type: str | None = None  # of its dataset
    owners: Sequence[str] = ()


class Impact(NamedTuple):
    affected: list[Affected]  # nearest first
    cut: bool
    jobs: Sequence[Node] = ()  # of every edge that was read, and not only of the shortest ways


class Reader(NamedTuple):
    """One that no edge tells of. A dataset may have declared its source itself, with no job."""

    source: Node
    job: Node | None
    target: Node | None
    reason: str
    last_seen: datetime


class Summary(NamedTuple):
    type: str | None = None
    owners: Sequence[str] = ()


async def of_dataset(snapshot: Snapshot, start: Node, period: Period, most: int | None) -> Impact:
    """Or of a column, if `start` has a field."""
    allowed = most and most * _EDGES_EACH
    while True:
        edges = await _edges(snapshot, start, period, allowed)
        # The last level may be partial, and which of it came would change from page to page.
        partial = max(edge.depth for edge in edges) if allowed and len(edges) >= allowed else None
        reached = [edge for edge in edges if edge.node != start and edge.depth != partial]
        if not (most and allowed and partial) or len({each.node for each in reached}) > most:
            return await _nearest(snapshot, reached, most, False)
        allowed *= 8


async def summaries(snapshot: Snapshot, datasets: Sequence[Node]) -> dict[Node, Summary]:
    rows = await snapshot.connection.fetch(sql("impact/datasets"), *unzipped(datasets)) if datasets else []
    return dict.fromkeys(datasets, Summary()) | {datasets[place - 1]: Summary(*rest) for place, *rest in rows}


async def readers(snapshot: Snapshot, start: Node | None, found: Impact, period: Period) -> list[Reader]:
    """Of the start and of what is affected: jobs that write nothing, and all that may need a column."""
    nodes = [*filter(None, [start]), *(each.node for each in found.affected)]
    fields = None if not start or start.field is None else [each.field for each in nodes]
    rows = await snapshot.connection.fetch(
        sql("impact/readers"), *unzipped(nodes), fields, not period.old, period.as_of
    )
    once: dict[object, Reader] = {}
    for place, *names, reason, last_seen in rows:
        job, target = (
            None if name is None else Node(namespace, name) for namespace, name in (names[:2], names[2:])
        )
        source = nodes[place - 1]
        once.setdefault((source[:2], job, target), Reader(source, job, target, reason, last_seen))
    return list(once.values())


async def is_mistyped(snapshot: Snapshot, start: Node, found: Impact, readers: Sequence[Reader]) -> bool:
    """Such a column must not read as "nothing breaks". With no typed schema, any reader may know of it."""
    if start.field is None or found.affected or any(each.reason == "named_in_sql" for each in readers):
        return False
    if start.field in await known_fields(snapshot, start):
        return False
    return not readers or await snapshot.value(sql("impact/is_typed"), *start[:2])


async def of_outputs(snapshot: Snapshot, outputs: Sequence[Node], period: Period, most: int) -> Impact:
    """The outputs are the first step. It goes level by level, as a walk from each output would overlap."""
    reached = {node: Affected(node, 1, None, None) for node in outputs}
    frontier, cut = list(outputs), False
    while frontier and len(reached) <= most:
        some, frontier = frontier[:20], frontier[20:]
        for near, edges in (await dataset_edges(snapshot, some, False, 1, period, most + 1)).items():
            cut |= len(edges) > most
            for edge in edges:
                if edge.target not in reached:
                    reached[edge.target] = Affected(
                        edge.target, reached[near].depth + 1, edge.source, edge.job
                    )
                    frontier.append(edge.target)
    return await _nearest(snapshot, list(reached.values()), most, cut)


async def _edges(snapshot: Snapshot, start: Node, period: Period, most: int | None) -> list[Affected]:
    name, asked = ("datasets_fed", start[:2]) if start.field is None else ("columns", start)
    rows = await snapshot.connection.fetch(sql(f"impact/{name}"), *asked, not period.old, period.as_of, most)
    return [
        Affected(Node(*row[:3]), row[3], Node(*row[4:7]), None if row[8] is None else Node(*row[7:9]), row[9])
        for row in rows
    ]


async def _nearest(snapshot: Snapshot, reached: list[Affected], most: int | None, cut: bool) -> Impact:
    first: dict[Node, Affected] = {}
    reached = sorted(reached, key=lambda each: (each.depth, each.node.name, each.node.field or ""))
    for each in reached:
        first.setdefault(each.node, each)
    kept = list(first.values())[:most]
    datasets = [Node(*each.node[:2]) for each in kept]
    known = await summaries(snapshot, list(dict.fromkeys(datasets)))
    owned = [Affected(*each[:5], *known[dataset]) for each, dataset in zip(kept, datasets, strict=True)]
    jobs = dict.fromkeys(each.job for each in reached if each.job)
    return Impact(owned, cut or len(first) > len(kept), list(jobs))
