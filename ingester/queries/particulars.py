"""What the page tells of one dataset, job or run, beyond what `ingester show` does."""

from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from ingester.queries.datasets import Field
from ingester.queries.graph import Node
from ingester.queries.pool import Snapshot, sql
from ingester.queries.resolve import known_fields
from ingester.queries.runs import Use


class Tag(NamedTuple):
    field: str | None
    key: str | None
    value: str | None


class Source(NamedTuple):
    sql: str | None = None
    url: str | None = None  # as sent, so of any scheme


async def with_columns_of_edges(
    snapshot: Snapshot, dataset: Node, fields: list[Field], as_of: datetime | None = None
) -> list[Field]:
    """A schema without types is partial, as dbt's is, so the columns that edges name are added to it.

    Those are of all time, so the past gets none.
    """
    if any(each.type for each in fields) or as_of:
        return fields
    listed = {each.field.lower() for each in fields}
    known = await known_fields(snapshot, dataset)
    return fields + [Field(name, None, None) for name in known if name.lower() not in listed]


async def dataset_tags(snapshot: Snapshot, dataset: Node, most: int | None) -> list[Tag]:
    return await snapshot.rows(Tag, sql("page/dataset_tags"), dataset.namespace, dataset.name, most)


async def job_tags(snapshot: Snapshot, job: Node, most: int | None) -> list[Tag]:
    return await snapshot.rows(Tag, sql("page/job_tags"), job.namespace, job.name, most)


async def job_source(snapshot: Snapshot, job: Node, longest: int) -> Source:
    return await snapshot.row(Source, sql("page/job_source"), job.namespace, job.name, longest) or Source()


async def uses(snapshot: Snapshot, run_id: UUID, most: int) -> list[Use]:
    """Of a run and those below it: at most `most` inputs, and as many outputs."""
    rows = await snapshot.connection.fetch(sql("run_datasets"), run_id, most)
    return [Use(row["direction"], row["namespace"], row["name"]) for row in rows]
