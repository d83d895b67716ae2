"""The one process that rebuilds, and its transactions."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from typing import Any, TypeVar
from uuid import UUID, uuid4

import asyncpg

from ingester.settings.parsing import MIB
from ingester.store.connection import Connection

T = TypeVar("T")

PORTION_SIZE = 500
_PORTION_BYTES = 8 * MIB
_TAKEN_OVER = "LI002"


class TakenOver(Exception):
    """Another process goes on with the rebuild."""


class Rebuilder:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.id = uuid4()

    async def transaction(self, work: Callable[[], Awaitable[T]], *, alone: bool, renames: bool = False) -> T:
        """`alone` keeps the workers waiting meanwhile, and `renames` the projector.

        Inside another, it is a part of that one."""
        if self.connection.is_in_transaction():
            return await work()
        while True:
            try:
                async with self.connection.transaction(isolation="read_committed"):
                    if renames:
                        await self.connection.execute("SELECT store.lock_catalog()")
                    await self.connection.execute("SELECT store.go_on_rebuilding($1, $2)", self.id, alone)
                    return await work()
            except (asyncpg.LockNotAvailableError, asyncpg.TransactionRollbackError):
                await asyncio.sleep(1)
            except asyncpg.PostgresError as error:
                if error.sqlstate == _TAKEN_OVER:
                    raise TakenOver from None
                raise

    async def execute(self, *statements: tuple[Any, ...], alone: bool = False, renames: bool = False) -> None:
        """Each is its text, then its arguments."""

        async def work() -> None:
            for each in statements:
                await self.connection.execute(*each)

        await self.transaction(work, alone=alone, renames=renames)

    async def portions(self, function: str, ids: Sequence[UUID]) -> AsyncIterator[list[asyncpg.Record]]:
        """What `stored_events` or `stored_facets` gives for the ids that have not been pruned."""
        done = 0
        while wanted := ids[done : done + PORTION_SIZE]:
            rows = await self.connection.fetch(
                f"SELECT * FROM store.{function}($1, $2)", wanted, _PORTION_BYTES
            )
            done += len(rows)
            yield [row for row in rows if row[-1] is not None]
