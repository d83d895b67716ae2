"""Facets that say where a dataset's data came from.

`columns` holds rows of (target, target field, source, source field, type, subtype, masking), and `stated`
rows of (target, source). No target means the dataset that carries the facet; no target field, all of it.
"""

from collections.abc import Iterable, Iterator

from ingester.facets.content import Names, Row, bounded, content
from ingester.facets.registry import reads
from ingester.model.events import Json, Normal
from ingester.parsing.shapes import flag, mapping, mappings, optional, text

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

    return content(columns=_distinct(columns()), names=names.rows())


@reads(("dataset", "lineage"))
def dataset_lineage(body: dict[str, Json], _: set[str]) -> Normal:
    return _explicit([(None, body)], Names())


@reads(("job", "lineage"))
def job_lineage(body: dict[str, Json], _: set[str]) -> Normal:
    names = Names()
    return _explicit([(names.id(entry), entry) for entry in _datasets(body.get("entries"))], names)


def _explicit(entries: list[tuple[str | None, dict[str, Json]]], names: Names) -> Normal:
    stated: list[Row] = []

    def columns() -> Iterator[Row]:
        for target, entry in entries:
            stated.append((target, None))  # even with no source, it hides the guesses
            fields = optional(mapping, entry.get("fields")) or {}
            for field, holder in [(None, entry), *fields.items()]:
                for source in _datasets(mapping(holder).get("inputs")):
                    stated.append((target, names.id(source)))
                    if source.get("field") is not None:
                        yield from _columns(target, field, source, names)

    rows = _distinct(columns())
    return content(columns=rows, stated=_distinct(stated), names=names.rows())


def _datasets(sent: Json) -> list[dict[str, Json]]:
    """A job as source or target makes no edge between datasets."""
    return [each for each in mappings(sent) if each.get("type") != "JOB"]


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
