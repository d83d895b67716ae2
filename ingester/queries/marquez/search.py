"""Finds jobs and datasets by a part of their names."""

from datetime import datetime
from typing import Literal, NamedTuple

from ingester.queries.marquez.pages import Page, fetch
from ingester.queries.pool import Snapshot

Kind = Literal["dataset", "job"]


class Found(NamedTuple):
    kind: Kind
    namespace: str
    name: str
    last_seen: datetime
    matches: int


async def find(
    snapshot: Snapshot, pattern: str, most: int, kind: Kind | None, namespace: str | None
) -> Page[Found]:
    """In no order. Of more than `most` of a kind, a fixed sample."""
    found = [Found(*row) for row in await fetch(snapshot, "find", pattern, most, kind, namespace)]
    names = (sum(each.matches for each in found if each.kind == one) for one in ("dataset", "job"))
    return Page(found, len(found), max(names) >= most)
