"""Gives datasets and jobs their canonical names, and queues the history of those that changed."""

from collections.abc import Collection

from ingester.projector import tables
from ingester.projector.queue import Work
from ingester.projector.session import Session
from ingester.rules.basics import ALWAYS, NOBODY, Id
from ingester.rules.jobs import NO_JOB, Job, kind_of


async def name_datasets(session: Session, work: Work, ids: list[Id]) -> None:
    ((others,),) = await session.fetch("names.add", ids)
    ids = list({*ids, *others})
    moved = []
    for id, node, has_moved, is_misfiled, outdated_nodes, first_seen in await session.fetch(
        "names.check", ids
    ):
        moved += [id] * has_moved
        if is_misfiled:
            work.datasets.add(id, ALWAYS)
        for each in outdated_nodes:
            work.touch(each, ALWAYS, None)
        if first_seen is not None:
            work.signs.add(node, first_seen)
    await session.execute("names.queue_runs_of_datasets", moved, work.queued_at)


async def check_jobs(session: Session, work: Work, ids: list[Id]) -> None:
    await jobs(session, work, ids)


async def jobs(session: Session, work: Work, ids: Collection[Id]) -> dict[Id, Job]:
    stored = {each.job_id: each for each in await session.stored(tables.JOB_KINDS, "job_id", ids)}
    await session.execute("names.add_jobs", [id for id in ids if id not in stored and id != NOBODY])
    found = {row[0]: kind_of(*row) for row in await session.fetch("names.jobs", list(ids))}
    await session.sync(tables.JOB_KINDS, stored.values(), found.values())
    changed = [id for id, job in stored.items() if found.get(id, job) != job]
    await session.execute("names.queue_runs_of_jobs", changed, work.queued_at)
    return found | {NOBODY: NO_JOB}
