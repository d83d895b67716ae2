"""The records of the derived streams. Their fields are public: add more, but never rename or remove one."""

from collections.abc import Iterator
from datetime import datetime

from msgspec import Raw, Struct

from ingester.model.events import Event
from ingester.model.ids import digest, hyphenated

_MAX_KEY = 1024
_MAX_BRIEF_NAME = 1024


class RunRecord(Struct, gc=False):
    """A row of `lineage.runs`, and the event that caused it to be sent."""

    event_id: str
    run_id: str
    job_namespace: str
    job_name: str
    state: str
    started_at: datetime | None
    ended_at: datetime | None
    duration: float | None  # seconds
    nominal_start: datetime | None
    nominal_end: datetime | None
    parent_run_id: str | None
    root_run_id: str | None
    error_message: str | None
    first_event_at: datetime
    last_event_at: datetime
    event_count: int
    conflicts: list[str]
    integration: str | None
    job_type: str | None
    has_datasets: bool
    parent_ended: bool


class EventRecord(Struct, gc=False):
    event_id: str
    event_type: str | None
    event_time: str
    run_id: str | None
    job_namespace: str
    job_name: str


class RunFacetsRecord(EventRecord):
    run_facets: Raw
    job_facets: Raw


class InputRecord(EventRecord):
    namespace: str
    name: str
    facets: Raw
    input_facets: Raw


class OutputRecord(EventRecord):
    namespace: str
    name: str
    facets: Raw
    output_facets: Raw


class DatasetRecord(Struct, gc=False):
    event_id: str
    event_time: str
    namespace: str
    name: str
    facets: Raw


class IncidentRecord(Struct, gc=False):
    """An incident as it was when it opened or closed."""

    incident_id: str
    sequence: int  # the highest is the newest
    state: str  # open, closed, retired or withdrawn
    kind: str
    opened_at: datetime
    closed_at: datetime | None
    noticed_at: datetime
    is_about_job: bool
    run_id: str | None
    namespace: str | None  # null if the job or dataset has since been deleted
    name: str | None
    message: str | None
    owners: list[str]
    truncated: bool = False  # the last four were too large for the topic


class Truncated(Struct, omit_defaults=True):
    """Stands in for a record that is too large for its topic."""

    truncated: bool
    event_id: str
    run_id: str | None = None
    job_namespace: str | None = None
    job_name: str | None = None
    namespace: str | None = None
    name: str | None = None


Record = RunRecord | RunFacetsRecord | InputRecord | OutputRecord | DatasetRecord


def split(event: Event) -> Iterator[tuple[str, str, Record]]:
    """The stream, key and body of each facet record that the event gives."""
    event_id = hyphenated(event.id)
    if one := event.dataset:
        record = DatasetRecord(event_id, event.time, one.namespace, one.name, one.facets.json)
        yield "facets.dataset", _key("dataset", one.namespace, one.name), record
    if not (job := event.job):
        return
    head = (event_id, event.type, event.time, event.run_id, job.namespace, job.name)
    key = event.run_id or _key("job", job.namespace, job.name)
    yield "facets.run", key, RunFacetsRecord(*head, event.run_facets.json, job.facets.json)
    for one in event.inputs:
        read = InputRecord(*head, one.namespace, one.name, one.facets.json, one.use_facets.json)
        yield "facets.input", _key("dataset", one.namespace, one.name), read
    for one in event.outputs:
        written = OutputRecord(*head, one.namespace, one.name, one.facets.json, one.use_facets.json)
        yield "facets.output", _key("dataset", one.namespace, one.name), written


def truncate(record: Record) -> Truncated:
    """The record's identifiers, less any name that is itself too long."""
    names = {name: getattr(record, name, None) for name in Truncated.__struct_fields__[2:]}
    short = {name: text for name, text in names.items() if text is not None and len(text) <= _MAX_BRIEF_NAME}
    return Truncated(True, record.event_id, **short)


def _key(kind: str, namespace: str, name: str) -> str:
    key = f"{kind}:{namespace}/{name}"
    return key if len(key) <= _MAX_KEY else f"{kind}:{digest(key.encode())}"
