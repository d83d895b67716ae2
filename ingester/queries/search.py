"""Finds jobs, datasets and columns by a part of their names."""

from typing import NamedTuple

from ingester.queries.pool import Snapshot, sql

WHOLE_NAME, LAST_PART, ANY_PART, DESCRIPTION, MINOR = range(1, 6)  # the ranks of a match


class Match(NamedTuple):
    kind: str
    namespace: str
    name: str
    field: str | None
    description: str | None
    rank: int


async def matches(snapshot: Snapshot, text: str, most: int | None, kind: str | None) -> list[Match]:
    return [Match(*row) for row in await snapshot.connection.fetch(sql("search"), text, most, kind)]
