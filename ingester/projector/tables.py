"""The twins of the tables in `schemas/sql/catalog/tables.sql`. A test holds each to its table."""

from typing import NamedTuple

from ingester.projector.session import Table
from ingester.rules.basics import Id, Time
from ingester.rules.failures import Failure
from ingester.rules.jobs import Job
from ingester.rules.outcomes import Run
from ingester.rules.renames import Carried, CarriedSchema
from ingester.rules.staleness import Root, Staleness, Wait
from ingester.rules.versions import Output
from ingester.rules.writes import Member


class Deferred(NamedTuple):
    id: Id
    subject: str  # run, job or dataset
    due_at: Time


class Error(NamedTuple):
    stage: str
    id: Id
    error: str
    failed_at: Time
    changes: bytes | None


class RunAttempt(NamedTuple):
    run_id: Id
    outcome: str | None = None
    last_seen: Time | None = None
    ended_at: Time | None = None
    cleared_at: Time | None = None
    is_stopped: bool = False
    running_since: Time | None = None
    running_at: Time | None = None

    @classmethod
    def of(cls, run: Run) -> "RunAttempt":
        return cls._make([run.id, *(getattr(run, name) for name in cls._fields[1:])])


class RuledSuccess(NamedTuple):
    id: Id
    job_id: Id
    map_index: int
    first_seen: Time
    at: Time
    job_node: Id


class JobVersion(NamedTuple):
    id: Id
    job_id: Id
    job_node: Id
    shape_id: Id
    listed_id: Id | None
    has_inputs: bool
    has_outputs: bool
    is_stream: bool
    first_seen: Time = 0
    last_seen: Time = 0
    latest_run_id: Id = b""
    completed_at: Time | None = None
    completed_by: Id | None = None
    declared_at: Time | None = None


class VersionDataset(NamedTuple):
    version_id: Id
    is_output: bool
    dataset_id: Id
    node_id: Id


class VersionRun(NamedTuple):
    run_id: Id
    job_id: Id
    version_id: Id
    status: str
    first_seen: Time
    last_seen: Time
    at: Time
    cohort: Id | None = None
    magnitude: int | None = None


class OutputSource(NamedTuple):
    set_id: Id
    source_id: Id
    evidence: str
    source_node: Id


class OutputColumn(NamedTuple):
    set_id: Id
    id: Id
    source_id: Id
    source_node: Id
    source_field: str
    target_field: str | None
    type: str | None
    subtype: str | None
    masking: bool | None
    is_stated: bool
    is_inferred: bool
    is_carried: bool


class OutputInterval(NamedTuple):
    version_id: Id
    target_id: Id
    status: str
    since: Time
    until: Time
    node_id: Id
    job_node: Id


class NodeInterval(NamedTuple):
    node_id: Id
    is_dead_end: bool
    since: Time
    until: Time


class Creation(NamedTuple):
    run_id: Id
    job_id: Id
    dataset_id: Id
    node_id: Id
    began_at: Time
    ended_at: Time | None
    has_count: bool


class WrappedWrite(NamedTuple):
    run_id: Id
    node_id: Id
    wrapper_id: Id
    ended_at: Time


class MemberSchema(NamedTuple):
    schema_id: Id
    dataset_id: Id
    node_id: Id
    content_id: Id
    has_types: bool
    first_at: Time | None
    last_at: Time | None
    last_by: Id | None
    first_read: Time | None
    last_read: Time | None


class NodeState(NamedTuple):
    node_id: Id
    is_temporary: bool
    is_case_sensitive: bool
    written_at: Time | None
    written_by: Id | None
    version: str | None
    dropped_at: Time | None
    row_count: int | None
    row_count_at: Time | None
    counted_by: Id | None
    is_refreshed: bool


class NodeFields(NamedTuple):
    node_id: Id
    content_id: Id


class ContentField(NamedTuple):
    content_id: Id
    position: int
    field: str
    type: str | None
    description: str | None


class NodeSchema(NamedTuple):
    node_id: Id
    content_id: Id
    first_seen: Time
    last_seen: Time
    is_current: bool


class SchemaTurn(NamedTuple):
    node_id: Id
    at: Time
    by_id: Id
    content_id: Id
    has_changes: bool


class FieldChange(NamedTuple):
    node_id: Id
    at: Time
    by_id: Id
    content_id: Id
    position: int
    field: str
    change: str
    old_type: str | None
    new_type: str | None
    changed_at: Time
    run_id: Id | None


class FailedDescendants(NamedTuple):
    run_id: Id
    root_id: Id
    branch_id: Id
    count: int  # type: ignore[assignment]


class MissedWrite(NamedTuple):
    run_id: Id
    job_id: Id
    node_id: Id
    is_tested: bool
    since: Time
    waits_until: Time | None
    is_cause: bool
    failed_tests: list[int] | None = None


DEFERRED = Table("deferred", Deferred, key=2)
ERRORS = Table("projection_errors", Error, key=2)
JOB_KINDS = Table("job_kinds", Job)
RUN_ATTEMPTS = Table("run_attempts", RunAttempt)
RUN_PARTS = Table("run_parts", Run, key=2)
RULED_SUCCESSES = Table("ruled_successes", RuledSuccess, key=2)
JOB_VERSIONS = Table("job_versions", JobVersion)
VERSION_DATASETS = Table("job_version_datasets", VersionDataset, key=3)
VERSION_RUNS = Table("job_version_runs", VersionRun, key=2)
OUTPUTS = Table("outputs", Output, key=2)
OUTPUT_SOURCES = Table("output_sources", OutputSource, key=3)
OUTPUT_COLUMNS = Table("output_columns", OutputColumn, key=2)
OUTPUT_INTERVALS = Table("output_intervals", OutputInterval, key=4)
NODE_INTERVALS = Table("node_intervals", NodeInterval, key=3)
CREATIONS = Table("creations", Creation, key=4)
WRAPPED_WRITES = Table("wrapped_writes", WrappedWrite, key=3)
CARRIED = Table("carried", Carried)
CARRIED_SCHEMAS = Table("carried_schemas", CarriedSchema, key=3)
MEMBER_FACTS = Table("member_facts", Member)
MEMBER_SCHEMAS = Table("member_schemas", MemberSchema)
NODE_STATES = Table("node_states", NodeState)
NODE_FIELDS = Table("node_fields", NodeFields)
FIELDS = Table("fields", ContentField, key=2)
NODE_SCHEMAS = Table("node_schemas", NodeSchema, key=2)
SCHEMA_TURNS = Table("schema_turns", SchemaTurn, key=4)
FIELD_CHANGES = Table("field_changes", FieldChange, key=5)
FAILED_RUNS = Table("failed_runs", Failure, key=2)
FAILED_DESCENDANTS = Table("failed_descendants", FailedDescendants)
MISSED_WRITES = Table("missed_writes", MissedWrite, key=4)
STALE_ROOTS = Table("stale_roots", Root, key=2)
STALE_NODES = Table("stale_nodes", Staleness)
STALE_WAITS = Table("stale_waits", Wait, key=3)
