"""A run, its tree, and what the tree read and wrote."""

from datetime import datetime
from uuid import UUID

from msgspec import Struct

from ingester.queries.pool import Snapshot, sql


class Run(Struct):
    """As in `lineage.runs`. `seconds` is its duration."""

    run_id: UUID
    job_namespace: str
    job_name: str
    job_type: str | None
    state: str
    outcome: str
    started_at: datetime | None
    ended_at: datetime | None
    first_event_at: datetime
    seconds: float | None
    error_message: str | None
    parent_run_id: UUID | None
    retried_by_run_id: UUID | None
    failed_descendants: int
    has_datasets: bool
    depth: int = 0  # below the top of a tree


class Use(Struct):
    direction: str
    namespace: str
    name: str


class RunDetails(Struct, tag_field="kind", tag="run"):
    """`datasets` are those of the whole tree. The two counts include what a limit left out."""

    run: Run
    tree: list[Run]
    tree_size: int
    datasets: list[Use]
    dataset_count: int


async def runs(snapshot: Snapshot, run_ids: list[UUID]) -> list[Run]:
    """In the order given, less those that are not stored."""
    return await snapshot.rows(Run, sql("runs"), run_ids)


async def run_details(snapshot: Snapshot, run_id: UUID, most: int) -> RunDetails | None:
    if not (found := await runs(snapshot, [run_id])):
        return None
    places = await snapshot.connection.fetch(sql("run_tree"), run_id, most)
    tree = await runs(snapshot, [row["run_id"] for row in places])
    for run, row in zip(tree, places, strict=True):
        run.depth = row["depth"]
    top = (tree[0].depth and tree[0].parent_run_id) or tree[0].run_id  # the top may have sent no event
    uses = await snapshot.connection.fetch(sql("run_datasets"), top, most)
    datasets = [Use(row["direction"], row["namespace"], row["name"]) for row in uses]
    return RunDetails(found[0], tree, places[0]["total"], datasets, uses[0]["total"] if uses else 0)
