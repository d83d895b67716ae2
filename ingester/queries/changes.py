"""The columns and edges that appeared or went."""

from datetime import datetime
from uuid import UUID

from msgspec import Struct

from ingester.queries.pool import Snapshot, sql


class Reader(Struct):
    """A column that current lineage still derives from a removed one. No `field` is the whole dataset."""

    namespace: str
    name: str
    field: str | None
    depth: int
    job_namespace: str | None
    job_name: str | None


class ColumnChange(Struct):
    """A row of `lineage.schema_changes`."""

    namespace: str
    name: str
    field: str
    change: str
    old_type: str | None
    new_type: str | None
    changed_at: datetime
    run_id: UUID | None
    job_name: str | None
    still_read_by: list[Reader] = []
    has_more_readers: bool = False


class EdgeChange(Struct):
    """A row of `lineage.edge_changes`."""

    change: str
    source_namespace: str
    source_name: str
    target_namespace: str
    target_name: str
    job_namespace: str | None
    job_name: str | None
    first_seen: datetime
    last_seen: datetime
    is_current: bool
    is_first: bool


async def column_changes(
    snapshot: Snapshot, since: datetime, most: int, most_readers: int
) -> list[ColumnChange]:
    """The latest first. A removed column that has not come back has those that still read it."""
    found = await snapshot.rows(ColumnChange, sql("column_changes"), since, most)
    await add_readers(snapshot, lasting_removals(found), most_readers)
    return found


async def harmful_first(
    snapshot: Snapshot, since: datetime, most: int, most_readers: int
) -> list[ColumnChange]:
    """The removals of columns that are still read, and then the rest. Each part has the latest first."""
    harmful = await snapshot.rows(ColumnChange, sql("harmful_removals"), since, most)
    latest = await snapshot.rows(ColumnChange, sql("column_changes"), since, most)
    found = (harmful + [each for each in latest if each not in harmful])[:most]
    await add_readers(snapshot, harmful, most_readers)
    return found


def lasting_removals(latest_first: list[ColumnChange]) -> list[ColumnChange]:
    last = {(each.namespace, each.name, each.field): each for each in reversed(latest_first)}
    return [each for each in last.values() if each.change == "removed"]


async def add_readers(snapshot: Snapshot, removals: list[ColumnChange], most: int) -> None:
    for each in removals if most else ():
        readers = await _readers(snapshot, each, most + 1)
        each.still_read_by, each.has_more_readers = readers[:most], len(readers) > most


async def _readers(snapshot: Snapshot, of: ColumnChange, enough: int) -> list[Reader]:
    """Any number of edges may lead to one reader, so it asks for more until it has enough, or all."""
    edges = 10 * enough
    while True:
        rows = await snapshot.connection.fetch(sql("column_readers"), of.namespace, of.name, of.field, edges)
        if not rows or len(rows) >= enough or rows[0]["edges"] < edges:
            return [Reader(*row[:-1]) for row in rows]
        edges *= 10


async def edge_changes(snapshot: Snapshot, since: datetime, most: int) -> list[EdgeChange]:
    """At most `most` changes to what feeds a dataset, and then as many first edges of new datasets."""
    return await snapshot.rows(EdgeChange, sql("edge_changes"), since, most)
