"""Which of the schemas that were sent for a dataset count, what its fields are, and how they changed."""

import string
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ingester.rules.basics import NEVER, NIL, Id, Time
from ingester.rules.types import is_retyped

_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


class Field(NamedTuple):
    field: str
    type: str | None
    description: str | None


Contents = Mapping[Id, Sequence[Field]]


class Store(NamedTuple):
    """Where a dataset lies."""

    scheme: str = ""
    ignores_case: bool = False

    def key(self, field: str) -> str:
        return field.translate(_LOWER) if self.ignores_case else field


class Sent(NamedTuple):
    """When one schema was written to a dataset, or else read from it."""

    content_id: Id
    has_types: bool
    is_written: bool
    first_at: Time
    last_at: Time
    last_by: Id | None


class SchemaWrite(NamedTuple):
    at: Time
    by_id: Id
    content_id: Id
    changed_at: Time  # a run that is still open moves `at` on with every event, so it is dated by first sight
    run_id: Id | None


class Change(NamedTuple):
    field: str
    change: str
    old_type: str | None
    new_type: str | None


def with_written(found: Sequence[Field], written: Iterable[str], store: Store) -> list[Field]:
    """For a dataset with no typed schema. Takes the fields that current column lineage writes."""
    added = {store.key(each): each for each in sorted(written)}
    known = {store.key(each.field) for each in found}
    return [*found, *(Field(name, None, None) for key, name in sorted(added.items()) if key not in known)]


def is_plain(sent: Sequence[Sent]) -> bool:
    """Whether the fields are those of one schema, which can be told without reading any."""
    return len({each.content_id for each in sent}) == 1 or (
        all(each.has_types for each in sent) and any(each.is_written for each in sent)
    )


def accepted(sent: Sequence[Sent], contents: Contents, store: Store) -> list[Sent]:
    """The current one first. Once a schema with types is written, only such schemas count."""
    written = [each for each in sent if each.is_written]
    typed_since = min((each.first_at for each in written if each.has_types), default=NEVER)
    counted = [each for each in written if each.has_types or each.first_at < typed_since]
    if typed_since == NEVER:
        counted += _widening_reads(sent, contents, store, has_types=True)
    return sorted(
        counted or _widening_reads(sent, contents, store, has_types=False),
        key=lambda s: (
            s.has_types,
            s.last_at if s.is_written else s.first_at,
            s.last_by or NIL,
            s.content_id,
        ),
        reverse=True,
    )


def fields(sent: Sequence[Sent], counted: Sequence[Sent], contents: Contents, store: Store) -> list[Field]:
    """The current schema, plus what untyped ones add: descriptions, and columns until a writer lists all."""
    base, untyped = counted[0], [each for each in sent if not each.has_types]
    found = list(contents[base.content_id])
    if not untyped:
        return found
    for other in counted[1:]:
        if not other.has_types and not (base.has_types and base.is_written):
            known = {store.key(each.field) for each in found}
            found += [each for each in contents[other.content_id] if store.key(each.field) not in known]
    notes: dict[str, str] = {}
    for _, description, field in sorted(
        (-schema.last_at, each.description, each.field)
        for schema in [*untyped, base]
        for each in contents[schema.content_id]
        if each.description
    ):
        notes.setdefault(store.key(field), description)
    return [each._replace(description=notes.get(store.key(each.field), each.description)) for each in found]


def turns(
    writes: Iterable[SchemaWrite], met: Sequence[Id], contents: Contents, store: Store
) -> Iterator[tuple[SchemaWrite, list[Change]]]:
    """Each write of a schema not met since the last change, with what it changed. `met` is the latest first.

    It is compared with all of those, since `string` agrees both with `varchar(10)` and with `varchar(20)`.
    """
    for write in sorted(writes, key=lambda each: each[:3]):
        if write.content_id not in met:
            new = contents[write.content_id]
            changes = next(filter(None, (differences(contents[old], new, store) for old in met)), [])
            yield write, changes
            met = [write.content_id, *(() if changes else met)]


def differences(old: Sequence[Field], new: Sequence[Field], store: Store) -> list[Change]:
    was, now = ({store.key(each.field): each for each in reversed(side)} for side in (old, new))
    changes = [Change(was[key].field, "removed", was[key].type, None) for key in was if key not in now]
    for key, each in now.items():
        if key not in was:
            changes.append(Change(each.field, "added", None, each.type))
        elif is_retyped(was[key].type, each.type, store.scheme):
            changes.append(Change(each.field, "retyped", was[key].type, each.type))
    return changes


def _widening_reads(sent: Sequence[Sent], contents: Contents, store: Store, *, has_types: bool) -> list[Sent]:
    """Readers send projections, so one whose columns an earlier reader had too says nothing."""
    reads = [each for each in sent if each.has_types == has_types and not each.is_written]
    if len(reads) < 2:
        return reads
    found: dict[Sent, set[str]] = {}
    for read in sorted(reads, key=lambda s: (s.first_at, -len(contents[s.content_id]), s.content_id)):
        names = {store.key(each.field) for each in contents[read.content_id]}
        if not any(names <= earlier for earlier in found.values()):
            found[read] = names
    return list(found)
