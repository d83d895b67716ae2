"""All that is known of one dataset, under all its names."""

from datetime import datetime
from uuid import UUID

from msgspec import Struct

from ingester.queries.annotations import SetBySite, set_by_site
from ingester.queries.changes import ColumnChange
from ingester.queries.graph import Node
from ingester.queries.pool import Snapshot, sql
from ingester.queries.states import Counted


class Spelling(Struct):
    """A row of `lineage.spellings`."""

    namespace: str
    name: str
    evidence: list[str]
    rule: int | None


class Field(Struct):
    field: str
    type: str | None
    description: str | None


class Write(Struct):
    """A row of `lineage.dataset_writes`. A stream's `last_event_at` is its last heartbeat."""

    run_id: UUID
    job_namespace: str
    job_name: str
    outcome: str
    began_at: datetime
    ended_at: datetime | None
    row_count: int | None
    byte_count: int | None
    version: str | None
    last_event_at: datetime | None


class TestResult(Struct):
    test: str
    field: str | None
    success: bool
    severity: str | None
    expected: str | None
    actual: str | None
    event_time: datetime
    run_id: UUID | None
    job_name: str | None
    is_unnamed: bool


class DatasetDetails(Struct, tag_field="kind", tag="dataset"):
    """`namespace` and `name` are canonical. `spelling_count` includes those that a limit left out."""

    namespace: str
    name: str
    description: str | None
    owners: list[str]
    last_written_at: datetime | None
    last_write_run_id: UUID | None
    last_write_job_name: str | None
    dropped_at: datetime | None
    version: str | None
    row_count: int | None
    row_count_at: datetime | None
    row_count_of: Counted | None
    has_writer: bool
    spelling_count: int
    expected_by: datetime | None
    spellings: list[Spelling] = []
    fields: list[Field] = []
    writes: list[Write] = []
    schema_changes: list[ColumnChange] = []
    tests: list[TestResult] = []
    has_more_writes: bool = False
    has_more_schema_changes: bool = False
    has_more_tests: bool = False
    set_by_site: SetBySite | None = None


async def dataset_fields(snapshot: Snapshot, dataset: Node, as_of: datetime | None = None) -> list[Field]:
    return await snapshot.rows(Field, sql("dataset_fields"), dataset.namespace, dataset.name, as_of)


async def dataset_writes(
    snapshot: Snapshot, dataset: Node, most: int, as_of: datetime | None = None
) -> list[Write]:
    """The latest first, failed ones too."""
    return await snapshot.rows(Write, sql("dataset_writes"), dataset.namespace, dataset.name, most, as_of)


async def schema_changes(
    snapshot: Snapshot, dataset: Node, most: int, as_of: datetime | None = None
) -> list[ColumnChange]:
    return await snapshot.rows(ColumnChange, sql("schema_changes"), *dataset[:2], most, as_of)


async def test_results(
    snapshot: Snapshot, dataset: Node, most: int, as_of: datetime | None = None
) -> list[TestResult]:
    """The latest result of each test under any name of the dataset, failures first."""
    return await snapshot.rows(TestResult, sql("test_results"), *dataset[:2], most, as_of)


async def dataset_details(
    snapshot: Snapshot, dataset: Node, most: int, as_of: datetime | None = None
) -> DatasetDetails | None:
    """Takes a canonical name. `most` limits each list but the fields.

    With `as_of`, the fields, writes and schema changes are those of that time. Only a test's latest result is
    kept, so those since are left out.
    """
    if not (details := await snapshot.row(DatasetDetails, sql("dataset"), *dataset[:2], as_of)):
        return None
    details.spellings = await snapshot.rows(Spelling, sql("spellings"), *dataset[:2], most)
    details.fields = await dataset_fields(snapshot, dataset, as_of)
    writes = await dataset_writes(snapshot, dataset, most + 1, as_of)
    changes = await schema_changes(snapshot, dataset, most + 1, as_of)
    tests = await test_results(snapshot, dataset, most + 1, as_of)
    details.writes, details.has_more_writes = writes[:most], len(writes) > most
    details.schema_changes, details.has_more_schema_changes = changes[:most], len(changes) > most
    details.tests, details.has_more_tests = tests[:most], len(tests) > most
    details.set_by_site = await set_by_site(snapshot, "dataset", *dataset[:2])
    return details
