"""Which columns a RENAME carries over."""

from collections.abc import Collection, Mapping

from ingester.rules.basics import Id

Fields = Mapping[Id, Collection[str]]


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
