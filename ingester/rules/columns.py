"""Which column edges stay current when a write says nothing of columns."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from ingester.rules.basics import Id, Time
from ingester.rules.schemas import Store
from ingester.rules.versions import Output


class Edge(NamedTuple):
    source_id: Id
    source_node: Id
    source_field: str
    target_field: str | None
    type: str | None
    subtype: str | None
    masking: bool | None
    is_stated: bool
    is_inferred: bool


def is_silent(output: Output) -> bool:
    has_own = output.column_set is not None and output.columns_from is None
    return output.is_current and output.source_set is not None and not has_own and not output.is_test


def last_known(silent: Output, with_columns: Collection[Output]) -> list[Output]:
    """The last outputs of its job that sent columns, else of any job. None, if one speaks for itself."""

    def rank(output: Output) -> tuple[bool, Time]:
        times = output.completed_at, output.declared_at
        return output.job_node == silent.job_node, max(each for each in times if each is not None)

    best = max(map(rank, with_columns), default=None)
    last = [each for each in with_columns if rank(each) == best]
    return [] if any(each.is_current for each in last) else last


def kept(
    edges: Iterable[Edge], sources: Collection[Id], fields: Collection[str] | None, store: Store
) -> list[Edge]:
    """Those from a dataset that is still read, into a field that the target still has, if that is known."""
    known = None if fields is None else set(map(store.key, fields))
    return [
        each
        for each in edges
        if each.source_node in sources
        and (known is None or each.target_field is None or store.key(each.target_field) in known)
    ]
