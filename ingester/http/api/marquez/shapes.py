"""Our rows in the shapes of Marquez's JSON."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import UUID

import msgspec

from ingester.http.api.marquez import typed
from ingester.http.api.marquez.ids import dataset_version, name_uuid
from ingester.queries.marquez.datasets import ColumnSource, Dataset, Field
from ingester.queries.marquez.jobs import Job
from ingester.queries.marquez.namespaces import Tag
from ingester.queries.marquez.pages import NO_FACETS, Name
from ingester.queries.marquez.runs import Run, Use

Json = dict[str, Any]

STATES = {
    "OTHER": "NEW",  # Marquez's Java client knows no OTHER
    "START": "RUNNING",
    "RUNNING": "RUNNING",
    "SKIPPED": "ABORTED",
    "COMPLETE": "COMPLETED",
    "ABORT": "ABORTED",
    "FAIL": "FAILED",
}
NEVER = datetime.fromtimestamp(0, UTC)  # Marquez's clients need a time, even for what only a facet names

_MILLISECOND = timedelta(milliseconds=1)
_FACETS = msgspec.json.Decoder(dict[str, msgspec.Raw])


class _Named(msgspec.Struct):
    namespace: str
    name: str


class _ParentRun(msgspec.Struct):
    runId: str


class _Parent(msgspec.Struct):
    run: _ParentRun
    job: _Named


def by_name(facets: msgspec.Raw) -> dict[str, msgspec.Raw]:
    return _FACETS.decode(facets)


def identifiers(names: Iterable[Name]) -> list[Json]:
    return [{"namespace": namespace, "name": name} for namespace, name in names]


def tag_names(tags: Iterable[Tag]) -> list[str]:
    """Marquez's tags have no value. Producers send one that has none as `true`, or as its own key."""
    return sorted({key if value in (None, "", "true", key) else f"{key}:{value}" for key, value in tags})


def dataset_core(dataset: Dataset, fields: Sequence[Field] | None = None) -> Json:
    namespace, name = dataset.name
    return {
        "id": {"namespace": namespace, "name": name},
        "type": "DB_TABLE",
        "name": name,
        "physicalName": name,
        "createdAt": dataset.first_seen or NEVER,
        "namespace": namespace,
        "sourceName": namespace,
        "fields": [
            {
                "name": each.name,
                "type": each.type,
                "tags": tag_names(dataset.tags[each.name]) if each.name in dataset.tags else [],
                "description": each.description,
            }
            for each in (dataset.fields if fields is None else fields)
        ],
        "tags": tag_names(dataset.tags.get(None, ())),
        "description": dataset.description,
    }


def dataset_node(dataset: Dataset) -> Json:
    return dataset_core(dataset) | {
        "updatedAt": dataset.last_seen or NEVER,
        "lastModifiedAt": dataset.last_written_at,
        "lastLifecycleState": dataset.lifecycle or "",
    }


def dataset_summary(dataset: Dataset) -> Json:
    return dataset_node(dataset) | {
        "currentVersion": dataset_version(dataset.canonical, dataset.last_write),
        "facets": dataset.facets,
        "deleted": dataset.dropped,
    }


def full_dataset(dataset: Dataset) -> Json:
    columns = [
        {"name": field, "inputFields": list(map(input_field, sources)), **transformation(sources[0])}
        for field, sources in dataset.column_sources.items()
    ]
    return dataset_summary(dataset) | {"columnLineage": columns or None}


def input_field(source: ColumnSource) -> Json:
    return {
        "namespace": source.namespace,
        "dataset": source.dataset,
        "field": source.field,
        **transformation(source),
    }


def transformation(source: ColumnSource | None) -> Json:
    return {
        "transformationDescription": source and source.subtype,
        "transformationType": source and source.type,
    }


def job_core(job: Job) -> Json:
    namespace, name = job.name
    parent = Name(job.parent_namespace or "", job.parent_name) if job.parent_name else None
    return {
        "id": {"namespace": namespace, "name": name},
        "type": "STREAM" if (job.processing_type or "").upper() == "STREAMING" else "BATCH",
        "name": name,
        "simpleName": name.removeprefix(f"{parent.name}.") if parent else name,
        "parentJobName": job.parent_name,
        "parentJobUuid": parent and name_uuid("job", parent),
        "createdAt": job.first_seen,
        "updatedAt": job.last_seen,
        "namespace": namespace,
        "location": typed.link(job.location),
        "description": job.description,
    }


def job_summary(job: Job) -> Json:
    return job_core(job) | {
        "facets": job.facets,
        "currentVersion": job.version_id or empty_version(job.sent_as),
        "labels": [each for each in (job.job_type, job.integration) if each],
        "tags": tag_names(job.tags),
    }


def full_job(job: Job) -> Json:
    runs = list(map(run, job.runs))
    return job_summary(job) | {
        "inputs": identifiers(job.inputs),
        "outputs": identifiers(job.outputs),
        "latestRun": runs[0] if runs else None,
        "latestRuns": runs,
    }


def empty_version(job: Name) -> UUID:
    """Of a job whose runs name no dataset."""
    return name_uuid("job version", job)


def run(it: Run) -> Json:
    ended = it.ended_at if STATES[it.outcome] != "RUNNING" else None  # else that of an earlier attempt
    version = it.job_version or empty_version(it.job) if it.with_datasets else None
    return {
        "id": it.run_id,
        "createdAt": it.first_event_at,
        "updatedAt": it.last_event_at,
        "nominalStartTime": it.nominal_start,
        "nominalEndTime": it.nominal_end,
        "state": STATES[it.outcome],
        "startedAt": it.started_at,
        "endedAt": ended,
        "durationMs": _milliseconds(ended) - _milliseconds(it.started_at)
        if ended and it.started_at
        else None,
        "args": {} if it.facets is NO_FACETS else _args(it),
        "jobVersion": version and {"namespace": it.job_namespace, "name": it.job_name, "version": version},
        "inputDatasetVersions": list(map(_use, it.inputs)),
        "outputDatasetVersions": list(map(_use, it.outputs)),
        "facets": it.facets,
    }


def _milliseconds(time: datetime) -> int:
    return (time - NEVER) // _MILLISECOND


def _use(use: Use) -> Json:
    version = dataset_version(use.dataset, use.written_by)
    return {"datasetVersionId": {**use.sent._asdict(), "version": version}, "facets": use.facets}


def _args(it: Run) -> Json:
    times = {"nominal_start_time": it.nominal_start, "nominal_end_time": it.nominal_end}
    args: Json = {name: time for name, time in times.items() if time}
    facets = by_name(it.facets)
    try:
        parent = msgspec.json.decode(facets.get("parent") or facets["parentRun"], type=_Parent)
    except (KeyError, msgspec.ValidationError):
        return args
    return args | {"run_id": parent.run.runId, "name": parent.job.name, "namespace": parent.job.namespace}
