"""What a facet means in its event, where its body alone does not tell.

Each reading is a facet with other typed values. A batch stores the id of its content, and the projector makes
the same reading of the stored event to lay that content out.
"""

import re
from collections.abc import Collection, Mapping

import msgspec
from msgspec.structs import replace

from ingester.model.events import NO_FACETS, Dataset, Facet, Facets, Json
from ingester.model.ids import digest, facet_id, name_id
from ingester.model.merge.quoting import last_part, loosely, unquoted

Names = Mapping[str, tuple[str, str]]  # namespace and name, by id
SOURCE_FACETS = "columnLineage", "lineage"

_encode = msgspec.json.Encoder(order="sorted").encode
_MENTION = Facet("", "dataset", "mention", b"", b"", None, False, (), 0)
_MOST_PARTS = 4  # of a table's name: server, database, schema and table
# SQL parsers take these for tables, and some put the default schema before them.
_FUNCTION = re.compile(
    r"read_(?:csv|json|ndjson|json_objects|ndjson_objects|parquet|avro|xlsx|text|blob|files|kafka)(?:_auto)?"
    r"|(?:parquet|delta|iceberg|postgres|mysql|sqlite)_(?:scan|query)|st_read|generate_series|unnest"
    r"|jsonb?_(?:each|tree|array_elements|to_recordset)(?:_text)?|(?:pos)?explode(?:_outer)?|split_to_table"
)
# A real table may have such a name, but then after its schema.
_BARE_FUNCTION = re.compile(
    r"|range|glob|flatten|generator|table|lateral|values|openjson|openrowset|openquery|json_table|xmltable"
    r"|external_query|string_split|generate_(?:date_)?array|read_(?:excel|gsheet|delta|arrow|duckdb)|sniff_csv"
)
_CALL = re.compile(r"([\w.]+)\s*\(.*\)", re.DOTALL)


class Inputs:
    """An event's inputs, for finding the one that a shorter name means."""

    def __init__(self, names: Names) -> None:
        self.names, self.ids = names, frozenset(names)
        self._by_ending: dict[tuple[str, str], list[str]] = {}

    def meant_by(self, namespace: str, name: str) -> list[str]:
        if not self._by_ending:
            for id, (own_namespace, own) in self.names.items():
                parts = [] if "/" in own else loosely(own).rsplit(".", _MOST_PARTS - 1)
                for start in range(len(parts)):
                    self._by_ending.setdefault((own_namespace, ".".join(parts[start:])), []).append(id)
        return self._by_ending.get((namespace, loosely(name)), [])

    def longer_name(self, namespace: str, name: str) -> str | None:
        """With as many parts, it is another spelling or another table. The store's rules tell which."""
        found = self.meant_by(namespace, name)
        return found[0] if len(found) == 1 and self.names[found[0]][1].count(".") > name.count(".") else None


def read_schema(facet: Facet, namespace: str) -> Facet:
    """Without the quotes that make no difference in this store."""
    if not facet.normal or "quoted" not in facet.normal:
        return facet
    return _with(facet, fields=[(unquoted(namespace, path), *rest) for path, *rest in facet.normal["fields"]])


def is_plain(facet: Facet, inputs: Collection[str]) -> bool:
    """Whether `read_sources` is sure to change nothing. Takes the ids of the event's inputs."""
    normal = facet.normal
    return not normal or (
        "quoted" not in normal
        and "if_own" not in normal
        and (facet.name == "lineage" or all(row[0] in inputs for row in normal["names"]))
    )


def read_sources(facet: Facet, namespace: str, name: str, inputs: Inputs) -> Facet:
    """Takes `columnLineage` or `lineage`, and its owner. Columns lose needless quotes. In the first, which
    comes from parsed SQL, the short name of one input means that input, and a table function is no source."""
    if not (normal := facet.normal) or is_plain(facet, inputs.ids):
        return facet
    if "if_own" in normal and normal["if_own"][:2] == [namespace, name]:
        return read_sources(replace(facet, normal=normal["if_own"][2]), namespace, name, inputs)
    names = {id: (own_namespace, own) for id, own_namespace, own in normal["names"]}
    meant = {
        id: id if facet.name == "lineage" or sent == (namespace, name) else _source(id, *sent, inputs)
        for id, sent in names.items()
    }
    if "quoted" not in normal and all(id == other for id, other in meant.items()):
        return facet
    columns = {
        (
            target,
            field and unquoted(names[target][0] if target else namespace, field),
            meant[source],
            unquoted(names[source][0], source_field),
            *way,
        )
        for target, field, source, source_field, *way in normal["columns"]
        if meant[source]
    }
    kept = {id: names.get(id) or inputs.names[id] for id in meant.values() if id}
    parts = {"stated": normal["stated"]} if "stated" in normal else {}
    rows = sorted((id, *each) for id, each in kept.items())
    return _with(facet, columns=sorted(columns, key=repr), names=rows, **parts)


def names_a_cte(facet: Facet, inputs: Collection[str]) -> bool:
    """Takes column lineage as `read_sources` gave it, from a producer that qualifies every table."""
    names = facet.normal["names"] if facet.normal else ()
    return any(id not in inputs and "." not in name and "/" not in name for id, _, name in names)


def _source(id: str, namespace: str, name: str, inputs: Inputs) -> str | None:
    if id in inputs.ids:
        return id
    if call := _CALL.fullmatch(name):
        return None if _is_function(call[1]) else id
    if "/" in name or inputs.meant_by(namespace, name):
        return inputs.longer_name(namespace, name) or id
    return None if _is_function(name) else id


def _is_function(name: str) -> bool:
    return bool(_BARE_FUNCTION.fullmatch(loosely(name)) or _FUNCTION.fullmatch(last_part(name)))


def read_consumers(facet: Facet, job_namespace: str) -> tuple[Facet, list[Dataset]]:
    """What reads the facet's dataset and sends no events is a DASHBOARD in the namespace of the job."""
    datasets = []
    for name, kind in facet.normal["consumers"] if facet.normal else ():
        body = _encode({"datasetType": "DASHBOARD", **({"subType": kind} if kind else {})})
        facets = Facets()
        facets["datasetType"] = replace(
            facet,
            id=facet_id("dataset", "datasetType", body),
            name="datasetType",
            body=body,
            normal={"type": "DASHBOARD", "temporary": False},
        )
        datasets.append(Dataset(name_id(job_namespace, name), job_namespace, name, facets, NO_FACETS))
    return _with(facet, feeds=sorted({each.id for each in datasets})), datasets


def naming(namespace: str, name: str) -> Facet:
    """One that only mentions a dataset, so that it gets a row though no event lists it."""
    return _with(_MENTION, names=[(name_id(namespace, name), namespace, name)])


def _with(facet: Facet, **parts: Json) -> Facet:
    """The id is that of `ingester.facets.content.content`."""
    return replace(facet, normal={"content": digest(_encode(parts)), **parts})
