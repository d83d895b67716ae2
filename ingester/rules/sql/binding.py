"""Joins the statements of a run to its inputs and outputs. It sees through tables made on the way."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Generic, TypeVar

from msgspec.structs import replace

from ingester.rules.basics import Id
from ingester.rules.sql import outline as o

T = TypeVar("T")
Part = TypeVar("Part", bound=o.Relation | o.Use | o.Ordinal | o.Item | o.Star | o.Source | o.Write)
Names = Mapping[Id, Collection[str]]  # of each node

_DEEPEST = 120  # relations within each other, which tracing follows by recursion
_QUOTES = str.maketrans("", "", '"`[]')


def plans(
    own: o.Outline | None, below: Sequence[o.Outline], inputs: Names, outputs: Names
) -> dict[Id, o.Plan]:
    """`own` is the run's SQL. `below` is that of the runs under it, in order, and wins: it is what ran."""
    found = _Script(inputs, outputs).plans([own], may_guess=True) if own else {}
    return found | _Script(inputs, outputs).plans(below, may_guess=False) if below else found


class _Tables(Generic[T]):
    """Finds a thing by a name that has more qualifiers than its own, or fewer."""

    def __init__(self, named: Iterable[tuple[o.Name, T]] = ()) -> None:
        self._by_last: dict[str, list[tuple[o.Name, T]]] = {}
        for name, thing in named:
            self.add(name, thing)

    def add(self, name: o.Name, thing: T) -> None:
        self._by_last.setdefault(name[-1], []).append((name, thing))

    def find(self, wanted: o.Name) -> T | None:
        """None if several fit as well."""
        fitting: dict[tuple[bool, int], list[T]] = {}
        for name, thing in self._by_last.get(wanted[-1], ()):
            common = min(len(name), len(wanted))
            if name[-common:] == wanted[-common:]:
                fitting.setdefault((name == wanted, common), []).append(thing)
        best = fitting[max(fitting)] if fitting else []
        return best[0] if best and best.count(best[0]) == len(best) else None


def _nodes(names: Names) -> _Tables[Id]:
    return _Tables((_parts(name), node) for node, own in names.items() for name in own)


def _parts(name: str) -> o.Name:
    name = name.lower().translate(_QUOTES)
    if name.startswith("table/"):  # as AWS Glue has it
        return tuple(name.split("/")[1:])
    return (name,) if "/" in name else tuple(name.split("."))


class _Script:
    def __init__(self, inputs: Names, outputs: Names) -> None:
        self._inputs, self._targets, self._outputs = _nodes(inputs), _nodes(outputs), outputs
        self._relations: list[o.Relation] = []
        self._writes: dict[o.Name | None, list[o.Write]] = {}
        self._declared: dict[o.Name, tuple[str, ...]] = {}
        self._made = _Tables[o.Name]()  # the tables that it creates, and so knows all the rows of

    def plans(self, outlines: Sequence[o.Outline], may_guess: bool) -> dict[Id, o.Plan]:
        for outline in outlines:
            self._run(outline)
        queries = self._writes.pop(None, [])
        written: dict[Id, list[o.Write]] = {}
        for name, writes in self._writes.items():
            if name and (node := self._targets.find(name)):
                written.setdefault(node, []).extend(writes)
        is_complete = all(each.is_complete for each in outlines)
        # A lone query with one output is how dbt sends a model.
        if may_guess and is_complete and not written and len(queries) == len(self._outputs) == 1:
            written = dict.fromkeys(self._outputs, queries)
        return {node: self._plan(writes, is_complete) for node, writes in written.items()}

    def _run(self, outline: o.Outline) -> None:
        places: list[int] = []
        for action in outline.actions:
            if isinstance(action, o.Declare):
                self._made.add(action.target, action.target)
                self._declared[action.target] = action.names
            elif isinstance(action, o.Rename):
                if (old := self._made.find(action.old)) in self._writes:
                    self._made.add(action.new, action.new)
                    self._writes[action.new] = self._writes.pop(old)
            else:
                for relation in outline.relations[len(places) : action.relation + 1]:
                    if isinstance(relation, o.Table):
                        places.append(self._table(relation))
                    else:
                        places.append(self._add(_moved(relation, places)))
                self._write(_moved(action, places))

    def _add(self, relation: o.Relation) -> int:
        self._relations.append(relation)
        return len(self._relations) - 1

    def _write(self, write: o.Write) -> None:
        name = write.target
        if name and write.creates:
            self._made.add(name, name)
            self._writes[name] = []
        elif name:
            name = self._made.find(name) or name
            if write.by_place and name in self._declared and not (write.fixed or write.dynamic):
                write = o.Write(name, self._add(o.Renamed(write.relation, self._declared[name])))
        self._writes.setdefault(name, []).append(write)

    def _table(self, table: o.Table) -> int:
        name, node = self._made.find(table.name), self._inputs.find(table.name)
        writes = self._writes.get(name, []) if name else []
        # A temporary table hides an input of the same last name. One that is qualified is that input.
        if node and not (writes and name and len(name) == 1):
            return self._add(o.Input(node))
        if not writes or any(each.by_place for each in writes):
            return self._add(o.Unknown(is_output=not writes and bool(self._targets.find(table.name))))
        branches = tuple(each.relation for each in writes)
        return branches[0] if len(branches) == 1 else self._add(o.Union(branches, by_name=True))

    def _plan(self, writes: list[o.Write], is_complete: bool) -> o.Plan:
        """It has only the relations that these writes need, and no name of a table."""
        needed, waiting = set(), [each.relation for each in writes]
        while waiting:
            if (place := waiting.pop()) not in needed:
                needed.add(place)
                waiting += _needs(self._relations[place])
        places: dict[int, int] = {}
        depths: dict[int, int] = {}
        relations: list[o.Relation] = []
        for place in sorted(needed):
            relation = self._relations[place]
            depths[place] = 1 + max(map(depths.__getitem__, _needs(relation)), default=0)
            places[place] = len(relations)
            relations.append(_moved(relation, places))
        if max(depths.values()) > _DEEPEST:
            return o.Plan((), (), False)
        nameless = (replace(_moved(each, places), target=each.target and ()) for each in writes)
        return o.Plan(tuple(relations), tuple(nameless), is_complete)


class _Noted(list[int]):
    def __getitem__(self, place: int) -> int:  # type: ignore[override]
        self.append(place)
        return place


def _needs(relation: o.Relation) -> list[int]:
    _moved(relation, noted := _Noted())
    return noted


def _moved(part: Part, places: Sequence[int] | Mapping[int, int]) -> Part:
    """With each relation that it refers to at its new place."""

    def each(parts: tuple[Part, ...]) -> tuple[Part, ...]:
        return tuple([one if type(one) is o.Column else _moved(one, places) for one in parts])

    changes: dict[str, object] = {}
    for name in part.__struct_fields__:
        if name == "relation":
            changes[name] = places[getattr(part, name)]
        elif name == "branches":
            changes[name] = tuple(places[branch] for branch in getattr(part, name))
        elif name in ("sources", "items", "conditions", "uses", "replaced"):
            changes[name] = each(getattr(part, name))
    return replace(part, **changes) if changes else part
