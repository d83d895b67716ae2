"""Faust, with its own Kafka driver, tables and web server turned off. The architecture page says why."""

import asyncio
import logging
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable, Coroutine, Iterable
from typing import Any

import faust
from faust.app.base import BootStrategy
from mode import ServiceT

from ingester.observability import metrics
from ingester.worker.batch import Batch

Step = Callable[[Batch], Awaitable[None]]
Channel = faust.ChannelT[Any]


class _AgentsOnly(BootStrategy):
    def server(self) -> Iterable[ServiceT]:
        return self.agents()


class App(faust.App):
    BootStrategy = _AgentsOnly
    logger = logging.getLogger("faust.app")

    def __init__(self) -> None:
        loop = asyncio.get_running_loop()
        super().__init__("lineage-ingester", web_enabled=False, loop=loop)
        self.failure: asyncio.Future[None] = loop.create_future()

    def chain(self, name: str, batches: AsyncIterable[Batch], steps: dict[str, Step]) -> None:
        """Declares an agent for each step. All work at once, each on another batch, and keep the order."""
        channels = [self.channel(maxsize=1) for _ in steps]

        async def feed() -> None:
            await self._or_fail(_pass_on(self.stream(batches), channels[0]))

        self.task(feed)
        for (stage, step), inbox, outbox in zip(steps.items(), channels, [*channels[1:], None], strict=True):
            self.agent(inbox, name=f"{name}.{stage}")(self._agent(stage, step, outbox))

    def _agent(
        self, stage: str, step: Step, outbox: Channel | None
    ) -> Callable[[Any], Coroutine[Any, Any, None]]:
        seconds = metrics.STAGE_SECONDS.labels(stage)

        async def work_through(stream: AsyncIterable[Batch]) -> AsyncIterator[Batch]:
            async for batch in stream:
                with seconds.time():
                    await step(batch)
                yield batch

        async def agent(stream: AsyncIterable[Batch]) -> None:
            await self._or_fail(_pass_on(work_through(stream), outbox))

        return agent

    async def _or_fail(self, work: Awaitable[None]) -> None:
        """Faust would restart a crashed agent at the next batch, and the crashed one would be lost."""
        try:
            await work
        except Exception as error:
            if not self.failure.done():
                self.failure.set_exception(error)
            await asyncio.Event().wait()

    async def on_first_start(self) -> None:
        """Makes no data directory, so that the file system may be read-only."""

    async def on_start(self) -> None:
        self.finalize()
        self.flow_control.resume()  # Faust does this when its own consumer is given partitions

    async def on_stop(self) -> None:
        """There is no consumer or producer of Faust's to flush."""

    async def _wait_for_table_recovery_completed(self) -> bool:
        return False


async def _pass_on(batches: AsyncIterable[Any], outbox: Channel | None) -> None:
    async for batch in batches:
        if outbox is not None:
            await outbox.put(batch)
