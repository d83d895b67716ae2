"""Facets that say where a dataset's data came from.

`columns` holds rows of (target, target field, source, source field, type, subtype, masking), and `stated`
rows of (target, source). No target means the dataset that carries the facet; no target field, all of it.
"""

from collections.abc import Iterable, Iterator

from ingester.facets.content import Names, Row, bounded, content, marked
from ingester.facets.registry import reads
from ingester.model.events import Json, Normal
from ingester.parsing.shapes import flag, mapping, mappings, optional, text

_Job = tuple[str | None, str | None]
_IntoJobs = dict[_Job, list[dict[str, Json]]]

_OWN: _Job = None, None
_UNKNOWN: Row = (None, None, None)
_OLD_TYPES: dict[str | None, Row] = {
    "IDENTITY": ("DIRECT", "IDENTITY", False),
    "MASKED": ("DIRECT", "TRANSFORMATION", True),
}


@reads(("dataset", "columnLineage"))
def column_lineage(body: dict[str, Json], _: set[str]) -> Normal:
    names = Names()

    def columns() -> Iterator[Row]:
        for field, sent in mapping(body.get("fields")).items():
            old_type = optional(text, mapping(sent).get("transformationType"))
            old_way = _OLD_TYPES.get(old_type, (old_type or None, None, None))
            for source in mappings(sent.get("inputFields")):
                yield from _columns(None, field, source, names, old_way)
        for source in mappings(body.get("dataset")):
            yield from _columns(None, None, source, names)

    return _content(_distinct(columns()), names)


@reads(("dataset", "lineage"))
def dataset_lineage(body: dict[str, Json], _: set[str]) -> Normal:
    return _explicit([(None, body)], Names(), {})


@reads(("job", "lineage"))
def job_lineage(body: dict[str, Json], _: set[str]) -> Normal:
    """The event's own job may be named in one place and not in another. So `if_own` has the only named job,
    or the only one that leads from or to nothing, and what the facet means in that job's events."""
    entries = mappings(body.get("entries"))
    holders = [*entries, *(each for entry in entries for each in _fields(entry).values())]
    sources = [each for holder in holders for each in mappings(mapping(holder).get("inputs"))]
    fed, feeding = ({_job(each) for each in side if _is_job(each)} for side in (entries, sources))
    normal = _through_jobs(entries, _OWN)
    named = (fed | feeding) - {_OWN}
    if _OWN in fed | feeding and len(likely := named if len(named) == 1 else named - (fed & feeding)) == 1:
        own = likely.pop()
        return normal | {"if_own": [*own, _through_jobs(entries, own)]}
    return normal


def _through_jobs(entries: list[dict[str, Json]], own: _Job) -> Normal:
    names = Names()
    into_jobs: _IntoJobs = {_OWN: []}
    into_jobs[own] = into_jobs[_OWN]
    for entry in filter(_is_job, entries):
        into_jobs.setdefault(_job(entry), []).extend(mappings(entry.get("inputs")))
    return _explicit([(names.id(entry), entry) for entry in entries if not _is_job(entry)], names, into_jobs)


def _explicit(
    entries: list[tuple[str | None, dict[str, Json]]], names: Names, into_jobs: _IntoJobs
) -> Normal:
    sources: list[tuple[str | None, str | None, dict[str, Json]]] = []  # those with a field

    def stated() -> Iterator[Row]:
        for target, entry in entries:
            yield target, None  # even with no source, it hides the guesses
            jobs = []
            for field, holder in [(None, entry), *_fields(entry).items()]:
                for source in mappings(mapping(holder).get("inputs")):
                    if _is_job(source):
                        jobs.append(source)
                    else:
                        yield add(target, field, source)
            for source in _behind(jobs, into_jobs):  # a row for each step, so that `bounded` ends a long walk
                yield (target, None) if _is_job(source) else add(target, None, source)

    def add(target: str | None, field: str | None, source: dict[str, Json]) -> Row:
        if source.get("field") is not None:
            sources.append((target, field, source))
        return target, names.id(source)

    pairs = _distinct(stated())
    return _content(_distinct(row for each in sources for row in _columns(*each, names)), names, stated=pairs)


def _behind(jobs: list[dict[str, Json]], into_jobs: _IntoJobs) -> Iterator[dict[str, Json]]:
    """What goes into these jobs, and into the jobs that go into them."""
    passed = set()
    while jobs:
        if (job := _job(jobs.pop())) not in passed:
            passed.add(job)
            yield from (sources := into_jobs.get(job, []))
            jobs += filter(_is_job, sources)


def _fields(entry: dict[str, Json]) -> dict[str, Json]:
    return optional(mapping, entry.get("fields")) or {}


def _is_job(sent: dict[str, Json]) -> bool:
    return sent.get("type") == "JOB"


def _job(sent: dict[str, Json]) -> _Job:
    """With no name, it is the event's own."""
    return optional(text, sent.get("namespace")), optional(text, sent.get("name"))


def _content(columns: list[Row], names: Names, **parts: Json) -> Normal:
    fields = [field for row in columns for field in (row[1], row[3])]
    return marked(content(columns=columns, names=names.rows(), **parts), fields)


def _columns(
    target: str | None, field: str | None, source: dict[str, Json], names: Names, otherwise: Row = _UNKNOWN
) -> Iterator[Row]:
    ends = target, field, names.id(source), text(source.get("field"))
    for way in [_way(each) for each in mappings(source.get("transformations"))] or [otherwise]:
        yield ends + way


def _way(sent: dict[str, Json]) -> Row:
    return text(sent.get("type")), optional(text, sent.get("subtype")), optional(flag, sent.get("masking"))


def _distinct(rows: Iterable[Row]) -> list[Row]:
    """Sorted, so that the order in which a producer lists them does not make new content."""
    return sorted(set(bounded(rows)), key=repr)
