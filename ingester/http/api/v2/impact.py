"""What a change would break, and where tagged values end up."""

from typing import Annotated

from aiohttp import web

from ingester.http.api.v2.datasets import one_dataset
from ingester.http.api.v2.inputs import required, text
from ingester.http.api.v2.paging import Cursor, Limit, Page, page_of, place_by_name
from ingester.http.parameters import bad
from ingester.queries import inherited_tags as tags
from ingester.queries.impact_report import Report, report
from ingester.queries.inherited_tags import InheritedTag
from ingester.queries.pool import Snapshot
from ingester.queries.resolve import Unresolved

_LISTED = 10


async def impact(
    snapshot: Snapshot,
    name: Annotated[str, required("A dataset's whole name or its last parts, or DATASET.COLUMN.")],
    namespace: Annotated[str | None, text("Its namespace, or a part of that.")],
    field: Annotated[str | None, text("Only this column of the dataset changes.")],
) -> Report:
    """All that currently depends on a dataset or column, with its owners, and the readers that may."""
    try:
        return await report(snapshot, name, namespace, field)
    except Unresolved as error:
        meant = ", ".join(f"{each} in {each.namespace}" for each in error.candidates[:_LISTED])
        is_ambiguous = len({each[:2] for each in error.candidates}) > 1
        refusal = web.HTTPConflict if is_ambiguous else web.HTTPNotFound
        raise refusal(text=f"{error}; there are: {meant}" if meant else str(error)) from None


async def inherited_tags(
    snapshot: Snapshot,
    tag: Annotated[str | None, text("Only this tag: its key, or `key=value`.")],
    namespace: Annotated[str | None, text("With `name`, only the columns of this dataset.")],
    name: Annotated[str | None, text("Its whole name.")],
    limit: Limit,
    cursor: Cursor,
) -> Page[InheritedTag]:
    """The columns that have the value of a tagged one: those that are not masked first, and then by name."""
    if (namespace is None) != (name is None):
        raise bad("name", "and namespace go together")
    dataset = None if namespace is None or name is None else await one_dataset(snapshot, namespace, name)
    found = await tags.inherited_tags(snapshot, tag, dataset)
    return page_of(
        found,
        lambda each: place_by_name(each.masked + 0, each.name, each.field, each),
        cursor,
        limit,
        len(found) + 1,
    )
