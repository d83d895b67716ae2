"""Narrows a picture to the datasets with a tag or an owner."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from ingester.queries.graph import Node
from ingester.queries.labels import Label, Labels
from ingester.queries.neighbourhood import Neighbourhood


def matching(shown: Neighbourhood, labels: Labels, wanted: Collection[Label]) -> set[Node]:
    """A dataset has its own labels, its columns', and those of the jobs that write it."""
    own = {node: set(labels.datasets.get(node, ())) for node in shown.nodes}
    for (_, target), edges in shown.edges.items():
        own[target].update(label for edge in edges if edge.job for label in labels.jobs.get(edge.job, ()))
    return {node for node, has in own.items() if all(label.is_among(has) for label in wanted)}


def narrow(shown: Neighbourhood, ends: set[Node]) -> None:
    """Keeps these, and what lies on the way from one of them to another."""
    kept = _reached(ends, shown.edges) & _reached(ends, (pair[::-1] for pair in shown.edges))
    shown.nodes = {node: None for node in shown.nodes if node in kept}
    shown.edges = {pair: edges for pair, edges in shown.edges.items() if kept.issuperset(pair)}
    shown.groups = [group for group in shown.groups if group.side.node in kept]
    shown.unexplored = {side for side in shown.unexplored if side.node in kept}


def _reached(starts: set[Node], pairs: Iterable[tuple[Node, ...]]) -> set[Node]:
    onward = defaultdict(set)
    for source, target in pairs:
        onward[source].add(target)
    found, waiting = set(starts), list(starts)
    while waiting:
        new = onward[waiting.pop()] - found
        found |= new
        waiting += new
    return found
