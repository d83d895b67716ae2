"""Removes what is older than a cutoff, in short steps between the workers' batches."""

import asyncio
import time
from collections.abc import AsyncIterator
from datetime import datetime
from functools import partial
from uuid import UUID, uuid4

import asyncpg

from ingester import projector
from ingester.rules.incidents import rhythm
from ingester.store import sql
from ingester.store.connection import Connection

Removals = AsyncIterator[tuple[str, int]]

# Each frees what the later ones can then remove.
_LATER_STEPS = ("dead_letters", "tests", "job_edges", "history", "jobs", "datasets")
_STEP_SIZE = 1000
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


async def prune(
    connection: Connection, cutoff: datetime, step_size: int = _STEP_SIZE, *, unarchived_too: bool = False
) -> Removals:
    """Yields what each step removed, and how many. It may be abandoned at any point."""
    pruner = await _take_over(connection, cutoff)
    if unarchived_too:
        await connection.execute("UPDATE store.archive SET waived_for = $1", pruner)
    await _tell_the_projector(connection)  # of what an abandoned prune removed
    async with connection.transaction(isolation="repeatable_read"):
        await _spare(connection, cutoff)
    await _without_jit(connection, "keep_rhythms", cutoff, rhythm.RECENT, rhythm.SPACING)
    by_id = partial(_prune_by_id, connection, pruner, cutoff, step_size)
    for stage in (_prune_runs(connection, pruner, cutoff, step_size), by_id("other_events")):
        async for each in stage:
            yield each
    while await _step(connection, pruner, "packs", cutoff, []):
        pass
    await _tell_the_projector(connection)
    await connection.execute(sql("prune/spare_source_facets"), cutoff)
    for what in _LATER_STEPS:
        if what == "datasets":
            await connection.execute(sql("prune/spare_links"), cutoff)
        async for each in by_id(what):
            yield each
    await projector.catch_up(connection)
    await connection.execute(sql("prune/finish"))
    await _without_jit(connection, "incidents", cutoff)
    await _step(connection, pruner, "counts", cutoff, [])


async def _spare(connection: Connection, cutoff: datetime) -> None:
    """Finds the old runs and events that current answers rest on."""
    await connection.execute("DELETE FROM store.spared; SET LOCAL jit = off; SET LOCAL work_mem = '64MB'")
    await connection.execute(sql("prune/spare"), cutoff)
    while await connection.execute(sql("prune/spare_more"), cutoff) != "INSERT 0 0":
        pass


async def _without_jit(connection: Connection, statement: str, *arguments: object) -> None:
    async with connection.transaction(isolation="read_committed"):
        await connection.execute("SET LOCAL jit = off")
        await connection.execute(sql(f"prune/{statement}"), *arguments)


async def _tell_the_projector(connection: Connection) -> None:
    await connection.execute(sql("prune/release"))
    await projector.catch_up(connection)


async def _prune_runs(connection: Connection, pruner: UUID, cutoff: datetime, step_size: int) -> Removals:
    since = "-infinity"
    while rows := await connection.fetch(sql("prune/runs"), cutoff, since, step_size):
        ids = [id for id, _ in rows]
        yield "runs", (removed := await _step(connection, pruner, "runs", cutoff, ids))
        if not removed:  # they have changes in the queue
            await projector.catch_up(connection)
        since = rows[-1][1]


async def _prune_by_id(
    connection: Connection, pruner: UUID, cutoff: datetime, step_size: int, what: str
) -> Removals:
    start = 0
    while rows := await connection.fetch(sql(f"prune/{what}"), cutoff, UUID(int=start), step_size):
        ids = [id for (id,) in rows]
        yield what, await _step(connection, pruner, what, cutoff, ids)
        if (start := ids[-1].int + 1) >= 2**128:
            break


async def _take_over(connection: Connection, cutoff: datetime) -> UUID:
    pruner = uuid4()
    async with connection.transaction():
        await connection.execute("LOCK store.pruner IN EXCLUSIVE MODE")
        await connection.execute(sql("prune/begin"), pruner, cutoff)
    return pruner


async def _step(connection: Connection, pruner: UUID, what: str, cutoff: datetime, ids: list[UUID]) -> int:
    while True:
        began, was_in_the_way = time.monotonic(), True
        try:
            async with connection.transaction(isolation="read_committed"):
                # If this process is frozen before its commit, the workers must not wait for it.
                await connection.execute("SET LOCAL idle_in_transaction_session_timeout = '10s'")
                removed: int = await connection.fetchval(_PRUNE, pruner, what, cutoff, ids)
                was_in_the_way = await connection.fetchval(sql("prune/is_in_the_way"))
            return removed
        except asyncpg.LockNotAvailableError:
            pass
        finally:
            if was_in_the_way:
                await asyncio.sleep(min(time.monotonic() - began, 1))  # the workers' turn
