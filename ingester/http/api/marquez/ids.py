"""Marquez's node ids, and ids for what it numbers at random and we do not store."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote, unquote
from uuid import NAMESPACE_URL, UUID, uuid5

from ingester.http import parameters
from ingester.queries.marquez.pages import Name

KINDS = ("dataset", "datasetField", "job")
_MOST_COLONS = 24
_VERSIONED = re.compile(r"(.*)#([0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12})", re.DOTALL)
# Marquez's Java client takes no id with a line break.
_ESCAPES = {ord(each): quote(each) for each in "\n\r\x85\u2028\u2029"}
_ESCAPED = re.compile("|".join(_ESCAPES.values()))
_VERSION_AND_VARIANT = 0xF << 76 | 0x3 << 62


class Reading(NamedTuple):
    name: Name
    field: str | None


class NodeId(NamedTuple):
    kind: str
    readings: list[Reading]  # the likeliest first
    version: UUID | None


def node_id(kind: str, *parts: str) -> str:
    return ":".join((kind, *parts)).translate(_ESCAPES)


def parse_node_id(text: str) -> NodeId:
    """Any part may hold colons, so only the database can tell where a namespace ends."""
    kind, _, rest = text.partition(":")
    version = None
    if versioned := _VERSIONED.fullmatch(rest):
        rest, version = versioned[1], UUID(versioned[2])
    if kind not in KINDS:
        raise parameters.bad("nodeId", "must start with dataset:, datasetField: or job:")
    if rest.count(":") > _MOST_COLONS:
        raise parameters.bad("nodeId", f"must hold at most {_MOST_COLONS + 1} colons")
    spellings = dict.fromkeys((_ESCAPED.sub(lambda found: unquote(found[0]), rest), rest))
    readings = [reading for each in spellings for reading in _readings(kind, each)]
    if not readings:
        raise parameters.bad(
            "nodeId", f"must look like {kind}:namespace:name" + ":field" * (kind == "datasetField")
        )
    return NodeId(kind, readings, version)


def _readings(kind: str, text: str) -> list[Reading]:
    if kind != "datasetField":
        return [Reading(Name(*each), None) for each in _splits(text)]
    return [
        Reading(Name(namespace, name), field)
        for namespace, tail in _splits(text)
        for name, field in reversed(list(_splits(tail)))
    ]


def _splits(text: str) -> Iterator[tuple[str, str]]:
    """At each colon; last at those that look like a part of an address."""
    colons = sorted(re.finditer(":(?=(//|[0-9]+(?:[:/]|$))?)", text), key=lambda each: each[1] is not None)
    return ((text[: each.start()], text[each.end() :]) for each in colons)


@lru_cache(1024)  # a page of runs names the same few datasets
def name_uuid(kind: str, name: Name) -> UUID:
    return uuid5(NAMESPACE_URL, "\0".join((kind, *name)))


def dataset_version(dataset: Name, run_id: UUID | None) -> UUID:
    """The run's id, masked by the dataset's name. With no run, the version from before the first write."""
    mask = name_uuid("dataset", dataset)
    return UUID(int=run_id.int ^ (mask.int & ~_VERSION_AND_VARIANT)) if run_id else mask


def writer_of(dataset: Name, version: UUID) -> UUID:
    return dataset_version(dataset, version)  # the mask undoes itself
