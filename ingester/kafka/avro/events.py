"""Between an event as JSON and as a record of `event.avsc`. Nothing is lost, so both have the same id."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import msgspec

from ingester.model.events import RANKS, Json, Rejection
from ingester.parsing.envelope import json_path
from ingester.parsing.jsontext import DECODE_ERRORS, REPLACEMENT, canonical, parse
from ingester.parsing.shapes import WrongShape, mapping, text

Path = tuple[str | int, ...]
_JSON_MAPS = ("facets", "inputFacets", "outputFacets", "other")
_skim = msgspec.json.Decoder(msgspec.Raw).decode


def to_record(event: bytes) -> dict[str, Json]:
    """Takes the text of a valid event."""
    return _pack(_EVENT, ("eventTime",), parse(event))


def to_json(record: dict[str, Json], *, allow_nan: bool) -> bytes:
    return canonical(_unpack(record, (), allow_nan))


def _pack(
    typed: dict[str, Callable[[Json], Json]], required: tuple[str, ...], value: Json
) -> dict[str, Json]:
    """Whatever has no typed field, or does not fit its own, goes in `other`."""
    record, other = {}, {}
    for key, each in mapping(value).items():
        try:
            record[key] = typed[key](each)
        except (KeyError, WrongShape):
            other[key] = each
    if not all(key in record for key in required):
        raise WrongShape
    return record | {"other": _texts(other)}


def _texts(value: Json) -> dict[str, str]:
    return {name: canonical(each).decode() for name, each in mapping(value).items()}


def _event_type(value: Json) -> str:
    if text(value) not in RANKS:
        raise WrongShape
    return text(value)


def _datasets(value: Json) -> list[dict[str, Json]]:
    if not isinstance(value, list):
        raise WrongShape
    return [_dataset(each) for each in value]


_NAMED: dict[str, Callable[[Json], Json]] = {"namespace": text, "name": text, "facets": _texts}
_dataset = partial(_pack, _NAMED | {"inputFacets": _texts, "outputFacets": _texts}, ("namespace", "name"))
_EVENT: dict[str, Callable[[Json], Json]] = {
    "eventTime": text,
    "eventType": _event_type,
    "producer": text,
    "schemaURL": text,
    "run": partial(_pack, {"runId": text, "facets": _texts}, ("runId",)),
    "job": partial(_pack, _NAMED, ("namespace", "name")),
    "dataset": _dataset,
    "inputs": _datasets,
    "outputs": _datasets,
}


def _unpack(value: Json, path: Path, allow_nan: bool) -> Json:
    if isinstance(value, list):
        return [_unpack(each, (*path, place), allow_nan) for place, each in enumerate(value)]
    if not isinstance(value, dict):
        return value
    if path and path[-1] in _JSON_MAPS:
        return {name: _embedded(each, (*path, name), allow_nan) for name, each in value.items()}
    fields = {key: _unpack(each, (*path, key), allow_nan) for key, each in value.items() if each is not None}
    return fields.pop("other") | fields


def _embedded(text: str, path: Path, allow_nan: bool) -> msgspec.Raw:
    """It stays text, so that the reader's limits apply to all of an event's facets together."""
    with suppress(*DECODE_ERRORS):
        return msgspec.Raw(bytes(_skim(text)))
    try:
        parse(text.encode(), allow_nan=allow_nan)
    except Rejection as error:
        raise Rejection(error.reason, json_path(path) + error.detail.removeprefix("$")) from None
    return msgspec.Raw(text.replace("\0", REPLACEMENT).encode())
