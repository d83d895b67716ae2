"""From what a person typed to one dataset or column."""

from typing import NoReturn

from ingester.cli.terminal import err
from ingester.cli.tree import named
from ingester.observability.errors import UserError
from ingester.queries.graph import Node
from ingester.queries.pool import Snapshot
from ingester.queries.search import ANY_PART, LAST_PART, canonical_names, known_fields, matches

_LISTED = 20
_CONSIDERED = 1000


async def resolve(snapshot: Snapshot, name: str, namespace: str | None, column: str | None) -> Node:
    found = await _datasets(snapshot, name, namespace, ANY_PART)
    dataset = name
    # Perhaps it ends in a column, which may have dots of its own.
    while not found and column is None and "." in dataset.strip("."):
        dataset = dataset.rpartition(".")[0]
        if found := await _datasets(snapshot, dataset, namespace, LAST_PART):
            column = name[len(dataset) + 1 :]
    if not found:
        within = "" if namespace is None else f" in namespace '{namespace}'"
        raise UserError(f"no dataset{within} matches '{name}'; try `ingester search`")
    if len(found) > 1:
        count = f"{len(found):,}{' or more' if len(found) == _CONSIDERED else ''}"
        problem = f"{count} datasets match '{dataset}'; give more of the name, or --namespace"
        _refuse(problem, found)
    return found[0] if column is None else await _column(snapshot, found[0], column)


async def _datasets(snapshot: Snapshot, name: str, namespace: str | None, worst: int) -> list[Node]:
    """The closest matches: of the whole name or an alias, else of its last part, else of any part."""
    if namespace is not None and (exact := await canonical_names(snapshot, namespace, name)):
        return [Node(*each) for each in exact]
    found = await matches(snapshot, name, _CONSIDERED if namespace is None else None, "dataset")
    found = [each for each in found if each.rank <= worst]
    if namespace is not None:
        within = [each for each in found if namespace in each.namespace]
        found = [each for each in within if each.namespace == namespace] or within
    best = [Node(each.namespace, each.name) for each in found if each.rank == found[0].rank]
    return [each for each in best if each.name == name] or best


async def _column(snapshot: Snapshot, dataset: Node, column: str) -> Node:
    fields = await known_fields(snapshot, dataset.namespace, dataset.name)
    found = (
        [each for each in fields if each == column]
        or [each for each in fields if each.lower() == column.lower()]
        or [each for each in fields if column.lower() in each.lower()]
    )
    if len(found) != 1:
        problem = f"{len(found) or 'no'} columns of {dataset} match '{column}'"
        _refuse(problem, [dataset._replace(field=each) for each in found or fields])
    return dataset._replace(field=found[0])


def _refuse(problem: str, candidates: list[Node]) -> NoReturn:
    for each in candidates[:_LISTED]:
        err.print(named(each), soft_wrap=True)
    if len(candidates) > _LISTED:
        err.print(f"and {len(candidates) - _LISTED:,} more", style="dim")
    raise UserError(problem)
