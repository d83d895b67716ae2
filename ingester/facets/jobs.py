"""Facets of jobs, and those that jobs share with datasets."""

import re

from ingester.facets.registry import reads
from ingester.model.events import Json, Normal
from ingester.model.merge.quoting import last_part
from ingester.parsing.shapes import mapping, mappings, optional, text, texts

_NO_CODE = re.compile(r"--[^\n]*|/\*.*?(?:\*/|\Z)|'[^']*'?", re.DOTALL)
_PART = r"(?:partition\s*+\(|replace\s++(?:where|using|on)\b)"
_ROWS = r"(?:merge\s++into|delete\s++from|update)\s"
_CLUES = [
    re.compile(each) for each in (r"partition\s*+\(", r"replace\s++(?:where|using|on)\b", r"merge\s++into")
]
_TABLE = r"""((?:`[^`]*+`|"[^"]*+"|[^\s();])++)"""
_BEGINS_WITH_ROWS = re.compile(rf"\s*+(?:--|/\*|{_ROWS})")
_WRITES_PART = re.compile(
    rf"\b(?:overwrite|into|alter|truncate)\s++(?:table\s++)?{_TABLE}\s*+"
    rf"(?:\([^()]*+\)\s*+|(?:add|drop)\s++(?:if\s++(?:not\s++)?exists\s++)?)?{_PART}"
)
_WRITES_ROWS = re.compile(rf"\s*+(?>with\s[^;]*?\)\s*+(?=merge\s))?+{_ROWS}\s*+{_TABLE}[^;]*+;?\s*+")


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
    """`partly_written` has the last part of the name of each table of which it writes a named partition, or
    of which it only merges, updates or deletes rows."""
    lowered = (query := text(body.get("query"))).lower()
    if _BEGINS_WITH_ROWS.match(lowered) or any(
        each.search(lowered) for each in _CLUES
    ):  # few do: this is quick
        code = _NO_CODE.sub(" ", lowered)
        tables = rows.groups() if (rows := _WRITES_ROWS.fullmatch(code)) else _WRITES_PART.findall(code)
        return {"query": query, "partly_written": dict.fromkeys(map(last_part, tables), True)}
    return {"query": query}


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
