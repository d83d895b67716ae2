"""What a RENAME carries over: column edges, the schema and the row count."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from ingester.rules.basics import Id, Time

Fields = Mapping[Id, Collection[str]]
Moment = tuple[Id, Time]  # a node as of a time


class Rename(NamedTuple):
    ended_at: Time
    began_at: Time
    run_id: Id
    old_node: Id

    @property
    def source(self) -> Moment:
        return self.old_node, self.ended_at


class Given(NamedTuple):
    """A row count or a schema."""

    at: Time
    by_id: Id
    value: Any


class Carried(NamedTuple):
    node_id: Id
    run_id: Id
    began_at: Time
    ended_at: Time
    row_count: int | None
    rests_on: list[Id]


class CarriedSchema(NamedTuple):
    node_id: Id
    at: Time
    run_id: Id
    content_id: Id
    rests_on: list[Id]


def is_superseded(given: Given | None, rename: Rename) -> bool:
    """Whether what a name had gave way to what a RENAME to it brought."""
    return given is None or given.at < rename.began_at


def carried(
    rename: Rename, renames: Mapping[Moment, Rename], known: Mapping[Moment, Given]
) -> tuple[Any, list[Id]]:
    """What the old name had then, maybe from an earlier name in turn, and the runs that this rests on."""
    moment, passed, rests_on = rename.source, set(), {rename.run_id}
    while (
        (earlier := renames.get(moment))
        and is_superseded(known.get(moment), earlier)
        and moment not in passed
    ):
        passed.add(moment)
        rests_on.add(earlier.run_id)
        moment = earlier.source
    given = known.get(moment)
    return (given.value, sorted({*rests_on, given.by_id})) if given else (None, sorted(rests_on))


def carried_fields(
    old: Id, new: Id, fields: Fields, written: Fields, earlier_names: Mapping[Id, Collection[Id]]
) -> set[str]:
    """The old name's fields, else those written into it, else its earlier names', else the new name's."""
    level, visited = {old}, set()
    while level:
        for known in (fields, written):
            if found := {field for node in level for field in known.get(node, ())}:
                return found
        visited |= level
        level = {earlier for node in level for earlier in earlier_names.get(node, ())} - visited
    return set(fields.get(new, ()))
