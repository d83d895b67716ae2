"""Outlines a text of one or more statements: what each writes, and from which query."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from sqlglot import Dialect, Token, TokenType, exp
from sqlglot.errors import TokenError

from ingester.rules.sql import outline as o
from ingester.rules.sql.outline import Step
from ingester.rules.sql.queries import Queries, Scope, name_of

Action = o.Write | o.Declare | o.Rename

# The first words of statements that cannot carry a value from one table to another.
_HARMLESS = {
    *("ANALYZE", "BEGIN", "CACHE", "COMMENT", "COMMIT", "DESC", "DESCRIBE", "DROP", "END", "EXPLAIN", "LOCK"),
    *(
        "MSCK",
        "OPTIMIZE",
        "PRAGMA",
        "REFRESH",
        "ROLLBACK",
        "SET",
        "SHOW",
        "START",
        "TRUNCATE",
        "USE",
        "VACUUM",
    ),
}
# What facets and namespaces call a dialect, where sqlglot has another word.
_DIALECTS = {
    "awsathena": "athena",
    "mariadb": "mysql",
    "mssql": "tsql",
    "postgresql": "postgres",
    "sqlserver": "tsql",
    "unitycatalog": "databricks",
}


def outline_of(text: str, dialects: Sequence[str] = ()) -> o.Outline:
    """Reads it in the first of `dialects` that is known. One that is not understood costs only itself."""
    names = (_DIALECTS.get(each.lower(), each.lower()) for each in dialects)
    name = next((each for each in names if each.isalnum() and Dialect.get(each)), "")
    dialect, queries = Dialect.get_or_raise(name), Queries(name)
    try:
        tokens = dialect.tokenize(text)
    except TokenError:
        return o.UNREAD
    actions: list[Action] = []
    is_complete = True
    for is_end, some in groupby(tokens, lambda token: token.token_type == TokenType.SEMICOLON):
        if is_end or _is_harmless(statement := list(some)):
            continue
        try:
            actions += [
                action
                for node in dialect.parser().parse(statement, text)
                if node
                for action in _actions(node, queries)
            ]
        except Exception:  # also a tree of a shape that is not expected here
            is_complete = False
    return o.Outline(tuple(queries.relations), tuple(actions), is_complete)


def _is_harmless(statement: list[Token]) -> bool:
    words = [token.text.upper() for token in statement]
    if words[0] == "ALTER":
        return {"RENAME", "SWAP", "EXCHANGE", "SELECT"}.isdisjoint(words)
    return words[0] in ("GRANT", "REVOKE") or (words[0] in _HARMLESS and "SELECT" not in words)


def _actions(node: exp.Expr, queries: Queries) -> Iterator[Action]:
    if isinstance(node, exp.Query):
        into = node.args.get("into")
        yield o.Write(_target(into.this)[0] if into else None, queries.query(node, {}), creates=True)
        return
    scope = Scope(queries.ctes(node, {}))
    match node:
        case exp.Create(kind="TABLE" | "VIEW") if not node.args.get("clone"):
            target, names = _target(node.this)
            if node.expression:
                relation = queries.renamed(queries.query(node.expression, scope.ctes), names)
                yield o.Write(target, relation, creates=True)
            elif names:
                yield o.Declare(target, names)
        case exp.Create(kind="INDEX" | "SCHEMA" | "DATABASE" | "SEQUENCE" | "FUNCTION"):
            pass
        case exp.Insert() if node.expression:
            yield _insert(node, queries, scope)
        case exp.Merge():
            yield from _merge(node, queries, scope)
        case exp.Update() | exp.Delete():
            yield _change(node, queries, scope)
        case exp.Alter(actions=[exp.AlterRename() as rename]):
            old, new = _target(node.this)[0], _target(rename.this)[0]
            yield o.Rename(old, old[: -len(new)] + new)
        case _:
            raise NotImplementedError


def _target(node: exp.Expr) -> tuple[o.Name, tuple[str, ...]]:
    """A table, and the columns that are listed after it."""
    table, listed = (node.this, node.expressions) if isinstance(node, exp.Schema) else (node, [])
    if not isinstance(table, exp.Table):
        raise NotImplementedError
    names = [each.name for each in listed if isinstance(each, exp.Identifier | exp.ColumnDef | exp.Column)]
    return name_of(table), tuple(names or table.alias_column_names)


def _insert(node: exp.Insert, queries: Queries, scope: Scope) -> o.Write:
    target, names = _target(node.this)
    relation = queries.query(node.expression, scope.ctes)
    clause = node.this.find(exp.Partition) or node.args.get("partition")
    keys = clause.expressions if clause else []
    fixed = tuple(each.this.name for each in keys if isinstance(each, exp.EQ))
    dynamic = tuple(each.name for each in keys if isinstance(each, exp.Column))
    if names:
        return o.Write(target, queries.renamed(relation, [*names, *(n for n in dynamic if n not in names)]))
    return o.Write(target, relation, by_place=not node.args.get("by_name"), fixed=fixed, dynamic=dynamic)


def _merge(node: exp.Merge, queries: Queries, scope: Scope) -> Iterator[o.Write]:
    target = _target(node.this)[0]
    queries.join(scope, node.this)
    queries.join(scope, node.args["using"], exp.Join(using=node.args.get("using_cond") or None))
    queries.restrict(scope, node.args.get("on"), Step.JOIN)
    new = Scope(scope.ctes, None, scope.aliases[1:], [o.Source(each.relation) for each in scope.sources[1:]])
    for when in node.args["whens"].expressions:
        then = when.args["then"]
        seen = new if isinstance(then, exp.Insert) else scope
        queries.restrict(seen, when.args.get("condition"), Step.FILTER)
        queries.restrict(seen, then.args.get("where"), Step.FILTER)
        if isinstance(then, exp.Update) and then.expressions and not then.expressions[0].is_star:
            yield o.Write(target, queries.finish(scope, _assigned(then.expressions, queries, scope)))
        elif isinstance(then, exp.Insert) and then.expression:
            values = [o.Item(None, queries.uses(each, new)) for each in _listed(then.expression)]
            names = [each.name for each in _listed(then.this)] if then.this else []
            yield o.Write(target, queries.renamed(queries.finish(new, values), names), by_place=not names)
        elif isinstance(then, exp.Insert | exp.Update):  # `*` goes by name, and BigQuery's ROW by place
            by_place = isinstance(then.this, exp.Var)
            yield o.Write(target, queries.finish(new, [o.Star()]), by_place=by_place)
    yield o.Write(target, queries.finish(scope, []))


def _change(node: exp.Update | exp.Delete, queries: Queries, scope: Scope) -> o.Write:
    others = [node.args["from_"].this] if node.args.get("from_") else node.args.get("using") or []
    target = _target(node.this)[0]
    # SQL Server names the target by its alias in FROM.
    aliased = [
        each for other in others for each in other.find_all(exp.Table) if (each.alias.lower(),) == target
    ]
    for each in others if aliased else [node.this, *others]:
        queries.join(scope, each)
    queries.restrict(scope, node.args.get("where"), Step.FILTER)
    items = _assigned(node.expressions, queries, scope)
    return o.Write(name_of(aliased[0]) if aliased else target, queries.finish(scope, items))


def _assigned(assignments: list[exp.Expr], queries: Queries, scope: Scope) -> list[o.Item]:
    items = []
    for each in assignments:
        if not isinstance(each, exp.EQ) or len(_listed(each.this)) != len(_listed(each.expression)):
            raise NotImplementedError
        for column, value in zip(_listed(each.this), _listed(each.expression), strict=True):
            owner = column.text("table")
            if owner and len(scope.find(owner)) != 1:  # a member of a struct
                raise NotImplementedError
            items.append(o.Item(column.name, queries.uses(value, scope)))
    return items


def _listed(node: exp.Expr) -> list[exp.Expr]:
    return (
        node.expressions
        if isinstance(node, exp.Tuple)
        else [node.unnest()]
        if isinstance(node, exp.Paren)
        else [node]
    )
