"""One run: its tree, where its inputs came from, and what its failure left stale."""

from typing import Annotated

from msgspec import Struct
from msgspec.structs import asdict

from ingester.http.api.v2.endpoint import missing
from ingester.http.api.v2.inputs import RunId, number
from ingester.queries.failures import Stale, stale_after
from ingester.queries.pool import Snapshot
from ingester.queries.provenance import SourceRun, source_runs
from ingester.queries.runs import Run, RunDetails, run_details, runs

Most = Annotated[int, number("The most items; the nearest are kept.", 200, 5000)]


class RunTree(RunDetails):
    """`tree` has each parent before its children, and `datasets` are those of the whole tree."""

    truncated: bool


class Provenance(Struct):
    """It is `truncated` if `depth` or `limit` left a run out."""

    items: list[SourceRun]
    truncated: bool


class StaleDatasets(Struct):
    items: list[Stale]
    truncated: bool


async def run(snapshot: Snapshot, run_id: RunId) -> Run:
    """A run, merged from all its events."""
    if not (found := await runs(snapshot, [run_id])):
        raise missing("run")
    return found[0]


async def run_tree(
    snapshot: Snapshot,
    run_id: RunId,
    limit: Annotated[
        int, number("The most runs, inputs and outputs. Failed runs are kept first.", 200, 5000)
    ],
) -> RunTree:
    """The whole tree that a run is in, and what that read and wrote; its causes, parts and tests."""
    if (found := await run_details(snapshot, run_id, limit)) is None:
        raise missing("run")
    longest = max(found.tree_size, found.cause_count, found.part_count, found.test_count)
    is_cut = longest > limit or len(found.datasets) < found.dataset_count
    return RunTree(**asdict(found), truncated=is_cut)


async def provenance(
    snapshot: Snapshot,
    run_id: RunId,
    depth: Annotated[int, number("The most steps back.", 5, 100)],
    limit: Most,
) -> Provenance:
    """The runs that wrote what a run read, and so on back."""
    await run(snapshot, run_id)
    found = await source_runs(snapshot, run_id, depth + 1, limit + 1)
    kept = [each for each in found[:limit] if each.depth <= depth]
    return Provenance(kept, truncated=len(kept) < len(found))


async def stale_datasets(snapshot: Snapshot, run_id: RunId, limit: Most) -> StaleDatasets:
    """The datasets that are still out of date because a run failed."""
    await run(snapshot, run_id)
    found = await stale_after(snapshot, run_id, limit + 1)
    return StaleDatasets(found[:limit], truncated=len(found) > limit)
