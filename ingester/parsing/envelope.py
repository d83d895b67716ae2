"""Checks an event against our JSON Schemas, and says what is wrong without quoting any value."""

import json
import re
from collections.abc import Iterable
from functools import lru_cache

import jsonschema_rs

from ingester.model.events import Json, Rejection
from ingester.settings.resources import SCHEMAS

_PLAIN_KEY = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_FACET_KEYS = ("facets", "inputFacets", "outputFacets")
_REASONS: dict[str | int, str] = {
    "eventTime": "bad_event_time",
    "eventType": "unknown_event_type",
    "namespace": "missing_name",
    "name": "missing_name",
}
_URI = jsonschema_rs.validator_for({"format": "uri"}, validate_formats=True)


class Envelope:
    def __init__(self, validation: str) -> None:
        schema = json.loads((SCHEMAS / f"event.{validation}.json").read_bytes())
        self._validator = jsonschema_rs.validator_for(schema, validate_formats=True)

    def check(self, document: Json) -> None:
        if self._validator.is_valid(document):
            return
        if not isinstance(document, dict):
            raise Rejection("not_an_event", "$ is not an object")
        if document.get("job") is None and document.get("dataset") is None:
            raise Rejection("not_an_event", "$ has neither a job nor a dataset")
        path, problem = explain(self._validator, document)
        in_facet = any(step in _FACET_KEYS for step in path)  # where `name` is not a job's or dataset's
        reason = _REASONS.get(path[-1]) if path and not in_facet else None
        raise Rejection(reason or "invalid_event", f"{json_path(path)} {problem}")


def explain(validator: jsonschema_rs.Validator, invalid: Json) -> tuple[list[str | int], str]:
    """The place at fault, and the rest of a sentence about it."""
    try:
        validator.validate(invalid)
    except jsonschema_rs.ValidationError as error:
        return _describe(error)
    except ValueError:  # it cannot copy a very deep value into its error
        pass
    return [], "does not fit its schema"


def _describe(error: jsonschema_rs.ValidationError) -> tuple[list[str | int], str]:
    path, facts = list(error.instance_path), error.kind.as_dict()
    match error.kind.name:
        case "required":
            return [*path, str(facts["property"])], "is missing"
        case "type":
            return path, f"must be of type {' or '.join(sorted(facts['types']))}"
        case "format":
            return path, f"is not a valid {facts['format']}"
        case "enum":
            return path, f"must be one of {', '.join(map(str, facts['options']))}"
        case "not":
            return path, "is not allowed here"
        case rule:
            return path, f"breaks the rule '{rule}'"


def json_path(steps: Iterable[str | int]) -> str:
    """Keys are users' text, so an odd one is cut short and escaped to ASCII."""
    return "$" + "".join(
        f".{step}"
        if isinstance(step, str) and len(step) <= 64 and _PLAIN_KEY.fullmatch(step)
        else f"[{json.dumps(step[:64] if isinstance(step, str) else step)}]"
        for step in steps
    )


def envelope_warnings(event: dict[str, Json]) -> tuple[str, ...]:
    return (
        *uri_warnings(event.get("producer"), "missing_producer"),
        *uri_warnings(event.get("schemaURL"), "missing_schema_url"),
    )


def uri_warnings(value: Json, if_missing: str) -> tuple[str, ...]:
    if value is None:
        return (if_missing,)
    return () if is_uri(value) else ("invalid_uri",)


def is_uri(value: Json) -> bool:
    return type(value) is str and (_is_short_uri(value) if len(value) < 500 else _URI.is_valid(value))


@lru_cache(maxsize=4096)
def _is_short_uri(text: str) -> bool:
    return _URI.is_valid(text)
