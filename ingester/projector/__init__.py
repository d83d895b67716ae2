"""Keeps the catalog equal to what the rules make of the facts.

A batch queues what it touched, in its own transaction. A *pass* takes what is queued, loads the facts around
it, calls the rules, and replaces the catalog's rows, all in one transaction. It keeps nothing in memory, so
any process can make the next pass, and one that is killed or frozen has done nothing.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Collection
from functools import partial
from typing import NamedTuple
from weakref import WeakKeyDictionary

import asyncpg

from ingester.projector import (
    copies,
    datasets,
    dead_ends,
    failures,
    intervals,
    names,
    queue,
    recoveries,
    renames,
    runs,
    schemas,
    shared,
    stale,
    tables,
)
from ingester.projector.annotations import edges as site_edges
from ingester.projector.annotations import subjects
from ingester.projector.incidents import clock, columns, failed, late, ledger, stuck, tests, writes
from ingester.projector.queue import Subject, Work
from ingester.projector.session import Session, prepare_for_passes, raw_values, sql
from ingester.projector.statements import edges as sql_edges
from ingester.projector.statements import reading
from ingester.rules.basics import HOUR, Id, grouped
from ingester.settings import Settings
from ingester.store.connection import Connection
from ingester.store.database import Database, is_the_datas_fault
from ingester.store.schema import routines_checksum

log = logging.getLogger(__name__)

__all__ = ["Backlog", "backlog", "catch_up", "database", "drain", "project"]


class Stage(NamedTuple):
    name: str
    subject: Subject
    run: Callable[[Session, Work, list[Id]], Awaitable[None]]
    keys: Callable[[Work], Collection[Id]]
    at_once: int = 5000
    find_more: Callable[[Session, Work], Awaitable[None]] | None = None  # keys that no change names


def _merging(kind: shared.Kind) -> Stage:
    return Stage(
        f"shared {kind.name}",
        "change",
        partial(shared.merge, kind),
        lambda work: {key[0] for key in work.shared[kind.name]},
    )


# Each adds to the work of those after it.
_STAGES = (
    *map(_merging, shared.KINDS),
    Stage("facets", "copy", copies.copy, copies.wanted),
    Stage("names", "name", names.name_datasets, lambda work: work.names, find_more=names.find_lost_datasets),
    Stage("jobs", "job", names.check_jobs, lambda work: work.jobs, find_more=names.find_lost_jobs),
    Stage("annotations", "name", subjects.annotate_datasets, lambda work: work.names | work.renamed),
    Stage("job annotations", "job", subjects.annotate_jobs, lambda work: work.jobs),
    Stage("site's edges", "name", site_edges.project, site_edges.wanted),
    Stage("runs", "run", runs.project, lambda work: work.runs | work.rechecked, 10_000, queue.take_few_runs),
    Stage("members", "dataset", datasets.copy_members, lambda work: work.datasets),
    Stage("edges", "node", intervals.project, lambda work: work.edges, 1000),
    Stage("dead ends", "node", dead_ends.project, lambda work: work.edges),
    Stage("creations", "node", datasets.find_creations, lambda work: work.nodes.keys() | work.signs),
    Stage("sent schemas", "dataset", schemas.copy_members, lambda work: work.datasets),
    Stage("wrapped writes", "node", datasets.find_wrapped_writes, lambda work: work.nodes),
    Stage("carried", "node", renames.carry, lambda work: work.nodes, find_more=renames.find_later_names),
    Stage("writes", "node", datasets.project, lambda work: work.nodes),
    Stage("fields", "node", schemas.project, lambda work: work.nodes, 1000),
    Stage("sql", "node", sql_edges.project, sql_edges.changed_nodes, 50_000),
    Stage("fields from sql", "node", sql_edges.show_fields, lambda work: work.traced, 1000),
    Stage("renames", "node", renames.project, lambda work: work.reshaped),
    Stage("failures", "run", failures.project, lambda work: work.trees, find_more=failures.find_waiting),
    Stage("recoveries", "run", recoveries.project, lambda work: work.failures),
    Stage("failing jobs", "job", recoveries.note_jobs, lambda work: work.failing_jobs),
    Stage("failed", "episodes", failed.project, lambda work: work.episodes, find_more=failed.find_more),
    Stage("failed tests", "node", tests.project, lambda work: work.tested, find_more=tests.find_more),
    Stage("lost columns", "node", columns.project, lambda work: work.refielded, find_more=columns.find_more),
    Stage("list of writes", "node", writes.project, lambda work: work.nodes),
    Stage("volume", "node", writes.judge_counts, lambda work: work.recounted, 1000),
    Stage("rhythm", "node", late.expect, lambda work: work.rewritten | work.restated.keys(), 1000),
    Stage("stuck", "run", stuck.project, lambda work: work.runs | work.rechecked),
)
_TRY_AGAIN_AFTER = HOUR // 6  # so that a subject that never changes again gains from a fixed rule
_FROZEN_AFTER = 20  # seconds, as in `pass.begin`
_ENOUGH_FOR_A_PASS = 5000  # subjects
_WAIT = 0.05  # seconds, for another projector
_SMALL_CATALOG = 16_384  # bytes, as in `pass.now`
_planned_at: WeakKeyDictionary[Connection, int] = WeakKeyDictionary()


class Backlog(NamedTuple):
    """What is queued and due."""

    subjects: int  # runs, jobs and datasets
    seconds: float  # since the oldest change
    batch_seconds: float  # the same among what workers have just stored
    errors: int  # subjects that a stage could not handle

    def is_worth_waiting_for(self, seconds: float) -> bool:
        """Whether a pass with more would still be short, and nothing has waited that long yet."""
        return self.seconds < seconds and self.subjects < _ENOUGH_FOR_A_PASS


def database(settings: Settings) -> Database:
    """A connection for `project` and `drain`."""
    return Database(settings, keeps_plans=True, prepare=prepare_for_passes)


async def project(connection: Connection) -> bool:
    """Makes one pass, unless another process is. Returns whether it took anything."""
    if await connection.fetch(sql("pass.is_under_way"), _FROZEN_AFTER):
        return False
    try:
        async with connection.transaction(isolation="repeatable_read"):
            await connection.execute(sql("pass.begin"))
            ((now, size),) = await connection.fetch(sql("pass.now"), routines_checksum())
            await _renew_plans(connection, size)
            session = Session(connection, now)
            taken = await queue.take(session)
            for work in taken:
                await _do(session, work)
            has_rung = await clock.tick(session)
    except asyncpg.LockNotAvailableError:
        return False
    return bool(taken) or has_rung


async def backlog(connection: Connection) -> Backlog:
    return Backlog(*(await connection.fetch(sql("queue.backlog")))[0])


async def catch_up(connection: Connection, report: Callable[[Backlog], None] | None = None) -> None:
    """Returns once the catalog shows all that is committed now, whoever makes the passes."""
    async with raw_values(connection):
        await drain(connection, report)


async def drain(connection: Connection, report: Callable[[Backlog], None] | None = None) -> None:
    """The same, on a connection of `database`."""
    began = await connection.fetchval("SELECT clock_timestamp()")
    while await connection.fetchval(sql("queue.is_behind"), began):
        if report:
            report(await backlog(connection))
        if not (await reading.read_some(connection) | await project(connection)):
            await asyncio.sleep(_WAIT)


async def _renew_plans(connection: Connection, size: int) -> None:
    """While a table is small, any of its indexes looks as good as its key. Such a plan would later read a
    dataset's whole history for each look-up, until autovacuum came round."""
    if size >= 8 * _planned_at.setdefault(connection, max(size, _SMALL_CATALOG)):
        await connection.execute("DISCARD PLANS")
        _planned_at[connection] = size


