"""A sender in this process, beside a stand-in for the worker that says how far Kafka has been read."""

import asyncio
from contextlib import asynccontextmanager, closing

from prometheus_client import REGISTRY

from ingester.notifying import targets_for
from ingester.projector.incidents.clock import note_watermarks
from ingester.settings import Settings
from ingester.store.connection import connected
from ingester.worker.notifier import Notifier
from tests.store.relations.build import table
from tests.support.waiting import eventually

QUICK = {"check_interval": 0.05, "notify_after": 0, "page_url": "https://lineage.example.com"}


class Site:
    is_behind = False

    def __init__(self, store):
        self._store = store

    async def listen(self):
        async with connected(self._store.settings, writable=True) as connection:
            while True:
                await note_watermarks(connection, {"events": None if self.is_behind else 0})
                await asyncio.sleep(0.05)

    async def knows_of(self, count):
        async def is_so():
            return await self._store.value("SELECT count(*) FROM store.notices") == count

        await eventually(is_so, f"the sender to know of {count} incidents")


@asynccontextmanager
async def notifying(store, is_behind=False, **changes):
    settings, site = Settings(database_url=store.settings.database_url, **QUICK | changes), Site(store)
    site.is_behind = is_behind
    with closing(Notifier(settings, targets_for(settings))) as notifier:
        tasks = [asyncio.create_task(each) for each in (notifier.run(), site.listen())]
        try:
            yield site
        finally:
            for each in tasks:
                each.cancel()
            await asyncio.wait(tasks)


def owned(name, *owners):
    return table(name, ownership={"owners": [{"name": each} for each in owners]})


def breaks(clock, name, *owners, ago=10, **fields):
    """The job `make_NAME` has worked, and now fails."""
    outputs = [owned(name, *owners) if owners else table(name)]
    fields = {"job": f"make_{name}"} | fields
    return [clock.event("a", outputs, ago + 60, **fields), clock.event("a", outputs, ago, "FAIL", **fields)]


def recovers(clock, name, ago=5):
    return clock.event("a", [table(name)], ago, job=f"make_{name}")


async def told(target, count):
    await eventually(lambda: len(target.received) >= count, f"message {count}")
    return target.titles


def metric(name, **labels):
    return REGISTRY.get_sample_value(name, labels) or 0
