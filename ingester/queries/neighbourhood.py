"""The part of the graph that fits in a picture.

It grows from the centre a step at a time. A crowd of neighbours becomes one group, and the walk does not go
on through it, so the cost follows what is shown and not what a hub can reach.
"""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from ingester.queries.edges import Edge, Period, dataset_edges
from ingester.queries.graph import Node
from ingester.queries.pool import Snapshot

MOST_NODES = 400
MOST_EDGES = 1500  # pairs of datasets
CROWD = 20  # more new neighbours than this are folded
UNFOLDED = 6  # of a crowd, these many stay in sight
MOST_IN_GROUP = 10_000
_IN_ONE_WALK = 1500
_ONE_BY_ONE = 12  # datasets in a level; past that, one walk costs less than a call for each


@lru_cache(maxsize=1024)
def key(*names: Node) -> str:
    """Short enough for an address or an element's id, whatever the names are."""
    return hashlib.blake2b(repr([tuple(name) for name in names]).encode(), digest_size=6).hexdigest()


class Side(NamedTuple):
    """What feeds a dataset, or what it feeds."""

    node: Node
    upward: bool

    @property
    def key(self) -> str:
        return f"{'u' if self.upward else 'd'}{key(self.node)}"


class Group(NamedTuple):
    side: Side
    members: list[Node]
    cut: bool  # there are more


class _Limits(NamedTuple):
    nodes: int
    edges: int
    crowd: int
    in_group: int
    in_one_walk: int


_PICTURE = _Limits(MOST_NODES, MOST_EDGES, CROWD, MOST_IN_GROUP, _IN_ONE_WALK)
_NO_LIMITS = _Limits(*[10**9] * len(_PICTURE))


class Wishes(NamedTuple):
    expanded: Collection[str] = ()  # keys of sides to follow one step, whatever the depth
    picked: Collection[str] = ()  # keys of datasets that are never folded
    preferred: Collection[Node] = ()  # datasets to fold last


@dataclass
class Neighbourhood:
    nodes: dict[Node, None] = field(default_factory=dict)  # nearest first
    edges: dict[tuple[Node, Node], list[Edge]] = field(default_factory=dict)  # by source and target
    groups: list[Group] = field(default_factory=list)
    read: set[Side] = field(default_factory=set)  # where the walk has looked
    unexplored: set[Side] = field(default_factory=set)  # where it saw more than is shown
    cut: bool = False  # it stopped at MOST_NODES or MOST_EDGES


async def neighbourhood(
    snapshot: Snapshot,
    depths: Mapping[Side, int],
    period: Period,
    wishes: Wishes,
    only_jobs: Collection[Node] | None = None,
) -> Neighbourhood:
    """`depths` says how far to go from each start. `only_jobs` limits the edges into the starts."""
    return await _grow(_Known(snapshot, period, _PICTURE), depths, wishes, only_jobs, _PICTURE)


async def ways_to_matches(
    snapshot: Snapshot,
    depths: Mapping[Side, int],
    period: Period,
    wishes: Wishes,
    only_jobs: Collection[Node] | None,
    matching: Callable[[Neighbourhood], set[Node]],
) -> tuple[Neighbourhood, set[Node]]:
    """The matches too. They are sought in all that lies within the depths, so no group or limit hides one."""
    known = _Known(snapshot, period, _NO_LIMITS)
    whole = await _grow(known, depths, wishes, only_jobs, _NO_LIMITS)
    matches = matching(whole)
    ends = matches | {side.node for side in whole.read if side.key in wishes.expanded}
    for upward in (True, False):
        sides = [side for side in whole.read if side.upward == upward]
        back = ((edge.far(upward), side.node) for side in sides for edge in known.edges[side])
        astray = whole.nodes.keys() - reachable(ends, back)
        for side in sides:
            known.edges[side] = [edge for edge in known.edges[side] if edge.far(upward) not in astray]
    wishes = wishes._replace(preferred=matches.union(wishes.preferred))
    return await _grow(known, depths, wishes, only_jobs, _PICTURE), matches


def reachable(starts: set[Node], pairs: Iterable[tuple[Node, ...]]) -> set[Node]:
    onward = defaultdict(set)
    for source, target in pairs:
        onward[source].add(target)
    found, waiting = set(starts), list(starts)
    while waiting:
        new = onward[waiting.pop()] - found
        found |= new
        waiting += new
    return found


