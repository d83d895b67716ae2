"""The arguments of `store.write_batch`. A test holds each to its SQL type, name by name.

Ids and times are text. So are lists of ids, which the driver is slow to encode. The first fields of each row
are its key: rows are sent in that order, which is the order of locks.
"""

from typing import Any

from msgspec import Struct


class Row(Struct, gc=False):
    pass


class FacetChange(Row):
    id: str
    at: str | None  # the start of an hour for a facet of a run, input or output; else of a day
    deleted: bool
    place: str
    name: str
    normal: str | None
    body: str


class FacetList(Row):
    at: str
    is_of_run: bool
    ids: str


class EventChange(Row):
    id: str
    event_time: str
    kafka_topic: str
    kafka_partition: int
    kafka_offset: int
    run_id: str | None
    job_id: str | None
    event_type: str | None
    producer: str | None
    warnings: list[str]
    facet_ids: str
    skeleton: str


class RunChange(Row):
    id: str
    job_id: str
    first_stamp: str
    last_event_at: str
    started_at: str | None
    ended_at: str | None
    event_count: int
    types: int
    job_conflict: bool
    is_spark: bool
    parent_run_id: str | None
    root_run_id: str | None
    facets: str
    has_datasets: bool
    nominal_start: str | None
    nominal_end: str | None


class UseChange(Row):
    run_id: str
    is_output: bool
    dataset_id: str
    job_id: str
    first_seen: str | None
    last_seen: str | None
    declared_at: str | None
    traits: int
    claims: str
    facets: str
    schema_rank: int | None
    schema_at: str | None
    schema_id: str | None
    version: str | None


class VersionChange(Row):
    run_id: str
    is_output: bool
    dataset_id: str
    job_id: str
    version: str
    version_id: str


class HistoryChange(Row):
    id: str
    dataset_id: str
    job_id: str
    content_id: str
    first_seen: str
    last_seen: str
    facet_id: str
    first_read: str | None
    last_read: str | None
    is_written: bool
    declarations: str | None


class TestChange(Row):
    dataset_id: str
    test_id: str
    stamp: str
    run_id: str | None
    result: str | None
    due_at: str


class EdgeChange(Row):
    job_id: str
    is_output: bool
    dataset_id: str
    first_seen: str
    last_seen: str


class NamedChange(Row):
    id: str
    namespace: str
    name: str
    first_seen: str
    last_seen: str
    facets: str
    parent: list[str] | None


class LetterChange(Row):
    id: str
    kafka_topic: str
    kafka_partition: int
    kafka_offset: int
    element: int | None
    reason: str
    detail: str
    target: str | None
    key: bytes | None
    value: bytes
    header_names: list[str]
    header_values: list[Any]
