"""A connection that outlasts outages: each call is repeated until Postgres accepts or refuses it."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

import asyncpg

from ingester.observability.errors import UserError
from ingester.observability.outage import Outage
from ingester.settings import Settings
from ingester.store.connection import Connection, connect, describe

T = TypeVar("T")

_BAD_DATA = ("22", "54")  # SQLSTATE classes: data exception, limit exceeded
_BUGS = ("21", "23", "3F", "42", "LI")  # no wait mends these; LI is our own
_NO_PRIVILEGE = "42501"  # but a GRANT mends this
_LONGEST_TIMEOUT = 1800


class Refused(Exception):
    """Postgres will never take this data. The text is a SQLSTATE and its name, never the data."""


class Database:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._connection: Connection | None = None
        self._outage = Outage("postgres")

    async def call(self, work: Callable[[Connection], Awaitable[T]]) -> T:
        """`work` must be safe to repeat: a connection can break after the commit."""
        timeout = self._settings.database_timeout
        while True:
            try:
                self._connection = self._connection or await connect(self._settings)
                async with asyncio.timeout(timeout):
                    result = await work(self._connection)
            except asyncpg.PostgresError as error:
                state = error.sqlstate or ""
                if state.startswith(_BAD_DATA):
                    self._outage.over()
                    raise Refused(f"SQLSTATE {state}, {type(error).__name__}") from None
                if state.startswith(_BUGS) and state != _NO_PRIVILEGE:
                    self._outage.over()
                    raise
                await self._start_over(error)
            except TimeoutError as error:
                timeout = max(timeout, min(timeout * 2, _LONGEST_TIMEOUT))  # it may be slow rather than hung
                await self._start_over(error)
            except (OSError, UserError, asyncpg.InterfaceError, asyncpg.InternalClientError) as error:
                await self._start_over(error)
            else:
                self._outage.over()
                return result

    def close(self) -> None:
        if self._connection:
            self._connection.terminate()
            self._connection = None

    async def _start_over(self, error: Exception) -> None:
        self.close()  # after a failover the same address leads to another server
        await self._outage.back_off(describe(error))
