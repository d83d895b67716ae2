"""Every worker that stores events offers to be the projector. Whichever gets the lock makes the next pass.

Passes have an event loop of their own. On the agents', each of their many statements would wait for a batch.
Under load they move to a process of their own.
"""

import asyncio
import logging
import threading
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AsyncExitStack, closing, contextmanager, suppress
from functools import partial
from typing import TypeVar

from ingester import projector
from ingester.observability import metrics
from ingester.projector.statements import reading
from ingester.settings import Settings
from ingester.store.connection import Connection, describe
from ingester.worker.projector_process import ProjectorProcess

log = logging.getLogger(__name__)

T = TypeVar("T")

_BETWEEN_PASSES = 0.2  # seconds, in which changes to one dataset come together
_WHILE_BEHIND = 1.75  # the same while the worker is behind Kafka: a larger pass costs less for each run
_WHEN_IDLE = 1.0  # for what commands have queued, and workers that have since stopped
_AFTER_AN_ERROR = 10.0
_MOST_LAG = 3.0  # seconds, past which batches give way to the projector
_MOST_WAIT = 10.0  # for each batch, so that a projector that is stuck slows ingestion and never stops it
_LARGE_BACKLOG = 1000  # subjects, from which a process is worth its memory
_KEEP_THE_PROCESS = 30.0  # seconds, after its last large pass


class Projecting:
    def __init__(self, settings: Settings, after_a_pass: Callable[[], None] = lambda: None) -> None:
        self._settings, self._after_a_pass = settings, after_a_pass
        self._process: ProjectorProcess | None = None
        self._last_large_pass = 0.0
        self._is_behind = False
        self._database = projector.database(settings)
        self._loop: asyncio.AbstractEventLoop | None = None
        self._has_work, self._has_looked = asyncio.Event(), asyncio.Event()
        self._oldest_batch: float | None = None  # when it was queued, by `time.monotonic`

    async def run(self) -> None:
        """Until it is cancelled."""
        async with AsyncExitStack() as stack:
            stack.enter_context(self._own_loop())
            stack.push_async_callback(self._end_the_process)
            stack.callback(asyncio.create_task(self._read_statements()).cancel)
            while True:
                try:
                    await self._take_a_turn()
                except Exception as error:  # ingestion matters more, and goes on
                    log.warning("The projector stopped, and will try again: %s", describe(error))
                    await self._end_the_process()
                    self._note(None)
                    await asyncio.sleep(_AFTER_AN_ERROR)

    async def after_a_batch(self, *, is_full: bool) -> None:
        """Backpressure."""
        self._is_behind = is_full
        self._has_work.set()
        with suppress(TimeoutError):
            async with asyncio.timeout(_MOST_WAIT):
                while self._oldest_batch and time.monotonic() - self._oldest_batch > _MOST_LAG:
                    self._has_looked.clear()
                    await self._has_looked.wait()

    async def catch_up(self) -> None:
        await self._call(projector.drain)

    async def _take_a_turn(self) -> None:
        began = time.monotonic()
        self._has_work.clear()
        left = await self._call(projector.backlog)
        self._note(began - left.batch_seconds if left.batch_seconds else None)
        metrics.CATALOG_LAG.set_function(lambda: left.seconds and left.seconds + time.monotonic() - began)
        metrics.CATALOG_BACKLOG.set(left.subjects)
        metrics.PROJECTION_ERRORS.set(left.errors)
        if began - self._last_large_pass > _KEEP_THE_PROCESS:
            await self._end_the_process()
        if not left.subjects:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._has_work.wait(), _WHEN_IDLE)
            return
        if left.subjects >= _LARGE_BACKLOG:
            self._last_large_pass = began
            self._process = self._process or await ProjectorProcess.start(self._settings)
        is_due = not (self._is_behind and left.is_worth_waiting_for(_WHILE_BEHIND))
        if is_due and await (self._process.project() if self._process else self._call(projector.project)):
            metrics.STAGE_SECONDS.labels("project").observe(time.monotonic() - began)
            self._after_a_pass()
        await asyncio.sleep(began + _BETWEEN_PASSES - time.monotonic())

    async def _read_statements(self) -> None:
        """Beside the passes, which go on while a statement is parsed."""
        while True:
            try:
                if wanted := await self._call(reading.claim):
                    done = await reading.parse(wanted)
                    await self._call(partial(reading.save, wanted=wanted, done=done))
                    self._has_work.set()
                else:
                    await asyncio.sleep(_WHEN_IDLE)
            except Exception as error:
                log.warning("Reading SQL stopped, and will be tried again: %s", describe(error))
                await asyncio.sleep(_AFTER_AN_ERROR)

    async def _end_the_process(self) -> None:
        process, self._process = self._process, None
        if process:
            await process.close()

    def _note(self, oldest_batch: float | None) -> None:
        self._oldest_batch = oldest_batch
        self._has_looked.set()

    async def _call(self, work: Callable[[Connection], Awaitable[T]]) -> T:
        assert self._loop, "only while it runs"
        calling = asyncio.run_coroutine_threadsafe(self._database.call(work), self._loop)
        return await asyncio.wrap_future(calling)

    @contextmanager
    def _own_loop(self) -> Iterator[None]:
        runner, stopped = asyncio.Runner(loop_factory=asyncio.new_event_loop), asyncio.Event()

        def serve() -> None:
            with runner, closing(self._database):
                runner.run(stopped.wait())

        self._loop = runner.get_loop()
        threading.Thread(target=serve, name="projector", daemon=True).start()
        try:
            yield
        finally:
            self._loop.call_soon_threadsafe(stopped.set)
