"""Tells the targets of incidents. Every worker that has a target offers to; the one with the lease does."""

import asyncio
import logging
import random
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial
from math import inf

from ingester.notifying.board import Board
from ingester.notifying.target import Target
from ingester.observability import metrics
from ingester.settings import Settings
from ingester.store import notices
from ingester.store.connection import describe
from ingester.store.database import Database
from ingester.store.leases import Lease
from ingester.worker.courier import Courier

log = logging.getLogger(__name__)

_LAST_SENDS = 3.0  # seconds, for messages that are under way when the worker stops


class Notifier:
    def __init__(self, settings: Settings, targets: Sequence[Target]) -> None:
        self._settings = settings
        self._database = Database(settings)
        self._lease = Lease(settings, self._database, "notifications")
        self._couriers = [Courier(settings, each, self._database, self._lease) for each in targets]
        self._overdue = 0.0

    async def run(self) -> None:
        """Until it is cancelled."""
        metrics.NOTIFICATIONS_HELD.set_function(lambda: self._overdue)
        while True:
            await self._with_the_lease(self._lead)
            await asyncio.sleep(self._settings.check_interval)

    async def run_once(self, listen: Callable[[], Awaitable[None]]) -> None:
        """Tries once to send what is due, unless another is the sender. `listen` moves the clock on."""

        async def work(board: Board) -> None:
            await self._review(board)
            await listen()
            now = await self._review(board)
            await asyncio.gather(*(each.deliver(board, now, is_last=True) for each in self._couriers))

        await self._with_the_lease(work)

    def close(self) -> None:
        self._database.close()

    async def _with_the_lease(self, work: Callable[[Board], Awaitable[None]]) -> None:
        async def begin() -> None:
            names = [each.target.name for each in self._couriers]
            await work(Board(await self._database.call(notices.load), names, self._settings.notify_after))

        try:
            await self._lease.run(begin)
        except Exception as error:  # ingestion matters more, and goes on
            log.warning("Notifying stopped, and will be tried again: %s", describe(error))
        finally:
            self._overdue = 0
            for each in self._couriers:
                each.stand_down()

    async def _lead(self, board: Board) -> None:
        log.info("This worker now notifies %s", ", ".join(each.target.name for each in self._couriers))
        sending: dict[Courier, asyncio.Task[None]] = {}
        try:
            while True:
                now = await self._review(board, self._settings.check_interval)
                for courier in self._couriers:
                    if courier in sending and sending[courier].done():
                        sending.pop(courier).result()
                    if courier not in sending:
                        sending[courier] = asyncio.create_task(courier.deliver(board, now))
                # On a busy site the time heard is unknown for a moment after each check, so keep out of step.
                await asyncio.sleep(self._settings.check_interval * random.uniform(0.5, 1))
        finally:
            with suppress(TimeoutError):
                async with asyncio.timeout(_LAST_SENDS):
                    await asyncio.gather(*sending.values(), return_exceptions=True)

    async def _review(self, board: Board, patience: float = inf) -> float:
        """Brings the board up to date, with about `patience` seconds for walks. Returns the time."""
        call, began = self._database.call, time.monotonic()
        look = await call(notices.look)
        changed, done = board.update(look)
        for each in board.to_describe(look):
            story = await call(partial(notices.story, id=each.incident_id, timeout=self._lease.term / 3))
            if board.describe(each, story, look.now):
                changed.append(each)
            if time.monotonic() - began >= patience:
                break
        await call(partial(notices.save, notices={each.incident_id: each for each in changed}.values()))
        await call(partial(notices.remove, ids=done))
        closed = board.to_explain(look)
        board.settle(look, await call(partial(notices.endings, ids=closed)) if closed else {})
        self._overdue = board.overdue(look.now)
        return look.now + time.monotonic() - began
