"""Where in an event a warning lies. Workers keep only its code, so this looks again, for a person."""

import json
from collections.abc import Iterator

from ingester.model.events import Event, Facets, Json
from ingester.parsing.envelope import is_uri, json_path

Path = list[str | int]

_FIELDS = {  # the one that a code is always about
    "missing_producer": "producer",
    "missing_schema_url": "schemaURL",
    "event_type_case": "eventType",
    "facet_missing_producer": "_producer",
    "facet_missing_schema_url": "_schemaURL",
}


def whereabouts(event: Event, code: str) -> str | None:
    """The JSON path of the first place that gives the warning, if that can be told."""
    payload = json.loads(event.payload, parse_int=str)  # Python refuses a very long integer
    if code == "invalid_uri" and (key := _bad_uri(payload, "producer", "schemaURL")):
        return json_path([key])
    for path, facets in _facet_maps(event):
        for name, facet in facets.items():
            if code in facet.warnings:
                key = _FIELDS.get(code)
                if code == "invalid_uri":
                    key = _bad_uri(json.loads(facet.body, parse_int=str), "_producer", "_schemaURL")
                return json_path([*path, name, *filter(None, [key])])
    if code in ("time_without_offset", "time_format"):
        return "$.eventTime"
    if code == "run_id_not_uuid":
        return "$.run.runId"
    return json_path([_FIELDS[code]]) if code in _FIELDS else None


def _bad_uri(holder: dict[str, Json], *keys: str) -> str | None:
    return next((key for key in keys if holder.get(key) is not None and not is_uri(holder[key])), None)


def _facet_maps(event: Event) -> Iterator[tuple[Path, Facets]]:
    yield ["run", "facets"], event.run_facets
    for key, owner in (("job", event.job), ("dataset", event.dataset)):
        if owner:
            yield [key, "facets"], owner.facets
    for side, datasets in (("input", event.inputs), ("output", event.outputs)):
        for place, dataset in enumerate(datasets):
            yield [f"{side}s", place, "facets"], dataset.facets
            yield [f"{side}s", place, f"{side}Facets"], dataset.use_facets
