"""Follows the columns of a plan back to its inputs. What is in doubt gives no edge, and is reported."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from ingester.rules.basics import Id
from ingester.rules.sql import outline as o
from ingester.rules.sql.outline import Step, Way

_MOST_STEPS = 1_000_000  # about a second


class Schema(NamedTuple):
    fields: tuple[str, ...] = ()  # without the members of structs
    is_complete: bool = False  # it lists them all, in order


class Origin(NamedTuple):
    node: Id
    field: str
    way: Way = Way()


Origins = frozenset[Origin]


class Traced(NamedTuple):
    edges: set[tuple[str | None, Origin]]  # into a field, or into the whole dataset
    fields: list[str]  # that it writes, with or without an edge
    unused: set[tuple[Id, str]]  # columns that it names, and that give no edge
    doubted: set[Id]  # inputs of which it may read more
    is_complete: bool


def trace(plan: o.Plan, sources: Mapping[Id, Schema], target: Schema) -> Traced:
    try:
        return _Tracer(plan, sources).trace(target)
    except OverflowError:
        return Traced(set(), [], set(), set(sources), False)


class _Column(NamedTuple):
    name: str | None
    origins: Origins
    is_spelled: bool = True  # the statement names it, and not only a schema


@dataclass
class _Rows:
    """What a relation gives."""

    columns: list[_Column] = field(default_factory=list)
    nodes: frozenset[Id] = frozenset()  # that it reads
    conditions: Origins = frozenset()
    is_complete: bool = True  # it has no other column
    is_ordered: bool = True
    other: Callable[[str], Origins | None] | None = None  # of a column that is not listed

    @cached_property
    def _by_name(self) -> dict[str, list[_Column]]:
        found: dict[str, list[_Column]] = {}
        for each in self.columns:
            found.setdefault((each.name or "").lower(), []).append(each)
        return found

    def has(self, name: str) -> bool:
        return name.lower() in self._by_name

    def get(self, name: str) -> Origins | None:
        """A schema may have lost a column since the statement ran, so even a whole one may give others."""
        if not (found := self._by_name.get(name.lower())):
            return self.other(name) if self.other else None
        found = [each for each in found if each.name == name] or found
        return found[0].origins if len(found) == 1 else None


@dataclass
class _Scope:
    outer: "_Scope | None"
    sources: list[_Rows] = field(default_factory=list)
    shown: list[_Rows] = field(default_factory=list)  # those that a star and a bare name see
    merged: dict[str, _Column] = field(default_factory=dict)  # by USING
    items: dict[int, Origins] = field(default_factory=dict)
    conditions: set[Origin] = field(default_factory=set)
    nodes: set[Id] = field(default_factory=set)
    is_at_items: bool = False

    def may_have(self, name: str) -> bool:
        own = any(each.has(name) or not each.is_complete for each in self.shown)
        return own or bool(self.outer and self.outer.may_have(name))


class _Tracer:
    def __init__(self, plan: o.Plan, schemas: Mapping[Id, Schema]) -> None:
        self._plan, self._schemas = plan, schemas
        self._known: dict[int, _Rows] = {}
        self._named: set[Origin] = set()
        self._doubted: set[Id] = set()
        self._is_complete = plan.is_complete
        self._steps = 0

    def trace(self, target: Schema) -> Traced:
        spelled = {each.lower(): each for each in target.fields} | {each: each for each in target.fields}
        edges: set[tuple[str | None, Origin]] = set()
        fields: dict[str, None] = {}
        for write in self._plan.writes:
            rows = self._rows(write.relation, None)
            edges.update((None, each) for each in rows.conditions)
            for name, origins, is_spelled in self._written(write, rows, target):
                known = name and (spelled.get(name) or spelled.get(name.lower()))
                # A star may have grown since, and a lone query may not be all that made the dataset.
                if name and (known or not target.is_complete or (is_spelled and write.target is not None)):
                    fields[known or name] = None
                    edges.update((known or name, each) for each in origins)
        read = {node for rows in self._known.values() for node in rows.nodes}
        doubted = self._doubted | (
            self._schemas.keys() - read if self._plan.is_complete else set(self._schemas)
        )
        unused = {each[:2] for each in self._named} - {each[:2] for _, each in edges}
        return Traced(edges, list(fields), unused, doubted, self._is_complete)

    def _written(self, write: o.Write, rows: _Rows, target: Schema) -> list[_Column]:
        if write.by_place:
            partitions = {each.lower() for each in (*write.fixed, *write.dynamic)}
            names = [*(each for each in target.fields if each.lower() not in partitions), *write.dynamic]
            if not (
                target.is_complete
                and rows.is_complete
                and rows.is_ordered
                and len(names) == len(rows.columns)
            ):
                self._doubt(rows.nodes)
                return []
            return [_Column(name, each.origins) for name, each in zip(names, rows.columns, strict=True)]
        is_named = all(each.name for each in rows.columns)
        if not (target.is_complete and write.creates and is_named):
            if not (rows.is_complete and is_named):
                self._doubt(rows.nodes)
            return rows.columns
        # It wrote every field, so a star has given the rest.
        rest = [
            (name, None if rows.is_complete else rows.get(name))
            for name in target.fields
            if not rows.has(name)
        ]
        has_star = not (rows.is_complete and all(each.is_spelled for each in rows.columns))
        if has_star and any(origins is None for _, origins in rest):
            self._doubt(rows.nodes)
        return rows.columns + [_Column(name, origins) for name, origins in rest if origins]

    def _doubt(self, nodes: Iterable[Id]) -> Origins:
        self._doubted.update(nodes)
        self._is_complete = False
        return frozenset()

    def _spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > _MOST_STEPS:
            raise OverflowError

    def _along(self, way: Way, origins: Iterable[Origin]) -> Origins:
        found = frozenset(Origin(node, name, way.after(inner)) for node, name, inner in origins)
        self._spend(1 + len(found))
        return found

    def _rows(self, place: int, outer: _Scope | None) -> _Rows:
        if place not in self._known:
            rows = self._known[place] = self._work_out(self._plan.relations[place], outer)
            self._spend(len(rows.columns) + len(rows.conditions))
        return self._known[place]

    def _work_out(self, relation: o.Relation, outer: _Scope | None) -> _Rows:
        match relation:
            case o.Input(node):
                schema = self._schemas[node]
                return _Rows(
                    [_Column(name, frozenset([Origin(node, name)]), False) for name in schema.fields],
                    frozenset([node]),
                    is_complete=schema.is_complete,
                    is_ordered=schema.is_complete,
                    other=lambda name: frozenset([Origin(node, name)]),
                )
            case o.Select():
                return self._select(relation, _Scope(outer))
            case o.Union():
                return self._union(relation, [self._rows(each, outer) for each in relation.branches])
            case o.Renamed(inner, names):
                rows = self._rows(inner, outer)
                if rows.is_complete and rows.is_ordered and len(names) <= len(rows.columns):
                    renamed = [
                        _Column(name, each.origins) for name, each in zip(names, rows.columns, strict=False)
                    ]
                    return _Rows(renamed + rows.columns[len(names) :], rows.nodes, rows.conditions)
                return _Rows(
                    [_Column(name, self._doubt(rows.nodes)) for name in names], rows.nodes, rows.conditions
                )
            case o.Expanded(uses, names) if outer:
                origins = self._uses(uses, outer)
                columns = [_Column(name, origins) for name in names]
                return _Rows(columns, is_complete=bool(names), other=None if names else lambda _: origins)
            case o.Unknown(is_output=True):
                return _Rows(is_complete=False, is_ordered=False, other=lambda _: frozenset())
        self._doubt(())
        return _Rows(is_complete=False, is_ordered=False)

    def _union(self, union: o.Union, branches: list[_Rows]) -> _Rows:
        first = branches[0]
        nodes = frozenset().union(*(each.nodes for each in branches))
        conditions = {origin for each in branches for origin in each.conditions}
        names = [each.name for each in first.columns]
        origins = [set(each.origins) for each in first.columns]
        places = {(name or "").lower(): place for place, name in enumerate(names)}
        for rows in branches[1:]:
            is_aligned = all(each.is_complete and each.is_ordered for each in (first, rows))
            if not rows.is_complete or not (
                union.by_name or (is_aligned and len(rows.columns) == len(names))
            ):
                self._doubt(rows.nodes)
                if not union.by_name:
                    continue
            for place, (name, own, _) in enumerate(rows.columns):
                self._spend(len(own))
                if union.subtracts:
                    conditions |= self._along(Way(Step.FILTER), own)
                    continue
                if union.by_name and (place := places.setdefault((name or "").lower(), len(names))) == len(
                    names
                ):
                    names.append(name)
                    origins.append(set())
                origins[place] |= own
        spelled = {each.name for rows in branches for each in rows.columns if each.is_spelled}
        columns = [
            _Column(name, frozenset(own), name in spelled) for name, own in zip(names, origins, strict=True)
        ]
        is_complete = all(each.is_complete for each in (branches if union.by_name else [first]))
        other = None if union.by_name else first.other
        return _Rows(columns, nodes, frozenset(conditions), is_complete, first.is_ordered, other)

    def _select(self, select: o.Select, scope: _Scope) -> _Rows:
        for source in select.sources:
            self._join(
                scope, source, self._rows(source.relation, scope if source.is_lateral else scope.outer)
            )
        result = _Rows()
        starred: list[tuple[_Rows, o.Star]] = []
        scope.is_at_items = True
        for place, item in enumerate(select.items):
            if isinstance(item, o.Item):
                scope.items[place] = self._uses(item.uses, scope)
                result.columns.append(_Column(item.name, scope.items[place]))
            else:
                starred += [(rows, item) for rows in self._star(item, scope, result)]
        scope.is_at_items = False
        holders = [each for each in starred if not each[0].is_complete] or starred
        if len(holders) == 1 and (other := holders[0][0].other):
            gone = {name.lower() for name in (*holders[0][1].without, *dict(holders[0][1].renamed))}
            result.other = lambda name: None if name.lower() in gone else other(name)
        for condition in select.conditions:
            if isinstance(condition, o.Ordinal):
                scope.conditions |= self._along(condition.way, self._keys(condition, result, scope))
            else:
                scope.conditions |= self._uses([condition], scope)
        result.nodes, result.conditions = frozenset(scope.nodes), frozenset(scope.conditions)
        return result

    def _keys(self, ordinal: o.Ordinal, rows: _Rows, scope: _Scope) -> Iterable[Origin]:
        if ordinal.place is None:
            plain = [
                each for each in rows.columns if all(n.way.step != Step.AGGREGATION for n in each.origins)
            ]
            return [origin for each in plain for origin in each.origins]
        if rows.is_complete and rows.is_ordered and 0 < ordinal.place <= len(rows.columns):
            return rows.columns[ordinal.place - 1].origins
        return self._doubt(scope.nodes)

    def _join(self, scope: _Scope, source: o.Source, rows: _Rows) -> None:
        scope.nodes |= rows.nodes
        scope.conditions |= rows.conditions
        using = source.using
        if using is None:
            names = [each.name for each in rows.columns if each.name]
            using = tuple(name for name in names if any(each.has(name) for each in scope.shown))
            if not all(each.is_complete for each in (*scope.shown, rows)):
                self._doubt(scope.nodes)
        for name in using:
            left, right = self._bare(o.Column((name,), Way()), scope), self._from(rows, name)
            scope.conditions |= self._along(Way(Step.JOIN), left | right)
            value = {"RIGHT": right, "FULL": left | right}.get(source.side, left)
            scope.merged[name.lower()] = _Column(name, value)
        scope.sources.append(rows)
        if not source.only_filters:
            scope.shown.append(rows)

    def _star(self, star: o.Star, scope: _Scope, result: _Rows) -> list[_Rows]:
        """Adds its columns to the result, and returns the sources that it stands for."""
        if star.source is None:
            sources, merged = scope.shown, scope.merged
        elif star.source >= 0:
            sources, merged = [scope.sources[star.source]], {}
        else:
            self._doubt(scope.nodes)
            sources, merged = [_Rows(is_complete=False, is_ordered=False)], {}
        columns = [
            each for rows in sources for each in rows.columns if (each.name or "").lower() not in merged
        ]
        columns = [*merged.values(), *columns]
        listed = {(each.name or "").lower() for each in columns}
        without = {name.lower() for name in star.without}
        replaced = {
            (each.name or "").lower(): _Column(each.name, self._uses(each.uses, scope))
            for each in star.replaced
        }
        renamed = {old.lower(): new for old, new in star.renamed}
        # The statement shows that these exist, though no schema lists them.
        columns += [each for key, each in replaced.items() if key not in listed]
        for name in (*star.without, *dict(star.renamed)):
            origins = self._bare(
                o.Column((name,), Way()), _Scope(None, shown=sources, merged=merged, nodes=scope.nodes)
            )
            self._named |= origins
            columns += [_Column(name, origins)] * (
                name.lower() not in listed and name.lower() not in replaced
            )
        for each in columns:
            if (key := (each.name or "").lower()) not in without:
                each = replaced.get(key, each)
                result.columns.append(_Column(renamed[key], each.origins) if key in renamed else each)
        result.is_complete &= all(each.is_complete for each in sources)
        result.is_ordered &= all(each.is_ordered for each in sources) and not merged
        return sources

    def _uses(self, uses: Sequence[o.Use], scope: _Scope) -> Origins:
        found: set[Origin] = set()
        for use in uses:
            if isinstance(use, o.Column):
                origins = self._column(use, scope)
                self._named |= origins
            else:
                rows = self._rows(use.relation, scope)
                scope.nodes |= rows.nodes
                if use.has_value and not rows.is_complete:
                    self._doubt(rows.nodes)
                values = (each.origins for each in rows.columns if use.has_value)
                origins = rows.conditions.union(*values)
            found |= self._along(use.way, origins)
        return frozenset(found)

    def _column(self, column: o.Column, scope: _Scope) -> Origins:
        if column.source:
            for _ in range(column.source[0]):
                scope = scope.outer or scope
        if not column.path:
            return self._doubt(scope.nodes)
        if column.source:
            origins = self._from(scope.sources[column.source[1]], column.path[0])
        else:
            origins = self._bare(column, scope)
        members = "".join(f".{each}" for each in column.path[1:])
        return (
            frozenset(
                each._replace(field=each.field + members) if each.way == Way() else each for each in origins
            )
            if members
            else origins
        )

    def _from(self, rows: _Rows, name: str) -> Origins:
        origins = rows.get(name)
        return self._doubt(rows.nodes) if origins is None else origins

    def _bare(self, column: o.Column, scope: _Scope) -> Origins:
        """The statement ran, so a name that one source is known to have is in no other."""
        name = column.path[0]
        self._spend(len(scope.shown))
        if merged := scope.merged.get(name.lower()):
            return merged.origins
        if holders := [each for each in scope.shown if each.has(name)]:
            return self._from(holders[0], name) if len(holders) == 1 else self._doubt(scope.nodes)
        if column.item is not None and column.item in scope.items:
            return scope.items[column.item]
        holders = [each for each in scope.shown if not each.is_complete]
        if scope.outer and not holders:
            return self._bare(o.Column(column.path, column.way, may_be_row=column.may_be_row), scope.outer)
        holders = holders or scope.shown
        # A subquery selects from its own table, but compares with the outer query's.
        may_be_outer = not scope.is_at_items and scope.outer and scope.outer.may_have(name)
        if len(holders) != 1 or column.may_be_row or len(column.path) > 1 or may_be_outer:
            return self._doubt(scope.nodes | (scope.outer.nodes if scope.outer else set()))
        return self._from(holders[0], name)
