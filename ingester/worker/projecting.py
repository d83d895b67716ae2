"""Every worker that stores events offers to be the projector. Whichever gets the lock makes the next pass."""

import asyncio
import logging
import time
from contextlib import closing, suppress

from ingester import projector
from ingester.observability import metrics
from ingester.settings import Settings
from ingester.store.connection import Connection, describe

log = logging.getLogger(__name__)

_BETWEEN_PASSES = 0.2  # seconds, in which changes to one dataset come together
_WHEN_IDLE = 1.0  # for what commands have queued, and workers that have since stopped
_AFTER_AN_ERROR = 10.0
_MOST_LAG = 2.0  # seconds, past which batches give way to the projector
_MOST_WAIT = 2.0  # for each batch, so that a projector that is stuck slows ingestion and never stops it


class Projecting:
    def __init__(self, settings: Settings) -> None:
        self._database = projector.database(settings)
        self._has_work, self._keeps_up = asyncio.Event(), asyncio.Event()
        self._keeps_up.set()

    async def run(self) -> None:
        """Until it is cancelled."""
        with closing(self._database):
            while True:
                began = time.monotonic()
                self._has_work.clear()
                try:
                    took, left = await self._database.call(_one_pass)
                except Exception as error:  # ingestion matters more, and goes on
                    log.warning("The projector stopped, and will try again: %s", describe(error))
                    self._keeps_up.set()
                    await asyncio.sleep(_AFTER_AN_ERROR)
                    continue
                (self._keeps_up.set if left.batch_seconds < _MOST_LAG else self._keeps_up.clear)()
                if not (took and left.seconds > _BETWEEN_PASSES):
                    await asyncio.sleep(began + _BETWEEN_PASSES - time.monotonic())
                if not left.subjects:
                    with suppress(TimeoutError):
                        await asyncio.wait_for(self._has_work.wait(), _WHEN_IDLE)

    async def after_a_batch(self) -> None:
        self._has_work.set()
        if not self._keeps_up.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(self._keeps_up.wait(), _MOST_WAIT)

    async def catch_up(self) -> None:
        await self._database.call(projector.drain)


async def _one_pass(connection: Connection) -> tuple[bool, projector.Backlog]:
    left, took = await projector.backlog(connection), False
    if left.subjects:
        with metrics.STAGE_SECONDS.labels("project").time():
            took = await projector.project(connection)
        left = await projector.backlog(connection)
    metrics.CATALOG_LAG.set(left.seconds)
    metrics.CATALOG_BACKLOG.set(left.subjects)
    metrics.PROJECTION_ERRORS.set(left.errors)
    return took, left
