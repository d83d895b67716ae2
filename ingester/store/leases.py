"""Lets one worker at a time do a job. Another takes over if it crashes, freezes or is cut off."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from uuid import uuid4

from ingester.settings import Settings
from ingester.store import sql
from ingester.store.database import Database

_LEAST_TERM = 3.0  # seconds
_RELEASE_TIMEOUT = 1.0


class LeaseLost(Exception):
    """It ran out, and another worker may have taken over."""


class Lease:
    def __init__(self, settings: Settings, database: Database, name: str) -> None:
        self._database, self._name, self._holder = database, name, uuid4()
        self.term = max(6 * settings.check_interval, _LEAST_TERM)

    async def run(self, work: Callable[[], Awaitable[object]]) -> bool:
        """Does the work, unless another holds the lease or takes it meanwhile. True if it was done."""
        if (until := await self._take()) is None:
            return False
        try:
            async with asyncio.timeout_at(until) as deadline:
                renewing = asyncio.create_task(self._renew(deadline))
                try:
                    await work()
                finally:
                    renewing.cancel()
        except LeaseLost:
            return False
        except TimeoutError:
            if not deadline.expired():
                raise
            return False
        finally:
            with suppress(TimeoutError):
                async with asyncio.timeout(_RELEASE_TIMEOUT):  # `wait_for` can swallow a cancellation
                    await self._release()
        return True

    async def confirm(self) -> None:
        """Call it before a step that cannot be undone: a process that was frozen does not know it."""
        if await self._take() is None:
            raise LeaseLost

    async def _renew(self, deadline: asyncio.Timeout) -> None:
        until: float | None = 0
        while until is not None:
            await asyncio.sleep(self.term / 6)
            until = await self._take()
            if not deadline.expired():
                deadline.reschedule(until or 0)

    async def _take(self) -> float | None:
        """Until when it is ours, by the event loop's clock."""
        asked_at, terms = asyncio.get_running_loop().time(), (self._name, self._holder, self.term)
        is_ours = await self._database.call(lambda each: each.fetchval(sql("leases/take"), *terms))
        return asked_at + self.term if is_ours else None

    async def _release(self) -> None:
        await self._database.call(lambda each: each.execute(sql("leases/release"), self._name, self._holder))
