"""Finds jobs, datasets and columns by a part of their names."""

from typing import NamedTuple

from ingester.queries.pool import Snapshot, sql

LAST_PART, ANY_PART = 2, 3  # ranks of a match in a name


class Match(NamedTuple):
    kind: str
    namespace: str
    name: str
    field: str | None
    description: str | None
    rank: int


async def matches(snapshot: Snapshot, text: str, most: int | None, kind: str | None) -> list[Match]:
    return [Match(*row) for row in await snapshot.connection.fetch(sql("search"), text, most, kind)]


async def known_fields(snapshot: Snapshot, namespace: str, name: str) -> list[str]:
    return [field for (field,) in await snapshot.connection.fetch(sql("known_fields"), namespace, name)]


async def canonical_names(snapshot: Snapshot, namespace: str, name: str) -> list[tuple[str, str]]:
    """Of the dataset with exactly this name, else of those with this alias."""
    return [tuple(row) for row in await snapshot.connection.fetch(sql("canonical_names"), namespace, name)]
