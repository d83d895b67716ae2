"""Typed values from standard facets. To support another, add a function here and read it in a view.

Each function gets a facet's body and a set to add warnings to. It raises `WrongShape`, mostly through the
helpers in `shapes`, if the body is not what the specification describes. Its result is `store.facets.normal`.
"""

from collections.abc import Callable

from ingester.events.ids import as_uuid, derived_run_id
from ingester.events.model import Json, Place
from ingester.events.shapes import WrongShape, count, mapping, optional, text, time

Normal = dict[str, Json]
Normaliser = Callable[[dict[str, Json], set[str]], Normal]

NORMALISERS: dict[tuple[Place, str], Normaliser] = {}


def reads(*facets: tuple[Place, str]) -> Callable[[Normaliser], Normaliser]:
    def register(function: Normaliser) -> Normaliser:
        NORMALISERS.update(dict.fromkeys(facets, function))
        return function

    return register


@reads(("run", "parent"), ("run", "parentRun"))
def parent_run(body: dict[str, Json], warnings: set[str]) -> Normal:
    root = optional(mapping, body.get("root"))
    return {
        **parent_job(body, warnings),
        "run_id": _run_id(body, warnings),
        "root_run_id": _run_id(root, warnings) if root else None,
    }


@reads(("job", "parent"))
def parent_job(body: dict[str, Json], _: set[str]) -> Normal:
    job = mapping(body.get("job"))
    return {"namespace": text(job.get("namespace")), "name": text(job.get("name"))}


@reads(("run", "nominalTime"))
def nominal_time(body: dict[str, Json], warnings: set[str]) -> Normal:
    end = body.get("nominalEndTime")
    return {
        "start": time(body.get("nominalStartTime"), warnings),
        "end": None if end is None else time(end, warnings),
    }


@reads(("run", "errorMessage"))
def error_message(body: dict[str, Json], _: set[str]) -> Normal:
    return {"message": text(body.get("message"))}


@reads(("job", "jobType"))
def job_type(body: dict[str, Json], _: set[str]) -> Normal:
    return {
        "integration": optional(text, body.get("integration")),
        "job_type": optional(text, body.get("jobType")),
        "processing_type": optional(text, body.get("processingType")),
    }


@reads(("job", "documentation"), ("dataset", "documentation"))
def documentation(body: dict[str, Json], _: set[str]) -> Normal:
    return {"description": text(body.get("description"))}


@reads(("job", "sql"))
def sql(body: dict[str, Json], _: set[str]) -> Normal:
    return {"query": text(body.get("query"))}


@reads(("dataset", "version"))
def version(body: dict[str, Json], _: set[str]) -> Normal:
    return {"version": text(body.get("datasetVersion"))}


@reads(("input", "inputStatistics"), ("output", "outputStatistics"))
def statistics(body: dict[str, Json], _: set[str]) -> Normal:
    return {"rows": optional(count, body.get("rowCount")), "bytes": optional(count, body.get("size"))}


def _run_id(holder: dict[str, Json], warnings: set[str]) -> str:
    sent = mapping(holder.get("run")).get("runId")
    if type(sent) is not str and type(sent) is not int:
        raise WrongShape
    if run_id := as_uuid(sent):
        return run_id
    warnings.add("run_id_not_uuid")
    job = parent_job(holder, warnings)
    return derived_run_id(job["namespace"], job["name"], sent)