async def _do(session: Session, work: Work) -> None:
    stored = [tables.Error(*row) for row in await session.connection.fetch(sql("pass.errors"))]
    errors = grouped(stored, lambda each: each.stage)
    if work.sweeps:
        await ledger.doubt_all(session, work)
    for stage in _STAGES:
        for error in errors.get(stage.name, ()):
            if error.failed_at <= session.now - _TRY_AGAIN_AFTER:
                work.start_afresh(stage.subject, error.id, error.changes)
    for stage in _STAGES:
        await _run(stage, session, work, {each.id: each.changes for each in errors.get(stage.name, ())})
    await stale.project(session, work)
    await session.execute("versions.delete_unused_sets", list(work.left_sets))
    if work.sweeps:
        await session.connection.execute(sql("pass.sweep"))


async def _run(stage: Stage, session: Session, work: Work, failed_before: dict[Id, bytes | None]) -> None:
    if stage.find_more:
        await stage.find_more(session, work)
    keys = sorted(stage.keys(work))
    for id in (again := failed_before.keys() & keys):
        work.start_afresh(stage.subject, id, failed_before[id])
    await session.execute("pass.forget_errors", list(again), stage.name)
    for start in range(0, len(keys), stage.at_once):
        await _isolating(stage, session, work, keys[start : start + stage.at_once])


async def _isolating(stage: Stage, session: Session, work: Work, keys: list[Id]) -> None:
    """Halves the keys until one that the stage cannot handle is alone."""
    try:
        async with session.connection.transaction():
            await stage.run(session, work, keys)
        return
    except (OSError, asyncpg.InterfaceError, asyncpg.InternalClientError) as error:
        if not isinstance(error, ValueError):  # which is a value that the driver cannot encode
            raise
        reason = type(error).__name__
    except Exception as error:
        if isinstance(error, asyncpg.PostgresError) and not is_the_datas_fault(error):
            raise
        reason = type(error).__name__
        if len(keys) == 1:
            log.exception("The projector cannot work out the %s of %s", stage.name, keys[0].hex())
    if middle := len(keys) // 2:
        await _isolating(stage, session, work, keys[:middle])
        await _isolating(stage, session, work, keys[middle:])
    else:
        (id,) = keys
        changes = work.shared.of(id) if stage.subject == "change" else None
        await session.sync(tables.ERRORS, [], [tables.Error(stage.name, id, reason, session.now, changes)])
        work.start_afresh(stage.subject, id)  # the later stages cannot tell what it would have changed
