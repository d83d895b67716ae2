"""The runs that wrote what a run read."""

from datetime import datetime
from uuid import UUID

from msgspec import Struct

from ingester.queries.pool import Snapshot, sql


class SourceRun(Struct):
    """A row of `lineage.provenance`: a run, a dataset that it wrote, and the run that read that."""

    depth: int
    run_id: UUID
    job_namespace: str
    job_name: str
    state: str
    ended_at: datetime | None
    namespace: str
    name: str
    versions: list[str]
    read_by_run_id: UUID


async def source_runs(snapshot: Snapshot, run_id: UUID, depth: int, most: int) -> list[SourceRun]:
    """The nearest first."""
    return await snapshot.rows(SourceRun, sql("provenance"), run_id, depth, most)
