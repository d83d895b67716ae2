"""What the commands that only read schema `lineage` share."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

import asyncpg
import typer

from ingester.settings import Settings
from ingester.store.connection import Connection, connected
from ingester.store.migrations import require_current

T = TypeVar("T")

_MISSING = (
    *(asyncpg.InvalidSchemaNameError, asyncpg.UndefinedTableError),
    *(asyncpg.UndefinedFunctionError, asyncpg.UndefinedColumnError),
)
LARGEST = 2**31 - 1  # of Postgres's integers


def query(settings: Settings, work: Callable[[Connection], Awaitable[T]]) -> T:
    """Runs `work` on one snapshot. Only a failure looks at the schema's version, which a reader may not."""

    async def run() -> T:
        async with connected(settings) as connection:
            try:
                await connection.execute(
                    "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL jit = off"
                )
                result = await work(connection)
                await connection.execute("COMMIT")  # or a pooler would close its own connection too
            except _MISSING:
                await connection.execute("ROLLBACK")
                with suppress(asyncpg.InsufficientPrivilegeError):
                    await require_current(connection)
                raise
            return result

    return asyncio.run(run())


def text(value: str | None) -> str | None:
    """A callback for an argument that goes to Postgres, which takes no stray byte."""
    if value is not None and any(c == "\0" or "\ud800" <= c <= "\udfff" for c in value):
        raise typer.BadParameter("must be UTF-8 text")
    return value
