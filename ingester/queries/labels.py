"""Owners and tags, as what a list or a picture is narrowed by."""

from collections.abc import Sequence
from typing import NamedTuple

from ingester.queries.edges import unzipped
from ingester.queries.graph import Node
from ingester.queries.inherited_tags import inherited_tags
from ingester.queries.pool import Snapshot, sql

KINDS = ("owner", "tag")


class Label(NamedTuple):
    kind: str
    text: str  # an owner; a tag's key, or `key=value`


class Bearers(NamedTuple):
    """All that have one label."""

    datasets: set[Node]  # themselves, on a column, or by inheritance
    jobs: set[Node]
    columns: dict[Node, bool]  # each with whether its value is masked


async def labels_of(snapshot: Snapshot, datasets: Sequence[Node], jobs: Sequence[Node]) -> list[Label]:
    """Those that any of these has, in order."""
    rows = await snapshot.connection.fetch(sql("page/labels"), *unzipped(datasets), *unzipped(jobs))
    return sorted(
        {Label(kind, text) for kind, key, value in rows for text in (key, value and f"{key}={value}") if text}
    )


async def bearers(snapshot: Snapshot, label: Label) -> Bearers:
    found = Bearers(set(), set(), {})
    for each in await inherited_tags(snapshot, label.text) if label.kind == "tag" else ():
        column = Node(each.namespace, each.name, each.field)
        found.columns[column] = each.masked and found.columns.get(column, True)
        found.datasets.add(Node(each.namespace, each.name))
    for kind, namespace, name, field, _ in await snapshot.connection.fetch(
        sql("labelled"), label.text, label.kind, None, None
    ):
        (found.jobs if kind == "job" else found.datasets).add(Node(namespace, name))
        if field is not None:
            found.columns[Node(namespace, name, field)] = False
    return found


async def is_known(snapshot: Snapshot, label: Label) -> bool:
    return bool(await snapshot.connection.fetch(sql("labelled"), label.text, label.kind, None, 1))
