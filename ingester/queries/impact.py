"""What depends on a dataset, a column, or the outputs of a job."""

from collections.abc import Sequence
from typing import NamedTuple

from ingester.queries import glances
from ingester.queries.edges import Edge, Period, column_edges, dataset_edges
from ingester.queries.graph import Node
from ingester.queries.pool import Snapshot

_ANY_DEPTH = 10_000
_EDGES_EACH = 3  # read at first for each row that is wanted, as several may lead to one dataset


class Affected(NamedTuple):
    node: Node
    depth: int
    via: Node | None  # the step before, on one of the shortest ways
    job: Node | None
    how: str
    owners: list[str]


class Impact(NamedTuple):
    affected: list[Affected]  # nearest first
    cut: bool


async def of_dataset(snapshot: Snapshot, start: Node, period: Period, most: int) -> Impact:
    """Or of a column, if `start` has a field."""
    allowed = most * _EDGES_EACH
    while True:
        if start.field is None:
            edges = (await dataset_edges(snapshot, [start], False, _ANY_DEPTH, period, allowed))[start]
        else:
            edges = await column_edges(snapshot, start, False, _ANY_DEPTH, period, allowed)
        # The last level may be partial, and which of it came would change from page to page.
        partial = max(edge.depth for edge in edges) if len(edges) >= allowed else None
        reached = [
            _reached(edge, edge.depth) for edge in edges if edge.target != start and edge.depth != partial
        ]
        if partial is None or len({each.node for each in reached}) > most:
            return await _nearest(snapshot, reached, most, False)
        allowed *= 8


async def of_outputs(snapshot: Snapshot, outputs: Sequence[Node], period: Period, most: int) -> Impact:
    """The outputs are the first step. It goes level by level, as a walk from each output would overlap."""
    reached = {node: Affected(node, 1, None, None, "", []) for node in outputs}
    frontier, cut = list(outputs), False
    while frontier and len(reached) <= most:
        some, frontier = frontier[:20], frontier[20:]
        for near, edges in (await dataset_edges(snapshot, some, False, 1, period, most + 1)).items():
            cut |= len(edges) > most
            for edge in edges:
                if edge.target not in reached:
                    reached[edge.target] = _reached(edge, reached[near].depth + 1)
                    frontier.append(edge.target)
    return await _nearest(snapshot, list(reached.values()), most, cut)


def _reached(edge: Edge, depth: int) -> Affected:
    how = [edge.type, edge.subtype, "masked" if edge.masking else None]
    return Affected(edge.target, depth, edge.source, edge.job, ", ".join(filter(None, how)).lower(), [])


async def _nearest(snapshot: Snapshot, reached: list[Affected], most: int, cut: bool) -> Impact:
    first: dict[Node, Affected] = {}
    for each in sorted(reached, key=lambda each: (each.depth, each.node.name, each.node.field or "")):
        first.setdefault(each.node, each)
    kept = list(first.values())[:most]
    datasets = [each.node._replace(field=None) for each in kept]
    owners = await glances.owners(snapshot, list(dict.fromkeys(datasets)))
    owned = [each._replace(owners=owners[dataset]) for each, dataset in zip(kept, datasets, strict=True)]
    return Impact(owned, cut or len(first) > most)
