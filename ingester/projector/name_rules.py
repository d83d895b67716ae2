"""Puts a site's naming rules in force in one transaction, in place of the projector, and tells what moved."""

from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, Literal, NamedTuple

import asyncpg

from ingester.projector import name_tables, names, nodes
from ingester.projector.queue import Work
from ingester.projector.session import Session, raw_values, sql
from ingester.rules.basics import Id
from ingester.rules.names import JobNode, Spelling, job_nodes
from ingester.store.connection import Connection
from ingester.store.schema import routines_checksum

_FEW = 8  # up to one name in so many, to follow each change is quicker than to start from scratch
Rows = list[tuple[Any, ...]]  # of `store.name_rules`


class Name(NamedTuple):
    namespace: str
    name: str


class Report(NamedTuple):
    """A node that gained or lost members, and kept others, is given as a move to itself."""

    moves: set[tuple[str, Name, Name]]  # dataset or job, the old canonical name, the new
    was_temporary: set[Name]
    is_temporary: set[Name]


class _Matched(NamedTuple):
    """What the new rules make of the datasets and jobs at one moment."""

    old_rules: list[asyncpg.Record]
    datasets: set[Id]
    respelled: dict[Id, tuple[Any, ...]]  # the spellings that differ from the stored ones
    jobs: set[Id]
    job_nodes: list[JobNode]


async def replace(connection: Connection, rules: Rows, *, dry_run: bool) -> Report:
    async with raw_values(connection):
        # Patterns may be slow, so they are matched before the projector is kept waiting.
        async with connection.transaction(isolation="repeatable_read", readonly=True):
            matched = await _match(connection, rules, set(), set())
        async with in_the_projectors_place(connection, "repeatable_read", dry_run) as session:
            return await _replace(session, rules, matched)


@asynccontextmanager
async def in_the_projectors_place(
    connection: Connection, isolation: Literal["repeatable_read", "read_committed"], dry_run: bool
) -> AsyncIterator[Session]:
    """One transaction, on a connection with `raw_values`. A dry run undoes all that it did."""
    async with connection.transaction(isolation=isolation):
        for statement in ("name_rules.lock", "pass.begin", "name_rules.begin"):
            await connection.execute(sql(statement))
        session = Session(connection, await connection.fetchval(sql("pass.now"), routines_checksum()))
        await connection.execute("SAVEPOINT as_it_was")
        yield session
        if dry_run:
            await connection.execute("ROLLBACK TO as_it_was")


async def _match(connection: Connection, rules: Rows, but_datasets: set[Id], but_jobs: set[Id]) -> _Matched:
    datasets, jobs = await _ids(connection, "datasets"), await _ids(connection, "jobs")
    spelled = await connection.fetch(sql("name_rules.respell"), list(datasets - but_datasets), rules)
    ruled = await connection.fetch(sql("name_rules.rule_jobs"), list(jobs - but_jobs), rules)
    return _Matched(
        await connection.fetch(sql("name_rules.in_force")),
        datasets,
        {row[0]: tuple(row) for row in spelled},
        jobs,
        job_nodes(map(tuple, ruled)),
    )


async def _replace(session: Session, rules: Rows, early: _Matched) -> Report:
    connection = session.connection
    if early.old_rules != await connection.fetch(sql("name_rules.in_force")):
        early = _Matched([], set(), {}, set(), [])  # it was compared with what other rules had stored
    late = await _match(connection, rules, early.datasets, early.jobs)
    before, was_temporary = await _namings(connection), await _temporary(connection)
    await connection.execute(sql("name_rules.delete"))
    await session.execute("name_rules.insert", rules)

    # What is gone loses its rows now, or it could come back to those of the old rules.
    spelled = {id: each for id, each in (early.respelled | late.respelled).items() if id in late.datasets}
    ids = spelled.keys() | (await _ids(connection, "spelled") - late.datasets)
    new = await names.as_declared(session, [Spelling(*each) for each in spelled.values()])
    if len(ids) * _FEW > len(late.datasets):
        changed = await nodes.regroup_all(session, ids, new)
    else:
        old = await session.stored(name_tables.SPELLINGS, "dataset_id", ids)
        changed = await nodes.regroup(session, ids, old, new)
    lost_jobs = [id for (id,) in await connection.fetch(sql("names.lost_jobs"))]
    await names.check_jobs(session, Work(session.now), lost_jobs)
    renamed = await session.sync(
        name_tables.JOB_NODES,
        await session.stored(name_tables.JOB_NODES, "job_id", late.jobs),
        [each for each in (*early.job_nodes, *late.job_nodes) if each.job_id in late.jobs],
    )
    await connection.execute(sql("name_rules.queue"), list(changed), list({each.job_id for each in renamed}))
    return Report(await _moves(session, before), was_temporary, await _temporary(connection))


async def _ids(connection: Connection, what: str) -> set[Id]:
    return {id for (id,) in await connection.fetch(sql(f"name_rules.{what}"))}


async def _temporary(connection: Connection) -> set[Name]:
    return {Name(*row) for row in await connection.fetch(sql("name_rules.temporary"))}


async def _namings(connection: Connection) -> dict[tuple[str, Id], tuple[Id, Name]]:
    """The node of each dataset and job that is not its own."""
    rows = await connection.fetch(sql("name_rules.namings"))
    return {(kind, id): (node, Name(*name)) for kind, id, node, *name in rows}


async def _moves(
    session: Session, before: dict[tuple[str, Id], tuple[Id, Name]]
) -> set[tuple[str, Name, Name]]:
    after = await _namings(session.connection)
    moved = {each for each in before.keys() | after.keys() if before.get(each) != after.get(each)}
    moves, involved, arrivals = set(), set(), Counter[tuple[str, Id]]()
    for kind, id, *name in await session.fetch("name_rules.own_names", list({id for _, id in moved})):
        if (kind, id) in moved:
            old, new = (side.get((kind, id), (id, Name(*name))) for side in (before, after))
            moves.add((kind, old[1], new[1]))
            involved |= {(kind, *old), (kind, *new)}
            arrivals[kind, new[0]] += 1

    sizes = Counter((kind, node) for (kind, _), (node, _) in after.items())
    for kind, id, *_ in await session.fetch("name_rules.own_names", list({node for _, node, _ in involved})):
        sizes[kind, id] += (kind, id) not in after
    return moves | {
        (kind, name, name) for kind, node, name in involved if arrivals[kind, node] < sizes[kind, node]
    }
