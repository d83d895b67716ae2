"""The Kafka key that the official OpenLineage clients give an event."""

from typing import TypedDict

import msgspec

from ingester.model.events import Json
from ingester.parsing.jsontext import parse


class _Facets(TypedDict, total=False):
    parent: Json


class _Owner(TypedDict, total=False):
    namespace: Json
    name: Json
    facets: _Facets | None


class _Event(TypedDict, total=False):
    run: _Owner | None
    job: _Owner | None
    dataset: _Owner | None


_skim = msgspec.json.Decoder(_Event).decode


def event_key(source: bytes) -> bytes | None:
    """Takes the JSON of a valid event as it was sent, so that no masking or dropping changes the key.

    A run event takes its root job, else its parent's, else its own: a tree of runs shares one partition.
    """
    event: Json
    try:
        event = _skim(source)
    except (ValueError, RecursionError):
        event = parse(source)
    job, run = _at(event, "job"), _at(event, "run")
    if job is None:
        return _key("dataset", _at(event, "dataset"))
    if run is None:
        return _key("job", job)
    parent = _at(run, "facets", "parent") or _at(job, "facets", "parent")
    return _key("run", _at(parent, "root", "job")) or _key("run", _at(parent, "job")) or _key("run", job)


def _at(value: Json, *path: str) -> Json:
    for step in path:
        value = value.get(step) if isinstance(value, dict) else None
    return value


def _key(kind: str, named: Json) -> bytes | None:
    namespace, name = _at(named, "namespace"), _at(named, "name")
    if isinstance(namespace, str) and isinstance(name, str):
        return f"{kind}:{namespace}/{name}".encode()
    return None
