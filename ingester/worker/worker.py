"""A worker's life: start, run until told to stop, drain, leave the group."""

import asyncio
import gc
import logging
import signal
import sys
from collections import Counter
from contextlib import AbstractAsyncContextManager, suppress
from typing import Any

from confluent_kafka import KafkaException

from ingester import producers
from ingester.http.server import Problems, observable, serving
from ingester.kafka.admin import Admin
from ingester.kafka.groups import membership
from ingester.kafka.publisher import Publisher
from ingester.kafka.source import Source
from ingester.observability import metrics
from ingester.observability.memory import collect_seldom
from ingester.settings import Settings
from ingester.settings.parsing import MIB
from ingester.store.connection import describe
from ingester.worker import health
from ingester.worker.announcing import Announcing
from ingester.worker.app import App
from ingester.worker.monitor import Monitor
from ingester.worker.pipeline import Pipeline
from ingester.worker.projecting import Projecting
from ingester.worker.rebuilding import rebuild_when_needed
from ingester.worker.startup import prepare_database, prepare_topics
from ingester.worker.watermarks import Watermarks

log = logging.getLogger(__name__)

_CHECK_EVERY = 0.1
_STOP_TIMEOUT = 4.0
_LAST_PASSES = 3.0


class Worker:
    def __init__(self, settings: Settings, *, until_idle: bool = False) -> None:
        self._settings = settings
        self._until_idle = until_idle
        self._admin = Admin(settings)
        self._pipelines: list[Pipeline] = []
        self._announcing = Announcing(settings, self._admin) if "sink" in settings.agents else None
        self._projecting = Projecting(settings, self._announcing.wake) if self._announcing else None

    @property
    def outcomes(self) -> Counter[str]:
        """What has become of the events so far."""
        return sum((pipeline.outcomes for pipeline in self._pipelines), Counter())

    @property
    def _sources(self) -> list[Source]:
        return [pipeline.source for pipeline in self._pipelines]

    async def run_until_signalled(self) -> None:
        stop = asyncio.Event()
        for each in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(each, stop.set)
        _tune_process()
        try:
            await self.run(stop)
        finally:
            gc.unfreeze()  # or a Kafka client's threads outlive OpenSSL, and the exit may be a segfault

    async def run(self, stop: asyncio.Event) -> None:
        """Returns once `stop` is set or, if asked, the group is idle. Raises what an agent raises."""
        observed = self.observed(
            health=lambda: health.needs_restart(self._sources, self._settings.stuck_timeout),
            readiness=lambda: health.missing(self._sources, draining=stop.is_set()),
        )
        stopped = asyncio.ensure_future(stop.wait())
        preparing = asyncio.ensure_future(self._prepare())
        try:
            async with observed:
                await _first_of(preparing, stopped)
                if preparing.done():
                    await self._work(Publisher(self._settings, preparing.result()), stopped)
        finally:
            preparing.cancel()
            stopped.cancel()

    def observed(self, health: Problems, readiness: Problems) -> AbstractAsyncContextManager[object]:
        """Serves the probes and metrics while it is entered."""
        return serving(observable(health=health, readiness=readiness), self._settings.listen)

    async def _prepare(self) -> dict[str, int]:
        await prepare_database(self._settings, patient=not self._until_idle)
        return await prepare_topics(self._settings, self._admin)

    async def _work(self, publisher: Publisher, stopped: asyncio.Future[Any]) -> None:
        app = App()
        self._pipelines = [
            Pipeline(app, self._settings, self._admin, publisher, group, self._projecting)
            for group in self._settings.groups
        ]
        metrics.start_series([source.group for source in self._sources], producers.LABELS)
        monitor = asyncio.ensure_future(Monitor(self._settings, self._admin, self._sources).run())
        rebuilt = asyncio.Event()
        rebuilding = asyncio.ensure_future(rebuild_when_needed(self._settings, rebuilt))
        projecting = asyncio.ensure_future(self._projecting.run() if self._projecting else asyncio.sleep(0))
        watermarks = Watermarks(self._settings, self._admin, self._pipelines[0])
        marking = asyncio.ensure_future(watermarks.run() if self._projecting else asyncio.Event().wait())
        idle = asyncio.ensure_future(self._is_idle(rebuilt) if self._until_idle else asyncio.Event().wait())
        try:
            if self._announcing:
                self._announcing.start()
            await app.start()
            log.info("Reading %s", ", ".join(self._settings.source_topics))
            await _first_of(app.failure, stopped, idle, monitor, marking)
            await self._drain(app)
            await self._leave_no_backlog(stopped, watermarks)
        finally:
            idle.cancel()
            monitor.cancel()
            marking.cancel()
            rebuilding.cancel()
            projecting.cancel()
            if self._announcing:
                await self._announcing.close()
            with suppress(TimeoutError):  # Faust's stop can hang after a crash
                await asyncio.wait_for(app.stop(), _STOP_TIMEOUT)
            publisher.close()
            await asyncio.gather(*(pipeline.close(_STOP_TIMEOUT) for pipeline in self._pipelines))
        log.info(
            "Stopped: %s",
            ", ".join(f"{count} {name}" for name, count in self.outcomes.items()) or "no events",
        )

    async def _drain(self, app: App) -> None:
        log.info("Draining")
        for pipeline in self._pipelines:
            pipeline.source.drain()
        deadline = asyncio.get_running_loop().time() + self._settings.drain_timeout
        while not all(pipeline.source.idle for pipeline in self._pipelines):
            if asyncio.get_running_loop().time() >= deadline:
                log.warning("Gave up on unfinished batches; Kafka will deliver them again")
                return
            await _first_of(app.failure, timeout=_CHECK_EVERY / 5)

    async def _leave_no_backlog(self, stopped: asyncio.Future[Any], watermarks: Watermarks) -> None:
        """This may be the last worker. Once told to stop, it gives the catalog a little longer."""

        async def catch_up(projecting: Projecting, announcing: Announcing) -> None:
            await projecting.catch_up()
            if self._until_idle and not stopped.done():  # with what is late or stuck by now
                await watermarks.look_once()
                await projecting.catch_up()
                await announcing.notify_once(watermarks.look_once)
            await announcing.publish()

        if self._projecting and self._announcing:
            catching_up = asyncio.ensure_future(catch_up(self._projecting, self._announcing))
            try:
                if not stopped.done():
                    await _first_of(catching_up, stopped)
                await asyncio.wait([catching_up], timeout=_LAST_PASSES)
                if catching_up.done() and (error := catching_up.exception()):
                    log.warning("The catalog is left to the next worker: %s", describe(error))
            finally:
                catching_up.cancel()

    async def _is_idle(self, rebuilt: asyncio.Event) -> None:
        await rebuilt.wait()
        while True:
            await asyncio.sleep(_CHECK_EVERY)
            if all(source.settled for source in self._sources):
                with suppress(KafkaException):
                    if not any([await self._has_work(pipeline) for pipeline in self._pipelines]):
                        return

    async def _has_work(self, pipeline: Pipeline) -> bool:
        """An offset counts only once it has been held against the database, which may have been restored."""
        source = pipeline.source
        progress = await asyncio.to_thread(self._admin.progress, source.group, self._settings.source_topics)
        if any(each.lag for each in progress) or not source.settled:
            return True
        if len(source.partitions) >= len(progress):
            return False
        return await pipeline.database_lacks(progress) or await asyncio.to_thread(self._is_alone, source)

    def _is_alone(self, source: Source) -> bool:
        admin = Admin(self._settings)  # an old one may go on asking a former coordinator
        return len(membership(admin, source.group).members) < 2


def _tune_process() -> None:
    collect_seldom()
    # Hashing an event lets go of the GIL, and the projector's thread may then keep it for this long.
    sys.setswitchinterval(0.001)
    # Once glibc has freed a block this large, it keeps a batch's memory for the next (M_MMAP_THRESHOLD).
    bytes(31 * MIB)


async def _first_of(*futures: asyncio.Future[Any], timeout: float | None = None) -> None:
    """Waits for one to end, and raises what it raised."""
    done, _ = await asyncio.wait(futures, timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
    for each in done:
        each.result()
