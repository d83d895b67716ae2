"""Gives datasets and jobs their canonical names, and queues the history of those that changed."""

from collections.abc import Collection

from ingester.producers import JOB_FACETS
from ingester.projector import name_tables, nodes, tables
from ingester.projector.name_tables import Waiting
from ingester.projector.queue import Work
from ingester.projector.session import Session, sql
from ingester.rules.basics import ALWAYS, GRACE, NIL, Id, id_of
from ingester.rules.jobs import NO_JOB, Job, kind_of
from ingester.rules.names import Spelling, job_nodes
from ingester.rules.schemas import Store


async def name_datasets(session: Session, work: Work, ids: list[Id]) -> None:
    """Takes datasets that are new, gone or re-dated, or whose symlinks, type or catalog have changed."""
    found = await session.fetch("names.datasets", ids, session.horizon)
    is_sent: dict[Id, bool] = {id: is_sent for id, is_sent, _ in found}
    await _defer(session, ids, [id for id, _, is_ahead in found if is_ahead])
    old = await session.stored(name_tables.SPELLINGS, "dataset_id", ids)
    kept = [] if work.repairs else [each for each in old if is_sent.get(each.dataset_id)]
    unspelled = is_sent.keys() - {each.dataset_id for each in kept}
    new = await as_declared(session, kept + await session.rows(Spelling, "names.spell", list(unspelled)))
    others = await nodes.regroup(session, ids, old, new, repairs=work.repairs or work.sweeps)
    work.renamed |= others

    for id in set(ids) - is_sent.keys():
        work.datasets.add(id, ALWAYS)
    added = {each.dataset_id for each in new} - {each.dataset_id for each in old}
    moved = []
    for id, node, has_moved, is_misfiled, outdated_nodes, is_created, first_seen in await session.fetch(
        "names.check", list({*ids, *others})
    ):
        moved += [id] * has_moved
        if is_misfiled:
            work.datasets.add(id, ALWAYS)
        for each in outdated_nodes:
            work.touch(each, ALWAYS, None)
        if is_created and (since := first_seen if id in added else ALWAYS) is not None:
            work.signs.add(node, since)
    await session.execute("names.queue_runs_of_datasets", moved, work.queued_at)


async def as_declared(session: Session, spellings: list[Spelling]) -> list[Spelling]:
    """With what their datasets' latest facets say."""
    rows = await session.fetch("names.declared", [each.dataset_id for each in spellings], session.horizon)
    declared = {id: rest for id, *rest in rows}
    return [Spelling._make([*each[:-2], *declared.get(each.dataset_id, (False, None))]) for each in spellings]


async def _defer(session: Session, ids: list[Id], ahead: list[Id]) -> None:
    """Sets aside what only events dated too far ahead have said of these datasets, until it is due."""
    rows = await session.fetch("names.ahead", ahead, session.horizon)
    waiting = [Waiting(dataset, alias, type_key, at - GRACE) for dataset, alias, type_key, at in rows]
    await session.sync(
        name_tables.WAITING, await session.stored(name_tables.WAITING, "dataset_id", ids), waiting
    )
    # Each only starts a pass. A dataset has one row there, which other stages use.
    alarms = [tables.Deferred(id_of("names", due_at), "dataset", due_at) for *_, due_at in waiting]
    await session.sync(tables.DEFERRED, [], alarms)


async def find_lost_datasets(session: Session, work: Work) -> None:
    """Finds those with something that begins or ceases to wait. A sweep also treats those that only the
    catalog still has as if they had just been deleted."""
    changed = work.shared["datasets"].values()
    work.names.update(each.id for each in changed if each.last_seen > session.horizon)
    touched = [*work.datasets, *(each.id for each in changed if "symlinks" in each.facets)]
    work.names.update(id for (id,) in await session.fetch("names.waiting", touched, session.now))
    if work.sweeps:
        await session.connection.execute(sql("names.delete_lost_keys"))
        work.names.update(id for (id,) in await session.connection.fetch(sql("names.lost_datasets")))


async def find_lost_jobs(session: Session, work: Work) -> None:
    """Behind a type that is dated too far ahead, another changes the kind though the latest facet stays."""
    work.jobs.update(id for id, at in work.typed.items() if at > session.horizon)
    if work.sweeps:
        work.jobs.update(id for (id,) in await session.connection.fetch(sql("names.lost_jobs")))


async def check_jobs(session: Session, work: Work, ids: list[Id]) -> None:
    if work.repairs:
        await _name_jobs(session, ids)
    found = await _judge_jobs(session, work, ids)
    await _name_jobs(session, [id for id in ids if id not in found])


async def jobs(session: Session, work: Work, ids: Collection[Id]) -> dict[Id, Job]:
    """A batch that changes a job's kind has it checked first, so then the stored ones hold."""
    known = (
        {} if work.revisits else {e.job_id: e for e in await session.stored(tables.JOB_KINDS, "job_id", ids)}
    )
    return known | await _judge_jobs(session, work, [id for id in ids if id not in known])


async def _judge_jobs(session: Session, work: Work, ids: Collection[Id]) -> dict[Id, Job]:
    stored = {each.job_id: each for each in await session.stored(tables.JOB_KINDS, "job_id", ids)}
    await _name_jobs(session, [id for id in ids if id not in stored and id != NIL])
    rows = await session.fetch("names.jobs", list(ids), list(JOB_FACETS), session.horizon)
    found = {facts[0]: kind_of(*facts) for _, *facts in rows}
    waiting = [tables.Deferred(id, "job", session.next_look(at)) for at, id, *_ in rows if at]
    await session.sync(tables.DEFERRED, [], waiting)
    await session.sync(tables.JOB_KINDS, stored.values(), found.values())
    changed = [id for id, job in stored.items() if found.get(id, job) != job]
    await session.execute("names.queue_runs_of_jobs", changed, work.queued_at)
    return found | {NIL: NO_JOB}


async def stores(session: Session, nodes: Collection[Id]) -> dict[Id, Store]:
    return {node: Store(*rest) for node, *rest in await session.fetch("schemas.stores", list(nodes))}


async def _name_jobs(session: Session, ids: list[Id]) -> None:
    old = await session.stored(name_tables.JOB_NODES, "job_id", ids)
    new = job_nodes(map(tuple, await session.fetch("names.rule_jobs", ids)))
    await session.sync(name_tables.JOB_NODES, old, new)
