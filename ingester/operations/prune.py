"""Removes what is older than a cutoff, in short steps between the workers' batches."""

import asyncio
import time
from collections.abc import AsyncIterator
from datetime import datetime
from typing import Any
from uuid import UUID, uuid4

import asyncpg

from ingester.store import sql
from ingester.store.connection import Connection

# Each frees what the later ones can then remove.
_STEPS = ("runs", "other_events", "dead_letters", "job_versions", "job_edges", "history", "jobs", "datasets")
_STEP_SIZE = 1000


async def estimate(connection: Connection, cutoff: datetime) -> dict[str, int]:
    (row,) = await connection.fetch(sql("prune/estimate"), cutoff)
    return dict(row)


async def prune(
    connection: Connection, cutoff: datetime, step_size: int = _STEP_SIZE
) -> AsyncIterator[tuple[str, int]]:
    """Yields what each step removed, and how many. It may be abandoned at any point."""
    pruner = await _take_over(connection, cutoff)
    for what in _STEPS:
        start = 0
        while rows := await connection.fetch(sql(f"prune/{what}"), cutoff, UUID(int=start), step_size):
            ids = [id for (id,) in rows]
            (removed,) = await _step(
                connection, "SELECT store.prune_step($1, $2, $3, $4)", pruner, what, cutoff, ids
            )
            yield what, removed
            if (start := ids[-1].int + 1) >= 2**128:
                break
    async for removed in _sweep_facets(connection, pruner, step_size):
        yield "facets", removed


async def sweep_facets(connection: Connection) -> AsyncIterator[int]:
    """Removes the facet bodies that nothing uses, and nothing else."""
    async for removed in _sweep_facets(connection, await _take_over(connection, None), _STEP_SIZE):
        yield removed


async def _take_over(connection: Connection, cutoff: datetime | None) -> UUID:
    pruner = uuid4()
    async with connection.transaction():
        await connection.execute("LOCK store.pruner IN EXCLUSIVE MODE")
        await connection.execute(sql("prune/begin"), pruner, cutoff)
    return pruner


async def _sweep_facets(connection: Connection, pruner: UUID, step_size: int) -> AsyncIterator[int]:
    (began,) = await _step(connection, "SELECT store.pause_writers($1)", pruner)
    async with connection.transaction():
        await connection.execute("SET LOCAL enable_nestloop = off; SET LOCAL work_mem = '64MB'")
        await connection.execute(sql("prune/find_unused_facets"), pruner)
    # That may have taken long. Catch up with the workers before any step that keeps them waiting.
    (since,) = await _step(connection, "SELECT store.pause_writers($1)", pruner)
    await connection.execute("SELECT store.spare_facets($1, $2, $3)", pruner, began, since)
    removed = 1
    while removed:
        since, removed = await _step(
            connection, "SELECT * FROM store.sweep_facets($1, $2, $3)", pruner, 4 * step_size, since
        )
        yield removed


async def _step(connection: Connection, statement: str, *arguments: Any) -> asyncpg.Record:
    while True:
        began = time.monotonic()
        try:
            async with connection.transaction(isolation="read_committed"):
                # If this process is frozen before its commit, the workers must not wait for it.
                await connection.execute("SET LOCAL idle_in_transaction_session_timeout = '10s'")
                (row,) = await connection.fetch(statement, *arguments)
            return row
        except asyncpg.LockNotAvailableError:
            continue
        finally:
            await asyncio.sleep(min(time.monotonic() - began, 1))  # the workers' turn
