"""Facets of runs."""

from contextlib import suppress
from functools import partial

from ingester import producers
from ingester.facets.jobs import parent_job
from ingester.facets.registry import reads
from ingester.model.events import Json, Normal
from ingester.model.ids import as_uuid, derived_run_id
from ingester.parsing.shapes import WrongShape, mapping, optional, text, time


@reads(("run", "parent"), ("run", "parentRun"))
def parent_run(body: dict[str, Json], warnings: set[str]) -> Normal:
    root = optional(mapping, body.get("root"))
    return {
        **parent_job(body, warnings),
        "run_id": _run_id(body, warnings),
        "root_run_id": _run_id(root, warnings) if root else None,
    }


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


def own_error(producer: producers.Producer, body: dict[str, Json], _: set[str]) -> Normal:
    message = optional(text, body.get("message")) or optional(text, body.get("stackTrace")) or ""
    return {"message": producer.error_message(message) or None}


for _name, _producer in producers.ERROR_FACETS.items():
    reads(("run", _name))(partial(own_error, _producer))


def details(name: str, body: dict[str, Json], _: set[str]) -> Normal:
    said = producers.DETAIL_FACETS[name].run_details(name, body)
    found: Normal = {}
    if said.map_index is not None and 0 <= said.map_index < 2**31:
        found["map_index"] = int(said.map_index)
    if said.tasks is not None:
        found["tasks"] = said.tasks
    if said.has_failed:
        found["tasks"] = {"": "FAIL"}
    if said.warnings:
        found["warnings"] = dict.fromkeys(said.warnings, True)
    if said.began_at:
        with suppress(WrongShape):
            found["began_at"] = time(said.began_at, set())
    return found


for _name in producers.DETAIL_FACETS:
    reads(("run", _name))(partial(details, _name))


def _run_id(holder: dict[str, Json], warnings: set[str]) -> str | None:
    sent = mapping(holder.get("run")).get("runId")
    if type(sent) is not str and type(sent) is not int:
        raise WrongShape
    if run_id := as_uuid(sent):
        return run_id
    warnings.add("run_id_not_uuid")
    if not str(sent).strip():  # what an unset variable in a template gives
        return None
    job = parent_job(holder, warnings)
    return derived_run_id(job["namespace"], job["name"], sent)
