"""Runs a worker in this process until it has dealt with everything."""

import asyncio
import logging
from collections import Counter
from collections.abc import Callable

from ingester.settings import Settings
from ingester.worker.worker import Worker

_REPORT_EVERY = 0.1


async def ingest(settings: Settings, on_progress: Callable[[int], None]) -> Counter[str]:
    """Returns the count of each outcome."""
    logging.getLogger("ingester.worker.publish").setLevel(logging.ERROR)  # the summary shows dead letters
    worker = Worker(settings, until_idle=True)

    async def report() -> None:
        while True:
            on_progress(worker.outcomes.total())
            await asyncio.sleep(_REPORT_EVERY)

    reporting = asyncio.create_task(report())
    try:
        await worker.run(asyncio.Event())
    finally:
        reporting.cancel()
    return worker.outcomes