async def _grow(
    known: "_Known",
    depths: Mapping[Side, int],
    wishes: Wishes,
    only_jobs: Collection[Node] | None,
    limits: _Limits,
) -> Neighbourhood:
    found = Neighbourhood(dict.fromkeys(side.node for side in depths))
    narrowed = {side for side in depths if side.upward and side.key not in wishes.expanded}
    reached: dict[Side, int] = {}
    crowded: list[Side] = []
    frontier = dict(depths)
    fresh = list(found.nodes)

    while frontier:
        for side in (Side(node, upward) for node in fresh for upward in (True, False)):
            if side.key in wishes.expanded:
                frontier[side] = max(1, frontier.get(side, 0))
        reached.update(frontier)
        if len(frontier) > _ONE_BY_ONE and not crowded:
            await known.walk_ahead(depths)
        await known.step(frontier)
        onward: dict[Side, int] = {}
        fresh = []
        for side, left in frontier.items():
            if not left:
                continue
            edges = known.edges[side]
            if only_jobs is not None and side in narrowed:
                edges = [edge for edge in edges if edge.job in only_jobs]
            neighbours = _neighbours(side, edges)
            new = [node for node in neighbours if node not in found.nodes]
            if len(new) > limits.crowd:
                crowded.append(side)
                new = _in_sight(new, wishes)
            if len(found.nodes) + len(new) > limits.nodes and side.key not in wishes.expanded:
                found.cut = True
                continue
            found.nodes.update(dict.fromkeys(new))
            fresh += new
            for far in (Side(node, side.upward) for node in neighbours if node in found.nodes):
                if left - 1 > max(reached.get(far, -1), onward.get(far, -1)):
                    onward[far] = left - 1
        frontier = onward

    found.read.update(reached)
    for side in reached:
        edges = known.edges[side]
        if outside := _gather(found, side, edges, limits.edges):
            if side in crowded:
                found.groups.append(Group(side, outside, len(edges) >= known.limits.in_group))
            else:
                found.unexplored.add(side)
    return found


def _neighbours(side: Side, edges: Iterable[Edge]) -> list[Node]:
    return sorted({edge.far(side.upward) for edge in edges}, key=lambda node: (node.name, node.namespace))


def _in_sight(crowd: list[Node], wishes: Wishes) -> list[Node]:
    first = sorted(crowd, key=lambda node: node not in wishes.preferred)[:UNFOLDED]
    picked = [node for node in crowd if key(node) in wishes.picked] if wishes.picked else []
    return list(dict.fromkeys(first + picked))


def _gather(found: Neighbourhood, side: Side, edges: list[Edge], most: int) -> list[Node]:
    """Adds those of one side's edges that are drawn, and returns where the others lead."""
    inside: dict[tuple[Node, Node], list[Edge]] = defaultdict(list)
    outside: list[Edge] = []
    for edge in edges:
        (inside[edge.source, edge.target] if edge.far(side.upward) in found.nodes else outside).append(edge)
    for pair in sorted(inside):
        if pair in found.edges or len(found.edges) < most:
            found.edges[pair] = max(found.edges.get(pair, []), inside[pair], key=len)
        else:
            found.cut = True
    return _neighbours(side, outside)


class _Known:
    """The edges of each side that has been read."""

    def __init__(self, snapshot: Snapshot, period: Period, limits: _Limits) -> None:
        self.limits = limits
        self._snapshot = snapshot
        self._period = period
        self._walked = False
        self._complete: set[Side] = set()
        self.edges: dict[Side, list[Edge]] = {}

    async def walk_ahead(self, depths: Mapping[Side, int]) -> None:
        """From a single dataset, one walk each way mostly reads all that is needed. It is tried once."""
        if self._walked or len({side.node for side in depths}) != 1:
            return
        self._walked, most = True, self.limits.in_one_walk
        for (start, upward), depth in depths.items():
            edges = (await dataset_edges(self._snapshot, [start], upward, depth + 1, self._period, most))[
                start
            ]
            complete = depth + 1 if len(edges) < most else max(edge.depth for edge in edges) - 1
            sides: dict[Side, list[Edge]] = {Side(start, upward): []} if complete else {}
            for edge in edges:
                if edge.depth <= complete:
                    sides.setdefault(Side(edge.near(upward), upward), []).append(edge)
                if edge.depth < complete:
                    sides.setdefault(Side(edge.far(upward), upward), [])
            self.edges.update(sides)
            self._complete.update(sides)

    async def step(self, frontier: Mapping[Side, int]) -> None:
        """Where the walk ends, a glance is enough to tell whether there is more."""
        batches: dict[tuple[bool, int], list[Node]] = defaultdict(list)
        for side, left in frontier.items():
            if side not in (self._complete if left else self.edges):
                batches[side.upward, self.limits.in_group if left else CROWD].append(side.node)
        for (upward, most), nodes in batches.items():
            stepped = await dataset_edges(self._snapshot, nodes, upward, 1, self._period, most)
            for node, edges in stepped.items():
                self.edges[Side(node, upward)] = edges
                if most == self.limits.in_group or len(edges) < most:
                    self._complete.add(Side(node, upward))
