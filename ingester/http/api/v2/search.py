"""From a part of a name to whole ones."""

from typing import Annotated

from msgspec import Struct

from ingester.http.api.v2.inputs import choice, number, required
from ingester.queries.pool import Snapshot
from ingester.queries.search import search as find


class Match(Struct):
    """A row of `lineage.search`."""

    kind: str
    namespace: str
    name: str
    field: str | None
    description: str | None
    rank: int


class Matches(Struct):
    items: list[Match]
    truncated: bool


async def search(
    snapshot: Snapshot,
    q: Annotated[str, required("Parts of a name, `dataset.column`, a description, an owner or a tag.")],
    kind: Annotated[str | None, choice("Only things of this kind.", "dataset", "job", "column")],
    limit: Annotated[int, number("The most matches.", 20, 500)],
) -> Matches:
    """Datasets, jobs and columns, the best match first."""
    found = await find(snapshot, q, limit + 1, kind)
    return Matches([Match(*each) for each in found[:limit]], truncated=len(found) > limit)
