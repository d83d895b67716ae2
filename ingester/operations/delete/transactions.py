"""What the steps of a delete share."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar
from uuid import UUID

import asyncpg

from ingester.store.connection import Connection
from ingester.store.schema import routines_checksum

T = TypeVar("T")

TRACES_A_STEP = 2000


async def transaction(
    connection: Connection, work: Callable[[], Awaitable[T]], *, projects: bool = False
) -> T:
    """`projects` keeps the projector waiting meanwhile. The work is tried again if it was in others' way."""
    while True:
        try:
            async with connection.transaction(isolation="read_committed"):
                await connection.execute(f"SELECT store.{'lock_catalog' if projects else 'begin_write'}()")
                await connection.execute("SELECT store.begin_deleting($1)", routines_checksum())
                return await work()
        except (asyncpg.LockNotAvailableError, asyncpg.TransactionRollbackError):
            await asyncio.sleep(1)


async def traces(connection: Connection, kind: str) -> list[UUID]:
    statement = "SELECT id FROM store.traces WHERE kind = $1 ORDER BY id LIMIT $2"
    return [id for (id,) in await connection.fetch(statement, kind, TRACES_A_STEP)]
