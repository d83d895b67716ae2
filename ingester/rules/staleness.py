"""Until when each dataset is, or last was, stale.

A dataset that a failure should have written is stale until it is written. Any other is stale until it is
written after all its sources have recovered. Only the latest recovery bears on what lies downstream, so one
row for each dataset stands for every failure there has been. In a cycle, staleness takes every path that
passes no dataset twice, since otherwise the cycle would keep itself stale for ever.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import reduce
from graphlib import TopologicalSorter
from operator import and_
from typing import NamedTuple

from ingester.rules.basics import ALWAYS, NEVER, NIL, Id, Time, grouped

Graph = Mapping[Id, Collection[Id]]  # each node's neighbours, all of which are keys too

_PATHS_KEPT_APART = 64  # to one node


class Root(NamedTuple):
    """The latest cause that should have written a node, or else that found it to fail a test.

    A failed test leaves the node itself as it is, and stale what is older than its last write.
    """

    node_id: Id
    is_tested: bool
    run_id: Id
    job_id: Id
    since: Time
    until: Time  # ALWAYS, if a tested node was never written
    until_by: Id


class Staleness(NamedTuple):
    node_id: Id
    until: Time  # NEVER while it is stale
    until_by: Id  # the run whose write ended it
    root_id: Id
    is_tested: bool
    depth: int


class Wait(NamedTuple):
    """A recovery of a node's sources, and its first write after that."""

    node_id: Id
    since: Time
    since_by: Id
    until: Time  # NEVER if there is none
    until_by: Id


class Path(NamedTuple):
    """Staleness that has come one way through a cycle."""

    found: Staleness
    passed: int  # a bit for each node of the cycle


def worst(found: Iterable[Staleness | None]) -> Staleness | None:
    """The one that lasts longest; among those, the nearest to its root."""
    return max(filter(None, found), key=_rank, default=None)


def _rank(found: Staleness) -> tuple[Time, int, Id, bool, Id]:
    return found.until, -found.depth, found.root_id, found.is_tested, found.until_by


def of_roots(roots: Iterable[Root]) -> Staleness | None:
    return worst(
        Staleness(each.node_id, each.until, each.until_by, each.node_id, each.is_tested, 0)
        for each in roots
        if each.until != ALWAYS
    )


def last_to_recover(sources: Iterable[Staleness | None]) -> list[Staleness]:
    """The run that wrote the worst may write their target too, and must then have begun after the others."""
    found = list(filter(None, sources))
    if not (last := worst(found)):
        return []
    other = worst(each for each in found if each.until_by != last.until_by) if last.until != NEVER else None
    return [last, other] if other else [last]


def needs_a_write(source: Staleness, follows_sources: bool) -> bool:
    """One that no run refreshes, such as a view, `follows_sources`."""
    return source.until != NEVER and not follows_sources


def passed_on(node: Id, source: Staleness, wait: Wait | None, *, is_temporary: bool) -> Staleness:
    """Takes a wait if it `needs_a_write`."""
    end = wait or source
    depth = source.depth + (not is_temporary)
    return Staleness(node, end.until, end.until_by, source.root_id, source.is_tested, depth)


class Paths:
    """Follows staleness through some components of a graph, one step at a time.

    To find the worst path is NP-hard. So where very many reach a node, and none is outdone by another, those
    that recover together go on as one that has passed only what they all have. It can then do all that any
    of them could, so nothing stale is missed.
    """

    def __init__(self, onward: Graph, components: Iterable[Collection[Id]]) -> None:
        self._bits: dict[Id, int] = {}
        self._onward: dict[Id, list[Id]] = {}
        self._sizes: dict[Id, int] = {}
        self._steps = 0
        for component in components:
            for place, node in enumerate(sorted(component)):
                self._bits[node], self._sizes[node] = 1 << place, len(component)
                self._onward[node] = [each for each in onward[node] if each in component]
        self._kept: dict[Id, list[Path]] = {node: [] for node in self._bits}

    def worst(self, node: Id) -> Staleness | None:
        return worst(each.found for each in self._kept[node])

    def advance(self, arrived: Iterable[Path]) -> list[tuple[Id, Path]]:
        """Takes paths as they reach a node, and returns each next node with a path that leads to it."""
        self._steps += 1
        going_on = [
            Path(each.found, each.passed | self._bits[node])
            for node, own in grouped(arrived, lambda each: each.found.node_id).items()
            for each in self._keep(self._kept[node], own)
        ]
        return [
            (target, each)
            for each in going_on
            for target in self._onward[each.found.node_id]
            if not each.passed & self._bits[target] and self._steps < self._sizes[target]
        ]

    def _keep(self, kept: list[Path], arrived: list[Path]) -> list[Path]:
        known = len(kept)
        for each in _worst_first(arrived if known <= _PATHS_KEPT_APART else ()):
            if len(kept) <= _PATHS_KEPT_APART and not _is_outdone(each, kept):
                kept.append(each)
        if len(kept) <= _PATHS_KEPT_APART:
            return kept[known:]
        merged = _worst_first(
            Path(max((each.found for each in own), key=_rank), reduce(and_, (each.passed for each in own)))
            for own in grouped(arrived, lambda each: each.found.until).values()
        )
        new = [each for each in merged if not _is_outdone(each, kept[:known])]
        kept += new
        return new


def _worst_first(paths: Iterable[Path]) -> list[Path]:
    return sorted(paths, key=lambda each: (_rank(each.found), -each.passed), reverse=True)


def _is_outdone(path: Path, others: Iterable[Path]) -> bool:
    """Another is as bad, and may go wherever it may."""
    rank = _rank(path.found)
    return any(not each.passed & ~path.passed and _rank(each.found) >= rank for each in others)


def generations(onward: Graph) -> Iterator[list[frozenset[Id]]]:
    """Each cycle, and each node that is in none, after all that lead into it."""
    back: dict[Id, list[Id]] = {node: [] for node in onward}
    for source, targets in onward.items():
        for target in targets:
            back[target].append(source)
    seen: set[Id] = set()
    components = [frozenset(_finished(back, [node], seen)) for node in _finished(onward, onward, set())[::-1]]
    component_of = {node: each for each in components for node in each}
    order = TopologicalSorter(
        {each: {component_of[s] for node in each for s in back[node]} - {each} for each in components if each}
    )
    order.prepare()
    while ready := order.get_ready():
        yield list(ready)
        order.done(*ready)


def _finished(graph: Graph, starts: Iterable[Id], seen: set[Id]) -> list[Id]:
    """Depth first, each node after those that it leads to."""
    found = []
    stack: list[tuple[Id, Iterator[Id]]] = [(NIL, iter(starts))]
    while stack:
        node = next((each for each in stack[-1][1] if each not in seen), None)
        if node is None:
            found.append(stack.pop()[0])
        else:
            seen.add(node)
            stack.append((node, iter(graph[node])))
    return found[:-1]
