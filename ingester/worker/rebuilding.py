"""Brings the rows up to date in the background after an upgrade. One worker does it at a time."""

import asyncio
import logging
from contextlib import suppress

from ingester.operations import rebuild
from ingester.settings import Settings
from ingester.store.connection import Unreachable, connected, describe

log = logging.getLogger(__name__)

_LOOK_EVERY = 15


async def rebuild_when_needed(settings: Settings, tried: asyncio.Event) -> None:
    """Never returns. Sets `tried` once it has done, or left to another, what there was to do."""
    while True:
        try:
            with suppress(Unreachable):  # the sink reports outages
                await _rebuild(settings)
        except Exception as error:  # ingestion matters more, and goes on
            log.warning("The rebuild stopped, and will resume: %s", describe(error))
        tried.set()
        await asyncio.sleep(_LOOK_EVERY)


async def _rebuild(settings: Settings) -> None:
    step = None

    def report(left: rebuild.Pending) -> None:
        nonlocal step
        if left.step != step:
            log.info("Rebuilding: %s, about %d events to go", step := left.step, left.events_left)

    async with connected(settings, writable=True) as connection:
        if await rebuild.pending(connection) and (rebuilt := await rebuild.resume(connection, report)):
            log.info("Derived the rows of %d events again", rebuilt.events - rebuilt.skipped)
