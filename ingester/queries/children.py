"""The jobs under a job, and how the latest run of each ended."""

from collections.abc import Sequence
from typing import NamedTuple
from uuid import UUID

from ingester.queries.graph import Node
from ingester.queries.pool import Snapshot, sql
from ingester.queries.runs import Run, runs


class Child(NamedTuple):
    run_id: UUID
    namespace: str
    name: str
    parent_run_id: UUID | None
    outcome: str
    has_failed: bool  # itself, or below

    @property
    def job(self) -> Node:
        return Node(self.namespace, self.name)


def telling_runs(recent: Sequence[Run]) -> list[UUID]:
    """Of a job's runs, the latest first: the latest, which may be unfinished, and the last completed."""
    return [run.run_id for run in (*recent[:1], *[run for run in recent if run.state == "COMPLETE"][:1])]


async def children(snapshot: Snapshot, job: Node, recent: Sequence[Run]) -> list[Child]:
    """All of them: those that failed, and then by name. `recent` are the job's own runs."""
    return await snapshot.rows(Child, sql("children"), job.namespace, job.name, telling_runs(recent))


async def latest_runs(snapshot: Snapshot, some: Sequence[Child]) -> list[Run]:
    return await runs(snapshot, [each.run_id for each in some], [each.job for each in some])
