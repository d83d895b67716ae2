"""Finds the events that a delete is asked for, and tells what goes with them."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from ingester.observability.errors import UserError
from ingester.store import sql
from ingester.store.connection import Connection


class Selection(NamedTuple):
    """Names are as they were sent. With `jobs`, the namespaces only say which are meant."""

    events: Sequence[UUID] = ()
    runs: Sequence[UUID] = ()
    jobs: Sequence[str] = ()
    job_namespaces: Sequence[str] = ()
    with_children: bool = False  # of the runs


class JobShare(NamedTuple):
    """Dataset events are given as a job with no name."""

    namespace: str | None
    name: str | None
    events: int
    runs: int
    first_event_at: datetime
    last_event_at: datetime
    events_left: int | None


class Preview(NamedTuple):
    events: int
    runs: int  # that lose all their events
    changed_runs: int
    child_runs_left: int
    jobs: list[JobShare]
    datasets: list[tuple[str, str]]  # that no other run or job event has


class Archived(NamedTuple):
    """What the archive has of a selection."""

    events: int = 0
    ids: Collection[UUID] = ()  # of the events and runs that were asked for
    jobs: Collection[tuple[str, str]] = ()


async def find_events(
    connection: Connection, wanted: Selection, archived: Archived | None = None
) -> tuple[list[UUID], list[str]]:
    """Also returns a sentence for each thing that is asked for and is not stored."""
    jobs, archived = [], archived or Archived()
    if wanted.jobs or wanted.job_namespaces:
        jobs = await connection.fetch(sql("delete/jobs"), wanted.jobs, wanted.job_namespaces)
    names = {(each["namespace"], each["name"]) for each in jobs}.union(archived.jobs)
    for name in wanted.jobs if not wanted.job_namespaces else ():
        if len(found := sorted(namespace for namespace, each in names if each == name)) > 1:
            raise UserError(f"job {name} is in {', '.join(found)}; say which with --job-namespace")
    runs = await families(connection, wanted.runs) if wanted.with_children else wanted.runs
    ids = await connection.fetchval(sql("delete/events"), wanted.events, runs, [each["id"] for each in jobs])
    stored_runs = await connection.fetch("SELECT id FROM store.runs WHERE id = ANY ($1)", wanted.runs)
    asked: list[tuple[str, Sequence[object], set[object]]] = [
        ("event", wanted.events, {*ids, *archived.ids} if wanted.events else set()),
        ("run", wanted.runs, {*(id for (id,) in stored_runs), *archived.ids}),
        ("job", wanted.jobs, {name for _, name in names}),
        ("job in namespace", () if wanted.jobs else wanted.job_namespaces, {each for each, _ in names}),
    ]
    return ids, [
        f"no {what} {each} is stored" for what, own, known in asked for each in own if each not in known
    ]


async def families(connection: Connection, runs: Sequence[UUID]) -> list[UUID]:
    return list(await connection.fetchval(sql("delete/families"), runs))


async def preview(connection: Connection, ids: list[UUID]) -> Preview:
    ((runs, changed, children),) = await connection.fetch(sql("delete/runs_of_events"), ids)
    jobs = [JobShare(*row) for row in await connection.fetch(sql("delete/jobs_of_events"), ids)]
    datasets = [(row[0], row[1]) for row in await connection.fetch(sql("delete/datasets_of_events"), ids)]
    return Preview(len(ids), runs, changed, children, jobs, datasets)
