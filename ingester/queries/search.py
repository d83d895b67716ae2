"""Finds jobs, datasets and columns by a part of their names, and by their owners and tags."""

from typing import NamedTuple

from ingester.queries import inherited_tags, labels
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
    """By this very text, in a name or description."""
    return [Match(*row) for row in await snapshot.connection.fetch(sql("search"), text, most, kind)]


async def search(
    snapshot: Snapshot, text: str, most: int, kind: str | None, *, hasty: bool = False
) -> list[Match]:
    """All that a person may mean: also words in any order, `dataset.column`, an owner, or a tag.

    Owners and tags have no index, so a `hasty` search looks at them only after `owner:` or `tag:`.
    """
    found = await matches(snapshot, text, most, kind)
    is_several = len(text.split()) > 1
    if is_several or ("." in text and kind in (None, "column")):
        rows = await snapshot.connection.fetch(
            sql("search_words"), text, most, kind if is_several else "column"
        )
        found += [Match(*row) for row in rows]
    prefix, _, rest = text.partition(":")
    wanted = (rest.strip(), prefix.lower()) if prefix.lower() in labels.KINDS and rest else (text, None)
    if text and (wanted[1] or not hasty) and len(_best(found, DESCRIPTION)) < most:
        rows = await snapshot.connection.fetch(sql("labelled"), *wanted, kind, most)
        found += [Match(**row, rank=DESCRIPTION) for row in rows]
    if text and len(_best(found, DESCRIPTION)) < most and wanted[1] != "owner" and kind in (None, "column"):
        inherited = await inherited_tags.described(snapshot, wanted[0])
        found += [Match("column", *column, how, DESCRIPTION) for column, how in inherited.items()]
    return _best(found, MINOR)[:most]


def _best(found: list[Match], worst: int) -> list[Match]:
    """Each thing once, by its best rank."""
    once: dict[object, Match] = {}
    for each in sorted(found, key=lambda each: each.rank):
        once.setdefault(each[:4], each)
    return [each for each in once.values() if each.rank <= worst]
