"""The records of the derived streams. Their fields are public: add more, but never rename or remove one."""

from collections.abc import Iterator
from datetime import datetime

from msgspec import Raw, Struct

from ingester.model.events import Dataset, Event, Facet
from ingester.model.ids import digest, hyphenated

_MAX_KEY = 1024
_MAX_BRIEF_NAME = 1024

Facets = dict[str, Raw]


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
    run_facets: Facets
    job_facets: Facets


class InputRecord(EventRecord):
    namespace: str
    name: str
    facets: Facets
    input_facets: Facets


class OutputRecord(EventRecord):
    namespace: str
    name: str
    facets: Facets
    output_facets: Facets


class DatasetRecord(Struct, gc=False):
    event_id: str
    event_time: str
    namespace: str
    name: str
    facets: Facets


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
        record = DatasetRecord(event_id, event.time, one.namespace, one.name, _bodies(one.facets))
        yield "facets.dataset", _dataset_key(one), record
    if not (job := event.job):
        return
    head = (event_id, event.type, event.time, event.run_id, job.namespace, job.name)
    key = event.run_id or _key("job", job.namespace, job.name)
    yield "facets.run", key, RunFacetsRecord(*head, _bodies(event.run_facets), _bodies(job.facets))
    for stream, shape, datasets in (
        ("facets.input", InputRecord, event.inputs),
        ("facets.output", OutputRecord, event.outputs),
    ):
        for one in datasets:
            use = shape(*head, one.namespace, one.name, _bodies(one.facets), _bodies(one.use_facets))
            yield stream, _dataset_key(one), use


def truncate(record: Record) -> Truncated:
    """The record's identifiers, less any name that is itself too long."""
    names = {name: getattr(record, name, None) for name in Truncated.__struct_fields__[2:]}
    short = {name: text for name, text in names.items() if text is not None and len(text) <= _MAX_BRIEF_NAME}
    return Truncated(True, record.event_id, **short)


def _bodies(facets: dict[str, Facet]) -> Facets:
    return {name: facet.raw for name, facet in facets.items()}


def _dataset_key(dataset: Dataset) -> str:
    return _key("dataset", dataset.namespace, dataset.name)


def _key(kind: str, namespace: str, name: str) -> str:
    key = f"{kind}:{namespace}/{name}"
    return key if len(key) <= _MAX_KEY else f"{kind}:{digest(key.encode())}"
