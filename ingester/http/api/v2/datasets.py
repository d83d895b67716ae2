"""One dataset, under any of its names."""

from datetime import datetime
from typing import Annotated

from aiohttp import web
from msgspec.structs import asdict

from ingester.http.api.v2.endpoint import missing
from ingester.http.api.v2.inputs import Name, Namespace, moment, number
from ingester.http.api.v2.paging import Cursor, Limit, Page, page, place
from ingester.queries import datasets as queries
from ingester.queries.datasets import DatasetDetails, Write
from ingester.queries.graph import Node
from ingester.queries.pool import Snapshot
from ingester.queries.resolve import canonical

_WRITES = 10_000  # how far the pages reach


class Dataset(DatasetDetails, kw_only=True):
    """`namespace` and `name` are canonical. It is `truncated` if `limit` cut a list."""

    truncated: bool


async def dataset(
    snapshot: Snapshot,
    namespace: Namespace,
    name: Name,
    limit: Annotated[int, number("The most items in each list but `fields`.", 20, 500)],
    as_of: Annotated[
        datetime | None, moment("Give its columns, writes and schema changes as they were then.")
    ],
) -> Dataset:
    """A dataset's names, columns, owners, latest writes, schema changes and test results."""
    details = await queries.dataset_details(
        snapshot, await one_dataset(snapshot, namespace, name), limit, as_of
    )
    if details is None:
        raise missing("dataset")
    is_cut = details.has_more_writes or details.has_more_schema_changes or details.has_more_tests
    return Dataset(**asdict(details), truncated=is_cut or details.spelling_count > limit)


async def dataset_writes(
    snapshot: Snapshot, namespace: Namespace, name: Name, limit: Limit, cursor: Cursor
) -> Page[Write]:
    """The runs that wrote a dataset, or tried to."""
    node = await one_dataset(snapshot, namespace, name)
    return await page(
        lambda most: queries.dataset_writes(snapshot, node, most),
        lambda each: place(each.began_at, each.run_id, each.job_namespace, each.job_name),
        cursor,
        limit,
        _WRITES,
    )


async def one_dataset(snapshot: Snapshot, namespace: str, name: str) -> Node:
    """The canonical name for any spelling or alias."""
    found = await canonical(snapshot, namespace, name)
    if not found:
        raise missing("dataset")
    if Node(namespace, name) in found:
        return Node(namespace, name)
    if len(found) > 1:
        some = ", ".join(f"{each.name} in {each.namespace}" for each in found[:10])
        raise web.HTTPConflict(text=f"this name is an alias of {len(found)} datasets, such as: {some}")
    return found[0]
