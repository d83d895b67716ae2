"""Facets about the quality of data. Producers send them under `facets`, `inputFacets` or `outputFacets`."""

from ingester.facets.registry import reads
from ingester.model.events import ASSERTIONS, METRICS, Json, Normal, Place
from ingester.model.ids import digest
from ingester.parsing.jsontext import canonical
from ingester.parsing.shapes import count, flag, mapping, mappings, number, optional, texts

_PLACES: tuple[Place, ...] = ("dataset", "input", "output")


@reads(*[(place, ASSERTIONS) for place in _PLACES])
def assertions(body: dict[str, Json], _: set[str]) -> Normal:
    """Maps the id of each test to its result. If one is listed twice, a failure beats a pass."""
    results: Normal = {}
    for sent in mappings(body.get("assertions")):
        test = texts(sent, "assertion", maybe=("name", "column"))
        id, success = digest(canonical(test)), flag(sent.get("success"))
        if not success or id not in results or results[id]["success"]:
            # Of any type: a number in place of a text must not cost us a failure.
            extras = {key: sent.get(key) for key in ("severity", "expected", "actual")}
            results[id] = {**test, **extras, "success": success}
    return results


@reads(*[(place, METRICS) for place in _PLACES])
def metrics(body: dict[str, Json], _: set[str]) -> Normal:
    columns = optional(mapping, body.get("columnMetrics")) or {}
    return {
        "rows": optional(count, body.get("rowCount")),
        "bytes": optional(count, body.get("bytes")),
        "files": optional(count, body.get("fileCount")),
        "columns": [_column(field, mapping(sent)) for field, sent in columns.items()],
    }


def _column(field: str, sent: dict[str, Json]) -> Normal:
    return {
        "field": field,
        "null_count": optional(count, sent.get("nullCount")),
        "distinct_count": optional(count, sent.get("distinctCount")),
        "quantiles": optional(mapping, sent.get("quantiles")),
        **{key: optional(number, sent.get(key)) for key in ("count", "sum", "min", "max")},
    }
