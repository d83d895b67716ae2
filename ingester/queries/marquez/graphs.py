"""Current lineage, as the edges of a graph."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal, NamedTuple

from ingester.queries.marquez.pages import Name, Page, columns, fetch
from ingester.queries.pool import Snapshot


class Link(NamedTuple):
    source: Name | None
    target: Name | None
    job: Name | None


class Column(NamedTuple):
    dataset: Name
    field: str


class ColumnEdge(NamedTuple):
    source: Column
    target: Column
    type: str | None
    subtype: str | None


async def neighbourhood(
    snapshot: Snapshot, kind: Literal["job", "dataset"], start: Name, depth: int, most: int
) -> Page[Link]:
    rows = await fetch(snapshot, "neighbourhood", kind, *start, depth, most + 1)
    links = [
        Link(*(None if row[at] is None else Name(*row[at : at + 2]) for at in (0, 2, 4))) for row in rows
    ]
    return Page(links[:most], len(links), len(links) > most)


async def column_edges(
    snapshot: Snapshot,
    starts: Sequence[Name],
    field: str | None = None,
    *,
    upward: bool = True,
    depth: int = 1,
    as_of: datetime | None = None,
    most: int | None = None,
) -> Page[ColumnEdge]:
    """From one field of these datasets, or from each."""
    rows = await fetch(
        snapshot, "field_links", *columns(starts), field, upward, depth, as_of, most and most + 1
    )
    edges = [
        ColumnEdge(Column(Name(*row[0:2]), row[2]), Column(Name(*row[3:5]), row[5]), *row[6:8])
        for row in rows[:most]
    ]
    return Page(edges, len(edges), len(rows) > len(edges))
