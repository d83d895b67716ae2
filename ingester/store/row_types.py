"""The arguments of `store.write_batch`. A test holds each to its SQL type, name by name.

Ids and times are text. So are lists of ids and numbers, which the driver is slow to encode. The first fields
of each row are its key: rows are sent in that order, which is the order of locks.
"""

from typing import Any

from msgspec import Struct


class Row(Struct, gc=False):
    pass


class NameChange(Row):
    id: str
    namespace: str
    name: str
    seen_at: str | None = None
    latest: str | None = None  # JSON, which is parsed only for a new name


class PackChange(Row):
    number: int
    kafka_topic: str
    producer: str | None
    facet_names: list[str]
    start: int  # among the batch's payloads
    length: int


class EventChange(Row):
    id: str
    run_id: str | None
    job_id: str | None
    event_time: str
    received_at: str | None
    kafka_partition: int
    kafka_offset: int
    pack: int
    start: int
    length: int
    has_tags: bool
    event_type: str | None
    warnings: list[str] | None
    failed_tests: list[str] | None
    run_facets: str | None
    statement_id: str | None


class RunChange(Row):
    id: str
    job_id: str
    first_event_at: str
    last_event_at: str
    started_at: str | None
    ended_at: str | None
    event_count: int
    nominal_start: str | None
    nominal_end: str | None
    parent_run_id: str | None
    root_run_id: str | None
    types: int
    job_conflict: bool
    has_one_attempt: bool
    has_datasets: bool
    job_key: bytes
    parent_key: bytes | None
    nominal_key: bytes | None
    errors: str | None
    map_index: int
    running_since: str | None
    running_at: str | None
    reported_start: str | None
    task_states: bytes | None


class UseChange(Row):
    run_id: str
    is_output: bool
    dataset_id: str
    job_id: str
    first_seen: str | None
    last_seen: str | None
    declared_by: str | None
    declared_at: str | None
    flags: int
    source_facets: str
    facets: str | None
    row_count: int | None
    byte_count: int | None
    schema_rank: int | None
    schema_at: str | None
    schema_id: str | None
    version: str | None
    passed_tests: str | None
    failed_tests: str | None


class VersionChange(Row):
    run_id: str
    is_output: bool
    dataset_id: str
    job_id: str
    version: str
    version_id: str


class DeclarationChange(Row):
    schema_id: str
    at: str
    event_id: str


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
