"""Removes what is older than a cutoff, in short steps between the workers' batches."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from datetime import UTC, datetime
from functools import partial
from math import inf
from typing import Any
from uuid import UUID, uuid4

import asyncpg

from ingester import projector
from ingester.store import sql
from ingester.store.connection import Connection

log = logging.getLogger(__name__)

Removals = AsyncIterator[tuple[str, int]]

# Each frees what the later ones can then remove.
_LATER_STEPS = ("dead_letters", "job_edges", "history", "jobs", "datasets")
_STEP_SIZE = 1000
_TRIES_TO_DROP = 5
_END_OF_TIME = datetime.max.replace(tzinfo=UTC)
_PRUNE = "SELECT store.prune_step($1, $2, $3, $4)"


async def estimate(connection: Connection, cutoff: datetime) -> dict[str, int]:
    await projector.catch_up(connection)
    trial = connection.transaction()
    await trial.start()
    try:
        await _spare(connection, cutoff)
        (row,) = await connection.fetch(sql("prune/estimate"), cutoff)
    finally:
        await trial.rollback()
    return dict(row)


async def prune(connection: Connection, cutoff: datetime, step_size: int = _STEP_SIZE) -> Removals:
    """Yields what each step removed, and how many. It may be abandoned at any point."""
    pruner = await _take_over(connection, cutoff)
    await _tell_the_projector(connection)  # of what an abandoned prune removed
    async with connection.transaction(isolation="repeatable_read"):
        await _spare(connection, cutoff)
    pruned = [id for (id,) in await connection.fetch(sql("prune/lingering_events"), cutoff)]
    for start in range(0, len(pruned), step_size):
        await _step(connection, _PRUNE, pruner, "lingering_events", cutoff, pruned[start : start + step_size])
    await _step(connection, "SELECT store.close_periods($1, $2)", pruner, cutoff)
    by_id = partial(_prune_by_id, connection, pruner, cutoff, step_size)
    for stage in (
        _prune_runs(connection, pruner, cutoff, step_size),
        by_id("other_events"),
        _drop_periods(connection, pruner, step_size),
        by_id("stand_ins"),
    ):
        async for each in stage:
            yield each
    await _tell_the_projector(connection)
    await connection.execute(sql("prune/spare_claims"), cutoff)
    for what in _LATER_STEPS:
        async for each in by_id(what):
            yield each
    await projector.catch_up(connection)
    await connection.execute(sql("prune/finish"))
    await _step(connection, _PRUNE, pruner, "counts", cutoff, None)
    async for removed in _sweep_facets(connection, pruner, cutoff, step_size):
        yield "facets", removed


async def sweep_facets(connection: Connection) -> AsyncIterator[int]:
    """Removes the facet bodies that nothing uses, and nothing else."""
    pruner = await _take_over(connection, None)
    async for removed in _sweep_facets(connection, pruner, _END_OF_TIME, _STEP_SIZE):
        yield removed


async def _spare(connection: Connection, cutoff: datetime) -> None:
    """Finds the old runs and events that current answers rest on."""
    await connection.execute("DELETE FROM store.spared; SET LOCAL jit = off; SET LOCAL work_mem = '64MB'")
    await connection.execute(sql("prune/spare"), cutoff)
    while await connection.execute(sql("prune/spare_more"), cutoff) != "INSERT 0 0":
        pass


async def _tell_the_projector(connection: Connection) -> None:
    await connection.execute(sql("prune/release"))
    await projector.catch_up(connection)


async def _prune_runs(connection: Connection, pruner: UUID, cutoff: datetime, step_size: int) -> Removals:
    since = "-infinity"
    while rows := await connection.fetch(sql("prune/runs"), cutoff, since, step_size):
        (removed,) = await _step(connection, _PRUNE, pruner, "runs", cutoff, [id for id, _ in rows])
        yield "runs", removed
        since = rows[-1][1]


async def _prune_by_id(
    connection: Connection, pruner: UUID, cutoff: datetime, step_size: int, what: str
) -> Removals:
    start = 0
    while rows := await connection.fetch(sql(f"prune/{what}"), cutoff, UUID(int=start), step_size):
        ids = [id for (id,) in rows]
        (removed,) = await _step(connection, _PRUNE, pruner, what, cutoff, ids)
        yield what, removed
        if (start := ids[-1].int + 1) >= 2**128:
            break


async def _drop_periods(connection: Connection, pruner: UUID, step_size: int) -> Removals:
    """The closing ones. By now their events are those of pruned runs, and those that must first be saved."""
    runs = await connection.fetchval("SELECT store.outliving_runs()")
    for start in range(0, len(runs) + 1, step_size):
        some = runs[start : start + step_size]
        while (await _step(connection, "SELECT store.save_events($1, $2, $3)", pruner, some, step_size))[0]:
            pass
    try:
        drop = "SELECT store.drop_period($1)"
        while (facets := (await _step(connection, drop, pruner, tries=_TRIES_TO_DROP))[0]) is not None:
            yield "periods", 1
            yield "facets", facets
    except asyncpg.LockNotAvailableError:
        log.warning("A long query or a backup keeps old partitions from being dropped; deleting their rows")
        while (await _step(connection, "SELECT store.empty_periods($1, $2)", pruner, 4 * step_size))[0]:
            pass


async def _take_over(connection: Connection, cutoff: datetime | None) -> UUID:
    pruner = uuid4()
    async with connection.transaction():
        await connection.execute("LOCK store.pruner IN EXCLUSIVE MODE")
        await connection.execute(sql("prune/begin"), pruner, cutoff)
    return pruner


async def _sweep_facets(
    connection: Connection, pruner: UUID, cutoff: datetime, step_size: int
) -> AsyncIterator[int]:
    (began,) = await _step(connection, "SELECT store.pause_writers($1)", pruner)
    async with connection.transaction():
        await connection.execute("SET LOCAL enable_nestloop = off; SET LOCAL work_mem = '64MB'")
        await connection.execute(sql("prune/find_unused_facets"), pruner, cutoff)
    # That may have taken long. Catch up with the workers before any step that keeps them waiting.
    (since,) = await _step(connection, "SELECT store.pause_writers($1)", pruner)
    await connection.execute("SELECT store.spare_facets($1, $2, $3)", pruner, began, since)
    removed = 1
    while removed:
        since, removed = await _step(
            connection, "SELECT * FROM store.sweep_facets($1, $2, $3)", pruner, 4 * step_size, since
        )
        yield removed


async def _step(
    connection: Connection, statement: str, *arguments: Any, tries: float = inf
) -> asyncpg.Record:
    while True:
        began, was_in_the_way = time.monotonic(), True
        try:
            async with connection.transaction(isolation="read_committed"):
                # If this process is frozen before its commit, the workers must not wait for it.
                await connection.execute("SET LOCAL idle_in_transaction_session_timeout = '10s'")
                (row,) = await connection.fetch(statement, *arguments)
                was_in_the_way = await connection.fetchval(sql("prune/is_in_the_way"))
            return row
        except asyncpg.LockNotAvailableError:
            if not (tries := tries - 1):
                raise
        finally:
            if was_in_the_way:
                await asyncio.sleep(min(time.monotonic() - began, 1))  # the workers' turn
