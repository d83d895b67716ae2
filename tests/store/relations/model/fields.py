"""The fields of datasets, the schemas that they have had, and the changes between those."""

import hashlib
import json
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from itertools import product
from uuid import UUID

from tests.store.relations.model.edges import graph_of
from tests.store.relations.model.graph import outputs, rank
from tests.store.relations.model.history import grouped, is_deletion, latest_by_name, named, relation, usable
from tests.store.relations.model.names import fold
from tests.store.relations.model.outcomes import judged
from tests.store.relations.model.readings import column, integration

SYNONYMS = {"int4": "int"}  # among the types of the generated events


def _hash(text):
    return hashlib.sha256(text.encode()).hexdigest()[:32]


@dataclass
class Sent:
    """A schema, and the run or other event that wrote it; no `by` if it was only read."""

    name: tuple
    fields: tuple  # of (field, type, description)
    at: datetime
    by: UUID | None = None
    job: tuple | None = None

    @property
    def has_types(self):
        return any(type for _, type, _ in self.fields)

    @property
    def content(self):
        """Hashes break ties."""
        return _hash(json.dumps({"fields": self.fields}, separators=(",", ":"), ensure_ascii=False))

    @property
    def id(self):
        return _hash(_hash("\0".join(self.name)) + "0" * 32 + self.content)

    @property
    def order(self):
        return self.at, self.by or UUID(int=0), self.content


def _sent(use, by=None):
    fields = _flat(usable(use.facets, "schema"))
    return Sent(
        use.name,
        tuple((column(use.name[0], path), *rest) for path, *rest in fields),
        use.time,
        by,
        use.event.job,
    )


def _flat(holder, prefix=""):
    rows = ()
    for field in holder.get("fields", []):
        path = prefix + field["name"]
        rows += ((path, field.get("type"), field.get("description")), *_flat(field, f"{path}."))
    return rows


def _all_sent(history):
    for use in history.uses:
        if use.side == "input":
            is_alone = all(each.side != "output" for each in use.event.uses)
            is_peek = [each[:2] for each in _sent(use).fields] == [("value", "string")]
            if not (is_peek and is_alone and integration(use.event) == "SPARK"):
                yield _sent(use)
        elif not use.event.run:
            yield _sent(use, use.event.id)
    found = list(outputs(history))
    for run, name, uses, is_bare, is_write in found:
        carried = [(_sent(use, run), rank(use)) for use in uses]
        last, _ = max(carried, key=lambda e: (bool(e[0].fields), e[0].has_types, e[0].at, e[1], e[0].id))
        if is_write:
            yield last
        if is_bare and uses[0].time == min(each[2][0].time for each in found if each[1] == name and each[3]):
            yield Sent(name, last.fields, last.at)


class Schemas:
    """Those of one dataset."""

    def __init__(self, history, node, sent):
        self.history, self.sent = history, sorted(sent, key=lambda each: each.order)
        self.key = fold if history.ignores_case(node) else str
        written = [each for each in self.sent if each.by]
        self.typed_writes = [each for each in written if each.has_types]
        early = {e.fields for e in written if not self.typed_writes or e.at < self.typed_writes[0].at}
        counted = [each for each in written if each.has_types or each.fields in early]
        counted += [] if self.typed_writes else self.widening_reads(True)
        same = grouped(counted or self.widening_reads(False), lambda each: each.fields).values()
        # All the sightings of each schema, the current one first.
        self.accepted = sorted(
            same, key=lambda s: (s[0].has_types, s[-1 if s[0].by else 0].order), reverse=True
        )
        names = [name for name in history.names.members(node) if name in history.datasets]
        self.is_deleted = _is_deleted(history, names)

    def widening_reads(self, has_types):
        reads = [each for each in self.sent if not each.by and each.has_types == has_types]
        same = grouped(reads, lambda each: each.fields).values()
        found, earlier = [], []
        for group in sorted(same, key=lambda s: (s[0].at, -len(s[0].fields), s[0].content)):
            names = {self.key(field) for field, _, _ in group[0].fields}
            found += [] if any(names <= each for each in earlier) else group
            earlier.append(names)
        return found

    def fields(self):
        base = self.accepted[0][-1]
        fields = list(base.fields)
        for other in (same[0] for same in self.accepted[1:]):
            if not other.has_types and not self.typed_writes:
                known = {self.key(field) for field, _, _ in fields}
                fields += [each for each in other.fields if self.key(each[0]) not in known]
        untyped = [each for each in self.sent if not each.has_types]
        notes = {
            self.key(field): description
            for each in (sorted([*untyped, base], key=lambda each: each.at) if untyped else [])
            for field, _, description in each.fields
            if description
        }
        return [(field, type, notes.get(self.key(field), own)) for field, type, own in fields]

    def changes(self):
        reads = [same[0] for same in reversed(self.accepted) if same[0].has_types]
        met = []
        for each in self.typed_writes or reads:
            if each.fields not in met:
                earlier = met if self.typed_writes else met[:1]
                found = next(filter(None, (self.differences(old, each.fields) for old in earlier)), [])
                yield from (change | self.dated(each) for change in found)
                met = [each.fields, *([] if found else met)]

    def differences(self, old, new):
        old, new = ({self.key(each[0]): each for each in reversed(side)} for side in (old, new))
        found = []
        for key in old | new:
            was, now = (side[key][1] if key in side else None for side in (old, new))
            change = "added" if key not in old else "removed" if key not in new else "retyped"
            if change != "retyped" or (was and now and SYNONYMS.get(was, was) != SYNONYMS.get(now, now)):
                found.append(
                    {"field": (old | new)[key][0], "change": change, "old_type": was, "new_type": now}
                )
        return found

    def dated(self, write):
        history, at = self.history, write.at
        run = write.by if write.by in history.runs else None
        if run and (own := judged(history, run, write.job)).status != "completed":
            first = min(use.time for use in history.datasets[write.name] if _sent(use).fields == write.fields)
            at = max(first, own.first_seen)
        return {"changed_at": at, "run_id": run}


