"""Runs, with their datasets and facets."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from msgspec import Raw

from ingester.queries.marquez.pages import NO_FACETS, Name, Page, Window, columns, documents, fetch
from ingester.queries.pool import Snapshot

COUNTED = 10_000  # runs past a page's end


class Use(NamedTuple):
    sent: Name
    dataset: Name  # canonical
    written_by: UUID | None
    facets: Raw


@dataclass(slots=True)
class Run:
    run_id: UUID
    job_namespace: str
    job_name: str
    outcome: str
    first_event_at: datetime
    last_event_at: datetime
    started_at: datetime | None
    ended_at: datetime | None
    nominal_start: datetime | None
    nominal_end: datetime | None
    detailed: bool = False  # whether the rest was read
    inputs: list[Use] = field(default_factory=list)
    outputs: list[Use] = field(default_factory=list)
    facets: Raw = field(default_factory=NO_FACETS.copy)
    job_version: UUID | None = None

    @property
    def job(self) -> Name:
        return Name(self.job_namespace, self.job_name)


async def runs(snapshot: Snapshot, ids: Collection[UUID]) -> dict[UUID, Run]:
    """Without their details."""
    return {row[0]: Run(*row) for row in await fetch(snapshot, "runs", list(ids))} if ids else {}


async def detailed_runs(snapshot: Snapshot, ids: Collection[UUID]) -> dict[UUID, Run]:
    found = await runs(snapshot, ids)
    await add_details(snapshot, found.values())
    return found


async def add_details(snapshot: Snapshot, some: Collection[Run], *, facets: bool = True) -> None:
    if not (by_id := {each.run_id: each for each in some}):
        return
    of_uses = {}
    if facets:
        for (run_id, direction, *name), body in await documents(snapshot, "run_facets", list(by_id)):
            if direction:
                of_uses[UUID(run_id), direction, *name] = body
            else:
                by_id[UUID(run_id)].facets = body
    for row in await fetch(snapshot, "run_uses", list(by_id)):
        run, use = (
            by_id[row[0]],
            Use(Name(*row[2:4]), Name(*row[4:6]), row[6], of_uses.get(row[:4], NO_FACETS)),
        )
        (run.outputs if row["direction"] == "output" else run.inputs).append(use)
        run.job_version = row["job_version_id"]
    for run in by_id.values():
        run.detailed = True


async def latest_runs(snapshot: Snapshot, jobs: Sequence[Name], most: int) -> dict[Name, list[Run]]:
    """Of each job, the latest first, without their details."""
    listed = await fetch(snapshot, "latest_runs", *columns(jobs), most)
    found = await runs(snapshot, {run_id for _, run_id in listed})
    by_job = defaultdict(list)
    for place, run_id in listed:
        if run_id in found:
            by_job[jobs[place - 1]].append(found[run_id])
    return by_job


async def runs_of_job(snapshot: Snapshot, job: Name, window: Window) -> Page[Run]:
    return await _page_of_runs(snapshot, "job_runs", job, window)


async def writes_of_dataset(snapshot: Snapshot, dataset: Name, window: Window) -> Page[Run]:
    return await _page_of_runs(snapshot, "dataset_writes", dataset, window)


async def _page_of_runs(snapshot: Snapshot, statement: str, name: Name, window: Window) -> Page[Run]:
    most = window.end + COUNTED
    ((total, ids),) = await fetch(snapshot, statement, *name, most, window.offset + 1, window.end)
    found = await detailed_runs(snapshot, ids or [])
    return Page([found[each] for each in ids or [] if each in found], total, total == most)


async def job_facets_of_run(snapshot: Snapshot, run_id: UUID) -> Raw:
    """As that run sent them, whatever the job has sent since."""
    return next((body for _, body in await documents(snapshot, "job_facets_of_run", run_id)), NO_FACETS)


async def upstream_runs(snapshot: Snapshot, start: Run, depth: int, most: int) -> Page[Run]:
    """The run, and those that wrote what it read, nearest first, until they have about `most` inputs."""
    found, level, cut = {start.run_id: start}, [start], False
    for distance in range(depth + 1):
        await add_details(snapshot, level, facets=False)
        writers = {use.written_by for run in level for use in run.inputs if use.written_by} - found.keys()
        if not writers or distance == depth:
            break
        inputs = sum(len(run.inputs) for run in found.values())
        room = max(0, (most - inputs) * len(found) // inputs)
        cut |= len(writers) > room
        level = sorted((await runs(snapshot, sorted(writers)[:room])).values(), key=lambda run: run.job_name)
        found |= {run.run_id: run for run in level}
    return Page(list(found.values()), len(found), cut)
