"""Narrows a picture to the datasets with a tag or an owner."""

from collections import defaultdict
from collections.abc import Sequence

from ingester.http.page.drawing.picture import dataset_of
from ingester.queries.graph import Node
from ingester.queries.labels import Bearers
from ingester.queries.neighbourhood import Neighbourhood, reachable


def matching(wanted: Sequence[Bearers], among: Neighbourhood) -> set[Node]:
    """A dataset also has the labels of the jobs that write it."""
    found = set(among.nodes)
    for each in wanted:
        written = {pair[1] for pair, edges in among.edges.items() if any(e.job in each.jobs for e in edges)}
        found &= each.datasets | written
    return found


def narrow(shown: Neighbourhood, ends: set[Node]) -> None:
    """Keeps these, the groups, and what lies on the way from one of them to another."""
    ends = ends | {group.side.node for group in shown.groups}
    kept = reachable(ends, shown.edges) & reachable(ends, (pair[::-1] for pair in shown.edges))
    shown.nodes = {node: None for node in shown.nodes if node in kept}
    shown.edges = {pair: edges for pair, edges in shown.edges.items() if kept.issuperset(pair)}
    shown.unexplored = {side for side in shown.unexplored if side.node in kept}


def tagged_columns(wanted: Sequence[Bearers]) -> dict[Node, list[str]]:
    """For each dataset's card. Those that hold the value in the clear come first."""
    found = defaultdict(list)
    for masked, column in sorted(
        (masked, column) for each in wanted for column, masked in each.columns.items()
    ):
        found[dataset_of(column)].append(f"{column.field}{' (masked)' * masked}")
    return found
