"""Owners and tags, as what a list or a picture is narrowed by."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from ingester.queries.edges import unzipped
from ingester.queries.graph import Node
from ingester.queries.pool import Snapshot, sql

KINDS = ("owner", "tag")


class Label(NamedTuple):
    kind: str
    text: str  # an owner; a tag's key, or `key=value`

    def is_among(self, labels: Collection["Label"]) -> bool:
        return any((kind, text.lower()) == (self.kind, self.text.lower()) for kind, text in labels)


class Labels(NamedTuple):
    datasets: dict[Node, set[Label]]  # with their columns'
    jobs: dict[Node, set[Label]]


async def labels_of(snapshot: Snapshot, datasets: Sequence[Node], jobs: Sequence[Node]) -> Labels:
    found = Labels(defaultdict(set), defaultdict(set))
    rows = await snapshot.connection.fetch(sql("page/labels"), *unzipped(datasets), *unzipped(jobs))
    for is_job, place, kind, key, value in rows:
        own = found.jobs[jobs[place - 1]] if is_job else found.datasets[datasets[place - 1]]
        own.update(Label(kind, text) for text in (key, value and f"{key}={value}") if text)
    return found


async def datasets_with(snapshot: Snapshot, label: Label) -> set[Node]:
    """All that have it, themselves or on a column."""
    rows = await snapshot.connection.fetch(sql("labelled"), label.text, label.kind, None, None)
    return {Node(row["namespace"], row["name"]) for row in rows if row["kind"] != "job"}


async def is_known(snapshot: Snapshot, label: Label) -> bool:
    return bool(await snapshot.connection.fetch(sql("labelled"), label.text, label.kind, None, 1))
