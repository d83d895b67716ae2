"""Facets of jobs, and those that jobs share with datasets."""

from ingester.facets.registry import reads
from ingester.model.events import Json, Normal
from ingester.parsing.shapes import mapping, mappings, optional, text, texts


@reads(("job", "parent"))
def parent_job(body: dict[str, Json], _: set[str]) -> Normal:
    job = mapping(body.get("job"))
    return {"namespace": text(job.get("namespace")), "name": text(job.get("name"))}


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


@reads(("job", "sourceCodeLocation"))
def source_code_location(body: dict[str, Json], _: set[str]) -> Normal:
    return texts(body, "url", maybe=("type", "repoUrl", "path", "version", "tag", "branch"))


@reads(("job", "ownership"), ("dataset", "ownership"))
def ownership(body: dict[str, Json], _: set[str]) -> Normal:
    return {"owners": [texts(owner, "name", maybe=("type",)) for owner in mappings(body.get("owners"))]}


@reads(("run", "tags"), ("job", "tags"), ("dataset", "tags"))
def tags(body: dict[str, Json], _: set[str]) -> Normal:
    sent = mappings(body.get("tags"))
    return {"tags": [texts(tag, "key", maybe=("value", "source", "field")) for tag in sent]}
