"""A run, its tree, and what the tree read and wrote."""

from collections.abc import Sequence
from datetime import datetime
from uuid import UUID

from msgspec import Struct

from ingester.queries.edges import unzipped
from ingester.queries.graph import Node
from ingester.queries.pool import Snapshot, sql
from ingester.queries.run_tests import RunTest, run_tests


class Run(Struct):
    """As in `lineage.runs`. `seconds` is its duration, and a stream's `last_event_at` its last heartbeat."""

    run_id: UUID
    job_namespace: str
    job_name: str
    job_type: str | None
    state: str
    outcome: str
    started_at: datetime | None
    ended_at: datetime | None
    first_event_at: datetime
    last_event_at: datetime
    seconds: float | None
    error_message: str | None
    parent_run_id: UUID | None
    retried_by_run_id: UUID | None
    failed_descendants: int
    has_datasets: bool
    depth: int = 0  # below the top of a tree

    @property
    def began_at(self) -> datetime:
        return self.started_at or self.first_event_at

    @property
    def has_failed(self) -> bool:
        return self.outcome in ("FAIL", "ABORT")

    @property
    def is_open(self) -> bool:
        return self.outcome in ("START", "RUNNING")


class Use(Struct):
    direction: str
    namespace: str
    name: str


class RunDetails(Struct, tag_field="kind", tag="run"):
    """`datasets` are those of the whole tree. The counts include what a limit left out.

    `causes` are the failures below it, or those for which it was skipped. `parts` has each job's own outcome,
    if several share the run. `tests` are the results that it reported.
    """

    run: Run
    tree: list[Run]
    tree_size: int
    datasets: list[Use]
    dataset_count: int
    causes: list[Run]
    cause_count: int
    parts: list[Run]
    part_count: int
    tests: list[RunTest]
    test_count: int


async def runs(snapshot: Snapshot, run_ids: list[UUID], jobs: Sequence[Node] = ()) -> list[Run]:
    """In the order given, less those that are not stored. With a job for each, as that job's events tell."""
    return await snapshot.rows(Run, sql("runs"), run_ids, *unzipped(jobs))


async def parts(snapshot: Snapshot, run_id: UUID) -> list[Run]:
    """Each job's part of a run that several share, failures first."""
    return await snapshot.rows(Run, sql("run_parts"), run_id)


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
    causes = await snapshot.connection.fetch(sql("run_causes"), run_id)
    shared, tests = await parts(snapshot, run_id), await run_tests(snapshot, run_id)
    return RunDetails(
        run=found[0],
        tree=tree,
        tree_size=places[0]["total"],
        datasets=datasets,
        dataset_count=uses[0]["total"] if uses else 0,
        causes=await runs(
            snapshot, [row[0] for row in causes[:most]], [Node(*row[1:]) for row in causes[:most]]
        ),
        cause_count=len(causes),
        parts=shared[:most],
        part_count=len(shared),
        tests=tests[:most],
        test_count=len(tests),
    )
