"""Which jobs wait for which, where the `jobDependencies` facet or an orchestrator's own says so."""

from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Struct

from ingester.producers import ORDER_FACETS
from ingester.queries.children import Child, telling_runs
from ingester.queries.edges import unzipped
from ingester.queries.graph import Node
from ingester.queries.pool import Snapshot, sql
from ingester.queries.runs import Run

_DEPENDENCIES = "jobDependencies"

Pair = tuple[Node, Node]


class Dependency(Struct):
    """The `downstream` job waits for the `upstream` one."""

    upstream_namespace: str
    upstream_name: str
    downstream_namespace: str
    downstream_name: str

    @property
    def ends(self) -> Pair:
        return Node(self.upstream_namespace, self.upstream_name), Node(
            self.downstream_namespace, self.downstream_name
        )


async def task_order(
    snapshot: Snapshot, job: Node, parent: Node | None, recent: Sequence[Run], children: Sequence[Child]
) -> list[Dependency]:
    """Of the job itself, and of those directly under it. `recent` are its runs, the latest first."""
    listed = await _pairs(snapshot, "order_of_jobs", [job], list(ORDER_FACETS))
    beside = await _pairs(snapshot, "order_of_jobs", [parent], list(ORDER_FACETS)) if parent else set()
    found = listed | {pair for pair in beside if job in pair}

    telling = telling_runs(recent)
    asked = [(job, id) for id in telling[:1]]
    asked += [(each.job, each.run_id) for each in children if each.parent_run_id in telling]
    facets = [_DEPENDENCIES, *(() if found else ORDER_FACETS)]  # a task's last run may be older than its DAG
    found |= await _pairs(
        snapshot, "order_of_runs", [each for each, _ in asked], facets, [id for _, id in asked]
    )
    return [Dependency(*first[:2], *then[:2]) for first, then in sorted(found) if first != then]


async def _pairs(snapshot: Snapshot, statement: str, jobs: list[Node], *more: object) -> set[Pair]:
    found: set[Pair] = set()
    for namespace, name, facet, body in await snapshot.connection.fetch(
        sql(statement), *unzipped(jobs), *more
    ):
        if not isinstance(body, dict):
            continue
        if facet == _DEPENDENCIES:
            found.update((other, Node(namespace, name)) for other in _jobs(body.get("upstream")))
            found.update((Node(namespace, name), other) for other in _jobs(body.get("downstream")))
        else:
            pairs = ORDER_FACETS[facet].task_order(name, body)
            found.update((Node(namespace, first), Node(namespace, then)) for first, then in pairs)
    return found


def _jobs(listed: Any) -> Iterator[Node]:
    for each in listed if isinstance(listed, list) else ():
        match each:
            case {"job": {"namespace": str(namespace), "name": str(name)}}:
                yield Node(namespace, name)
