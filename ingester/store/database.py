"""A connection that outlasts outages: each call is repeated until Postgres accepts or refuses it."""

import asyncio
import logging
import re
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

import asyncpg

from ingester.observability import metrics
from ingester.observability.errors import UserError
from ingester.observability.outage import Outage
from ingester.settings import Settings
from ingester.store import sql
from ingester.store.connection import Connection, connect, connected, describe

log = logging.getLogger(__name__)

T = TypeVar("T")

_BAD_DATA = ("22", "54")  # SQLSTATE classes: data exception, limit exceeded
_BUGS = ("21", "23", "3F", "42", "LI")  # no wait fixes these; LI is our own
_NO_PRIVILEGE = "42501"  # but a GRANT fixes this
_CANCELLED, _LOCK_TIMEOUT = "57014", "55P03"
_LONGEST_TIMEOUT, _LOOK_TIMEOUT, _ROLLBACK_TIMEOUT = 1800, 5, 2
# The limits of a whole server or table share their SQLSTATEs with those of one value: transaction ids,
# multixacts, a table's size, a sequence's end. The file that raised one tells, in any language.
_SERVER_LIMITS = ("varsup.c", "multixact.c", "md.c", "bufmgr.c", "sequence.c")
_WRAPAROUND = re.compile("wraparound|not accepting commands")  # as a fork of Postgres might say it


class Refused(Exception):
    """Postgres will never take this data. The text is a SQLSTATE and its name, never the data."""


class TimedOut(Exception):
    """Postgres cancelled a statement that the caller can make smaller."""


class Database:
    """One connection. Calls take turns."""

    def __init__(
        self,
        settings: Settings,
        *,
        keeps_plans: bool = False,
        prepare: Callable[[Connection], Awaitable[None]] | None = None,
    ) -> None:
        """`prepare` is called on each new connection."""
        self._settings = settings
        self._keeps_plans = keeps_plans
        self._prepare = prepare
        self._connection: Connection | None = None
        self._turn = asyncio.Lock()
        self._outage = Outage("postgres")

    async def call(self, work: Callable[[Connection], Awaitable[T]], *, divisible: bool = False) -> T:
        """`work` must be safe to repeat: a connection can break after the commit."""
        async with self._turn:
            return await self._repeat(work, divisible)

    def close(self) -> None:
        if self._connection:
            self._connection.terminate()
            self._connection = None

    async def _repeat(self, work: Callable[[Connection], Awaitable[T]], divisible: bool) -> T:
        timeout = self._settings.database_timeout
        while True:
            began = time.monotonic()
            try:
                if not self._connection:
                    self._connection = await connect(
                        self._settings, writable=True, keeps_plans=self._keeps_plans
                    )
                    for step in filter(None, (_require_primary, self._prepare)):
                        await self._while_alive(self._connection, step, timeout)
                result = await self._while_alive(self._connection, work, timeout)
            except asyncpg.PostgresError as error:
                state = error.sqlstate or ""
                if state.startswith(_BAD_DATA) and not _is_the_servers_limit(error):
                    self._outage.over()
                    raise Refused(f"SQLSTATE {state}, {type(error).__name__}") from None
                if state.startswith(_BUGS) and state != _NO_PRIVILEGE:
                    self._outage.over()
                    raise
                if state == _CANCELLED and divisible:
                    self._report_slow(time.monotonic() - began, f"{describe(error)}; trying in halves")
                    raise TimedOut from None
                if state in (_CANCELLED, _LOCK_TIMEOUT):
                    self._report_slow(time.monotonic() - began, f"{describe(error)}; trying again")
                    await asyncio.sleep(1)
                else:
                    await self._start_over(error)
            except TimeoutError as error:
                timeout = max(timeout, min(timeout * 2, _LONGEST_TIMEOUT))  # a pooler hides a slow statement
                await self._start_over(error)
            except (OSError, UserError, asyncpg.InterfaceError, asyncpg.InternalClientError) as error:
                await self._start_over(error)
            else:
                self._outage.over()
                return result

    async def _while_alive(
        self, connection: Connection, work: Callable[[Connection], Awaitable[T]], timeout: float
    ) -> T:
        """Gives up on silence only if Postgres is not at work: a second try would just add to its load."""
        began = time.monotonic()

        async def watch() -> None:
            await asyncio.sleep(timeout)
            while activity := await self._activity(connection, timeout / 2):
                self._report_slow(time.monotonic() - began, f"it is {activity}; still waiting")
                await asyncio.sleep(timeout)
            deadline.reschedule(0)
            await asyncio.sleep(_ROLLBACK_TIMEOUT)  # which would wait for ever on a silent connection
            connection.terminate()
            last_deadline.reschedule(0)

        async with asyncio.timeout(None) as last_deadline, asyncio.timeout(None) as deadline:
            watching = asyncio.create_task(watch())
            try:
                return await work(connection)
            except asyncpg.InterfaceError:  # from the rollback of an outer transaction
                if last_deadline.expired():
                    raise TimeoutError from None
                raise
            finally:
                watching.cancel()

    async def _activity(self, connection: Connection, age: float) -> str | None:
        try:
            async with asyncio.timeout(_LOOK_TIMEOUT), connected(self._settings, beside=connection) as other:
                activity: str | None = await other.fetchval(sql("activity"), connection.get_server_pid(), age)
                return activity
        except Exception:  # whatever the cause, the next try will meet and report it
            return None

    def _report_slow(self, seconds: float, detail: str) -> None:
        self._outage.over()
        metrics.SLOW_STATEMENTS.inc()
        log.warning("Postgres is up, but a statement is slow: after %.0f s, %s", seconds, detail)

    async def _start_over(self, error: Exception) -> None:
        self.close()  # after a failover the same address leads to another server
        if (task := asyncio.current_task()) and task.cancelling():
            raise asyncio.CancelledError  # what failed was the rollback of a call that was cancelled
        await self._outage.back_off(describe(error))


async def _require_primary(connection: Connection) -> None:
    await connection.execute(sql("require_primary"))


def is_the_datas_fault(error: asyncpg.PostgresError) -> bool:
    """Whether fewer rows might pass: the classes are cardinality, data, integrity and limit."""
    return (error.sqlstate or "").startswith(("21", "23", *_BAD_DATA)) and not _is_the_servers_limit(error)


def _is_the_servers_limit(error: asyncpg.PostgresError) -> bool:
    source = getattr(error, "server_source_filename", None)
    return source in _SERVER_LIMITS or (
        error.sqlstate == "54000" and bool(_WRAPAROUND.search(describe(error)))
    )
