"""Outlines the queries in sqlglot's tree of a statement."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from sqlglot import exp

from ingester.rules.sql import outline as o
from ingester.rules.sql.outline import Step, Way

# An item cannot use the alias of an earlier one in these.
_NO_LATERAL_ALIASES = frozenset(
    ("postgres", "bigquery", "trino", "athena", "mysql", "tsql", "oracle", "hive")
)
_MASKS = (
    *(exp.Count, exp.CountIf, exp.ApproxDistinct, exp.MD5, exp.MD5Digest, exp.SHA, exp.SHA1Digest, exp.SHA2),
    *(exp.SHA2Digest, exp.FarmFingerprint, exp.CityHash64, exp.StandardHash),
)
_HASHES = frozenset(("crc32", "digest", "hash", "hashbytes", "hmac", "sha256", "sha512", "xxhash64"))
_NO_COLUMNS = frozenset(
    ("sysdate", "systimestamp", "rownum", "rowid", "current_user", "current_role", "default")
)
_TAKE_ROWS = exp.Anonymous, exp.ArrayAgg, exp.Cast, exp.Count, exp.JSONArrayAgg, exp.JSONFormat
_CLAUSES = {
    **dict.fromkeys(("where", "prewhere", "having", "qualify", "connect"), Step.FILTER),
    **dict.fromkeys(("group", "distinct"), Step.GROUP_BY),
    **dict.fromkeys(("order", "sort", "cluster", "distribute"), Step.SORT),
    "windows": Step.WINDOW,
}
_TRANSFORMS = Way(Step.TRANSFORMATION)


@dataclass
class Scope:
    ctes: Mapping[str, int] = field(default_factory=dict)
    outer: "Scope | None" = None
    aliases: list[str] = field(default_factory=list)  # of its sources
    sources: list[o.Source] = field(default_factory=list)
    conditions: list[o.Use | o.Ordinal] = field(default_factory=list)
    items: dict[str, int] = field(default_factory=dict)  # the aliases that may be used here

    def find(self, alias: str) -> list[tuple[int, int]]:
        """The nearest sources with this alias."""
        if own := [(0, place) for place, each in enumerate(self.aliases) if each == alias.lower()]:
            return own
        return [(levels + 1, place) for levels, place in self.outer.find(alias)] if self.outer else []


def name_of(table: exp.Table) -> o.Name:
    """A path is one part, whatever dots it has."""
    parts = [each.name.lower() for each in table.parts]
    return (parts[-1],) if parts and "/" in parts[-1] else tuple(".".join(parts).split("."))


class Queries:
    """Each method that returns a number has added a relation, and that is its place."""

    def __init__(self, dialect: str) -> None:
        self.relations: list[o.Relation] = []
        self._dialect = dialect

    def add(self, relation: o.Relation) -> int:
        self.relations.append(relation)
        return len(self.relations) - 1

    def renamed(self, relation: int, names: Sequence[str]) -> int:
        return self.add(o.Renamed(relation, tuple(names))) if names else relation

    def ctes(self, node: exp.Expr, known: Mapping[str, int]) -> Mapping[str, int]:
        found = dict(known)
        clause = node.args.get("with_")
        for cte in clause.expressions if clause else ():
            # Some stores recurse without the keyword, where the name could also be a table's.
            if clause and (clause.recursive or self._dialect in ("tsql", "oracle")):
                found[cte.alias.lower()] = self.add(o.Unknown())
            found[cte.alias.lower()] = self.renamed(self.query(cte.this, found), cte.alias_column_names)
        return found

    def query(self, node: exp.Expr, ctes: Mapping[str, int], outer: Scope | None = None) -> int:
        ctes = self.ctes(node, ctes)
        if isinstance(node, exp.Subquery) and not node.args.get("pivots"):
            return self.query(node.this, ctes, outer)
        if isinstance(node, exp.SetOperation):
            return self._union(node, ctes, outer)
        if isinstance(node, exp.Select):
            return self._select(node, Scope(ctes, outer))
        if isinstance(node, exp.Values):
            scope = Scope(ctes, outer)
            rows = dict.fromkeys(
                o.Select((), tuple(o.Item(None, self.uses(each, scope)) for each in row.expressions or [row]))
                for row in node.expressions
            )
            return self.add(o.Union(tuple(map(self.add, rows))))
        return self.add(o.Unknown())

    def finish(self, scope: Scope, items: Iterable[o.Item | o.Star]) -> int:
        return self.add(o.Select(tuple(scope.sources), tuple(items), tuple(dict.fromkeys(scope.conditions))))

    def join(self, scope: Scope, node: exp.Expr, how: exp.Join | None = None) -> None:
        """Adds a source to a scope, with all that is joined to it."""
        if isinstance(node, exp.Subquery) and isinstance(node.this, exp.Table) and not node.alias:
            self.join(scope, node.this, how)
        else:
            relation, is_lateral = self._source(node, scope)
            side, kind, using = (how.side, how.kind, how.args.get("using") or ()) if how else ("", "", ())
            names = None if how and how.method == "NATURAL" else tuple(each.name for each in using)
            scope.sources.append(o.Source(relation, side, names, kind in ("SEMI", "ANTI"), is_lateral))
            scope.aliases.append((node.alias or (node.name if isinstance(node, exp.Table) else "")).lower())
        self._join_more(scope, node)
        for clause in ("on", "match_condition") if how else ():
            self.restrict(scope, how and how.args.get(clause), Step.JOIN)

    def restrict(self, scope: Scope, condition: exp.Expr | None, step: Step) -> None:
        if condition:
            scope.conditions += self.uses(condition, scope, Way(step))

    def uses(self, root: exp.Expr, scope: Scope, way: Way | None = None) -> tuple[o.Use, ...]:
        found: dict[o.Use, None] = {}
        waiting = [(root, way or Way())]
        while waiting:
            node, way = waiting.pop()
            if isinstance(node, exp.Query | exp.Exists):
                query = node.this if isinstance(node, exp.Exists) else node
                found[o.Subquery(self.query(query, scope.ctes, scope), way, query is node)] = None
            elif (path := _path(node)) is not None:
                if len(path) > 1 or path[0].lower() not in _NO_COLUMNS:
                    found[_column(path, way, scope, isinstance(node.parent, _TAKE_ROWS))] = None
            elif isinstance(node, exp.Star) and not isinstance(node.parent, exp.Count):
                found[o.Column((), way)] = None
            else:
                waiting += [(child, way.after(step)) for child, step in _parts(node)]
        return tuple(found)

    def _union(self, node: exp.SetOperation, ctes: Mapping[str, int], outer: Scope | None) -> int:
        """A chain of a thousand is one relation, and not a thousand deep."""
        kind = type(node), bool(node.args.get("by_name"))
        first, later = node.this, [node.expression]
        while (type(first), bool(first.args.get("by_name"))) == kind and not first.args.get("with_"):
            later.append(first.expression)
            first = first.this
        branches = tuple(self.query(each, ctes, outer) for each in (first, *reversed(later)))
        return self.add(o.Union(branches, kind[1], isinstance(node, exp.Except)))

    def _select(self, node: exp.Select, scope: Scope) -> int:
        if first := node.args.get("from_"):
            self.join(scope, first.this)
        self._join_more(scope, node)
        if any(node.args.get(each) for each in ("pivots", "match", "exclude", "kind")):
            return self.add(o.Unknown())
        items, aliases = [], {}
        for place, each in enumerate(node.expressions):
            items.append(self._item(each, scope))
            if isinstance(each, exp.Alias):
                aliases[each.alias.lower()] = place
                if self._dialect not in _NO_LATERAL_ALIASES:
                    scope.items = aliases
        for name, step in _CLAUSES.items():
            if name == "having":
                scope.items = aliases
            clause = node.args.get(name)
            for each in clause if isinstance(clause, list) else [clause]:
                self.restrict(scope, each, step)
            if isinstance(clause, exp.Group | exp.Order):
                keys = (each.this if isinstance(each, exp.Ordered) else each for each in clause.expressions)
                scope.conditions += [o.Ordinal(int(key.name), Way(step)) for key in keys if key.is_int]
                scope.conditions += [o.Ordinal(None, Way(step))] * bool(clause.args.get("all"))
        return self.finish(scope, items)

    def _join_more(self, scope: Scope, node: exp.Expr) -> None:
        for join in node.args.get("joins") or ():
            self.join(scope, join.this, join)
        for lateral in node.args.get("laterals") or ():
            self.join(scope, lateral)

    def _source(self, node: exp.Expr, scope: Scope) -> tuple[int, bool]:
        """Also returns whether it sees the sources before it."""
        names, inner = node.alias_column_names, node.this
        if node.args.get("pivots"):
            return self.add(o.Unknown()), False
        if isinstance(node, exp.Subquery | exp.Values):
            return self.renamed(self.query(node, scope.ctes, scope.outer), names), False
        if isinstance(node, exp.Lateral) and isinstance(inner, exp.Query):
            return self.renamed(self.query(inner, scope.ctes, scope), names), True
        if isinstance(node, exp.Table) and isinstance(inner, exp.Identifier | exp.Dot):
            name = name_of(node)
            is_cte = len(name) == 1 and name[0] in scope.ctes
            return self.renamed(scope.ctes[name[0]] if is_cte else self.add(o.Table(name)), names), False
        arguments = node.expressions if isinstance(node, exp.Unnest) else [inner] if inner else []
        if isinstance(node, exp.Unnest) and len(arguments) == len(names) > 1:  # a column for each array
            pairs = zip(names, arguments, strict=True)
            items = (
                o.Item(name, self.uses(each, Scope(scope.ctes, scope), _TRANSFORMS)) for name, each in pairs
            )
            return self.add(o.Select((), tuple(items))), True
        uses = tuple(use for each in arguments for use in self.uses(each, scope, _TRANSFORMS))
        return self.add(o.Expanded(uses, tuple(names)) if uses or names else o.Unknown()), True

    def _item(self, node: exp.Expr, scope: Scope) -> o.Item | o.Star:
        star = node.this if isinstance(node, exp.Column) else node
        if not isinstance(star, exp.Star):
            if (node.is_star and not isinstance(node, exp.Query)) or node.find(exp.Columns):
                return o.Star(-1)
            is_named = isinstance(node, exp.Alias | exp.Column | exp.Dot) or self._dialect == "postgres"
            name = node.output_name if is_named and not isinstance(node, exp.Literal) else None
            return o.Item(name or None, self.uses(node, scope))
        source = None
        if star is not node or star.args.get("ilike"):
            found = scope.find(node.text("table"))
            source = found[0][1] if len(found) == 1 and not found[0][0] and not star.args.get("ilike") else -1
        without, replaced, renamed = (star.args.get(each) or () for each in ("except_", "replace", "rename"))
        return o.Star(
            source,
            tuple(each.name for each in without),
            tuple(o.Item(each.alias, self.uses(each, scope)) for each in replaced),
            tuple((each.this.name, each.alias) for each in renamed),
        )


def _path(node: exp.Expr) -> list[str] | None:
    if isinstance(node, exp.Column):
        return [each.name for each in node.parts] or None
    if (
        isinstance(node, exp.Dot)
        and isinstance(node.expression, exp.Identifier)
        and (path := _path(node.this))
    ):
        return [*path, node.expression.name]
    return None


def _column(path: list[str], way: Way, scope: Scope, takes_row: bool) -> o.Column:
    """In `a.b.c`, the table may be `a` or `b`, or `a` may be a struct."""
    for place, part in enumerate(path[:-1]):
        if found := scope.find(part):
            rest = tuple(path[place + 1 :])
            return o.Column(() if rest == ("*",) or len(found) > 1 else rest, way, found[0])
    name = path[0].lower()
    return o.Column(tuple(path), way, None, scope.items.get(name), takes_row and bool(scope.find(name)))


def _parts(node: exp.Expr) -> Iterator[tuple[exp.Expr, Way]]:
    """The children of an expression, and how each bears on its value."""
    masks = isinstance(node, _MASKS) or (isinstance(node, exp.Anonymous) and node.name.lower() in _HASHES)
    if isinstance(node, exp.Alias | exp.Paren | exp.Window | exp.Filter | exp.IgnoreNulls):
        usual = Way()
    else:
        usual = Way(Step.AGGREGATION if isinstance(node, exp.AggFunc) else Step.TRANSFORMATION, masks)
    for child in node.iter_expressions():
        if isinstance(node, exp.If | exp.Case | exp.Nvl2 if child.arg_key == "this" else exp.Filter):
            yield child, Way(Step.CONDITIONAL)
        elif isinstance(node, exp.Window) and child.arg_key != "this":
            yield child, Way(Step.WINDOW)
        elif isinstance(child, exp.Ordered) and not isinstance(node.parent, exp.WithinGroup):
            yield child, Way(Step.SORT)
        elif not (child.arg_key == "unit" or (isinstance(node, exp.PropertyEQ) and child.arg_key == "this")):
            yield child, usual