@cache
def _by_node(history):
    sent = grouped([each for each in _all_sent(history) if each.fields], lambda e: history.canonical(e.name))

    def written(node):
        return [(e.at, e.by, (e.content, e.fields)) for e in sent.get(node, ()) if e.by and e.has_types]

    graph = graph_of(history)
    carried = {
        (node, unit.id): Sent(node, found[1][1], unit.at, unit.id, unit.job)
        for node in graph.into
        for unit, old in graph.renames(node)
        if not any(unit.first_seen <= at <= unit.at for at, _, _ in written(node))
        if (found := graph.carried((unit, old), written))
    }
    for (node, _), each in carried.items():
        sent.setdefault(node, []).append(each)
    return {node: Schemas(history, node, own) for node, own in sent.items()}


def typed_fields(history, node):
    """None unless its schema has types."""
    schemas = _by_node(history).get(node)
    if schemas and not schemas.is_deleted and (current := schemas.accepted[0][0]).has_types:
        return [field for field, _, _ in current.fields]
    return None


def _fields(history, node):
    schemas = _by_node(history).get(node)
    names = [name for name in history.names.members(node) if name in history.datasets]
    if _is_deleted(history, names):
        return []
    fields = schemas.fields() if schemas else []
    if typed_fields(history, node):
        return fields
    key = fold if history.ignores_case(node) else str
    written = {key(name): name for name in sorted(graph_of(history).written_fields(node))}
    known = {key(field) for field, _, _ in fields}
    return fields + [(written[each], None, None) for each in sorted(written.keys() - known)]


def _is_deleted(history, names):
    last = [latest_by_name(history.datasets[name], "facets").get("schema") for name in names]
    newest = grouped(filter(None, last), lambda use: use.event.order)
    return bool(newest) and all(is_deletion(use.facets["schema"]) for use in newest[max(newest)])


def _names(history, node):
    return {*history.names.members(node), *({node} - set(history.names.nodes))}


def _described(field):
    return dict(zip(("field", "type", "description"), field, strict=True))


@relation
def dataset_fields(history):
    for node in {*_by_node(history), *graph_of(history).into}:
        for position, field in enumerate(_fields(history, node), 1):
            yield from (
                named(name) | _described(field) | {"position": position} for name in _names(history, node)
            )


@relation
def schema_history(history):
    for node, schemas in _by_node(history).items():
        for name, same in product(_names(history, node), schemas.accepted):
            yield named(name) | {
                "first_seen": same[0].at,
                "last_seen": same[-1].at,
                "is_current": same is schemas.accepted[0] and not schemas.is_deleted,
                "fields": [_described(field) for field in same[0].fields],
            }


@relation
def schema_changes(history):
    return [
        named(node) | change for node, schemas in _by_node(history).items() for change in schemas.changes()
    ]
