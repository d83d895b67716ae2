"""From what a person typed to one dataset or column, under its canonical name."""

import re
from collections.abc import Collection, Sequence

from ingester.observability.errors import UserError
from ingester.queries.graph import Node
from ingester.queries.pool import Snapshot, sql
from ingester.queries.search import ANY_PART, DESCRIPTION, LAST_PART, MINOR, WHOLE_NAME, Match, matches

_CONSIDERED = 1000
_COLUMN_DOTS = 8  # how deep a nested field may lie in DATASET.COLUMN
_URL = re.compile(r"([A-Za-z][\w+.-]*:(?://[^/]*|(?=/)))/(.+)")
_PARTITIONS = re.compile(r"/[^/]*[=*?{[].*")


class Unresolved(UserError):
    """The text fits nothing, or more than one thing. `candidates` are what may have been meant."""

    def __init__(self, problem: str, candidates: Sequence[Node] = ()) -> None:
        super().__init__(problem)
        self.candidates = candidates


async def canonical(snapshot: Snapshot, namespace: str, name: str) -> list[Node]:
    """The datasets with exactly this name, in any spelling. Several may share an alias."""
    return await _canonical(snapshot, [(namespace, name)])


async def known_fields(snapshot: Snapshot, dataset: Node) -> list[str]:
    rows = await snapshot.connection.fetch(sql("known_fields"), dataset.namespace, dataset.name)
    return [field for (field,) in rows]


async def field_named(snapshot: Snapshot, dataset: Node, field: str) -> str | None:
    """The column as the dataset spells it, if the text is that of only one in some letter case."""
    fields = await known_fields(snapshot, dataset)
    found = [field] if field in fields else [each for each in fields if each.lower() == field.lower()]
    return found[0] if len(found) == 1 else None


async def resolve(
    snapshot: Snapshot,
    name: str,
    namespace: str | None = None,
    column: str | None = None,
    *,
    exact: bool = False,
) -> Node:
    """`name` is any part of a dataset's name, or DATASET.COLUMN. The closest match wins.

    With `exact`, only a whole name or its last parts will do, and a column is given even if it is not known.
    """
    asked = name
    rank, found = await _datasets(snapshot, name, namespace)
    if rank > LAST_PART and column is None:
        owner, owners = await _owners(snapshot, name, namespace)
        field = name[len(owner) + 1 :]
        # The whole name of a column is closer than a part of another dataset's.
        if found and (having := [each for each in owners if await _has(snapshot, each, field)]):
            name, found, column = owner, having, field
        elif owners and (exact or not found):
            name, found, column = owner, owners, field
    if exact and found and rank > LAST_PART and asked == name:
        raise Unresolved(f"'{name}' is only a part of some names; give a whole one, or its last parts", found)
    if not found:
        within = "" if namespace is None else f" in namespace '{namespace}'"
        raise Unresolved(f"no dataset{within} matches '{name}'; try `ingester search`")
    if len(found) > 1:
        count = f"{len(found):,}{' or more' if len(found) == _CONSIDERED else ''}"
        raise Unresolved(f"{count} datasets match '{name}'; give more of the name, or --namespace", found)
    if exact and column is not None:
        return found[0]._replace(field=await field_named(snapshot, found[0], column) or column)
    return found[0] if column is None else await _column(snapshot, found[0], column)


async def _canonical(snapshot: Snapshot, names: Collection[tuple[str, str]]) -> list[Node]:
    return await snapshot.rows(Node, sql("canonical_names"), [n[0] for n in names], [n[1] for n in names])


async def _datasets(snapshot: Snapshot, name: str, namespace: str | None) -> tuple[int, list[Node]]:
    """The closest matches and their rank: of the whole name, else of its last part, else of any part."""
    if namespace is not None and (exact := await canonical(snapshot, namespace, name)):
        return WHOLE_NAME, exact
    if namespace is None:  # a whole name that only one dataset has needs no search
        sent = await snapshot.rows(Node, sql("whole_name"), name)
        if (
            len(exact := await _canonical(snapshot, [each[:2] for each in sent])) == 1
            and exact[0].name == name
        ):
            return WHOLE_NAME, exact
    found = await _matches(snapshot, name, namespace)
    ranks = {Node(each.namespace, each.name): (_closeness(each, name), each.rank) for each in found}
    best = min(ranks.values(), default=(DESCRIPTION, DESCRIPTION))
    if best[0] > WHOLE_NAME and (respelled := await _respelled(snapshot, name, namespace)):
        return WHOLE_NAME, respelled
    closest = [node for node, rank in ranks.items() if rank == best and rank[0] <= ANY_PART]
    return best[0], [each for each in closest if each.name == name] or closest


async def _matches(snapshot: Snapshot, text: str, namespace: str | None) -> list[Match]:
    if namespace is None:
        found = await matches(snapshot, text, _CONSIDERED, "dataset")
        # A test's output comes after all the others, however well its name matches.
        is_enough = len(found) < _CONSIDERED or found[0].rank <= LAST_PART
        return found if is_enough else await matches(snapshot, text, None, "dataset")
    found = await matches(snapshot, text, None, "dataset")
    within = [each for each in found if namespace in each.namespace]
    if within := [each for each in within if each.namespace == namespace] or within:
        return within
    spelled = await _canonical(snapshot, {(namespace, each.name) for each in found})
    return [each for each in found if Node(each.namespace, each.name) in spelled]


def _closeness(match: Match, text: str) -> int:
    """Search ranks a test's output last, however well its name matches."""
    if match.rank != MINOR:
        return match.rank
    name, text = match.name.lower(), text.lower()
    if name.endswith(tuple(mark + text for mark in "./:")):
        return LAST_PART
    return ANY_PART if text in name else DESCRIPTION


async def _respelled(snapshot: Snapshot, name: str, namespace: str | None) -> list[Node]:
    """A URL, or a path in a spelling that was never sent. Postgres has the last word on each guess."""
    if namespace is None and (url := _URL.fullmatch(name)):
        return await canonical(snapshot, url[1], url[2])
    folder = _PARTITIONS.sub("", re.sub("/+", "/", name).strip("/"))
    if folder in ("", name):
        return []
    found = await _matches(snapshot, folder, namespace)
    rows = await snapshot.connection.fetch(
        sql("namespaces_of"), [each.namespace for each in found], [each.name for each in found]
    )
    return await _canonical(snapshot, [(each, name) for (each,) in rows])


async def _owners(snapshot: Snapshot, name: str, namespace: str | None) -> tuple[str, list[Node]]:
    """Perhaps the name ends in a column, which may have dots of its own."""
    for _ in range(min(name.strip(".").count("."), _COLUMN_DOTS)):
        name = name.rpartition(".")[0]
        rank, found = await _datasets(snapshot, name, namespace)
        if rank <= LAST_PART:
            return name, found
    return name, []


async def _has(snapshot: Snapshot, dataset: Node, field: str) -> bool:
    return field.lower() in map(str.lower, await known_fields(snapshot, dataset))


async def _column(snapshot: Snapshot, dataset: Node, column: str) -> Node:
    fields = await known_fields(snapshot, dataset)
    found = (
        [each for each in fields if each == column]
        or [each for each in fields if each.lower() == column.lower()]
        or [each for each in fields if column.lower() in each.lower()]
    )
    if len(found) != 1:
        problem = f"{len(found) or 'no'} columns of {dataset} match '{column}'"
        raise Unresolved(problem, [dataset._replace(field=each) for each in found or fields])
    return dataset._replace(field=found[0])
