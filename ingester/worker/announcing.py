"""All that goes out about incidents: their stream and the notifications. Neither holds up ingestion."""

import asyncio
from collections.abc import Awaitable, Callable

from ingester.kafka.admin import Admin
from ingester.notifying import targets_for
from ingester.settings import Settings
from ingester.worker.incident_stream import IncidentStream
from ingester.worker.notifier import Notifier


class Announcing:
    def __init__(self, settings: Settings, admin: Admin) -> None:
        targets = targets_for(settings)
        self._stream = IncidentStream(settings, admin)
        self._notifier = Notifier(settings, targets) if targets else None
        self._tasks: dict[object, asyncio.Task[None]] = {}
        self.wake, self.publish = self._stream.wake, self._stream.flush

    def start(self) -> None:
        self._tasks[self._stream] = asyncio.create_task(self._stream.run())
        if self._notifier:
            self._tasks[self._notifier] = asyncio.create_task(self._notifier.run())

    async def notify_once(self, listen: Callable[[], Awaitable[None]]) -> None:
        """For a worker that is about to exit."""
        if self._notifier:
            await _end(self._tasks[self._notifier])
            await self._notifier.run_once(listen)

    async def close(self) -> None:
        await asyncio.gather(*map(_end, self._tasks.values()))
        self._stream.close()
        if self._notifier:
            self._notifier.close()


async def _end(task: asyncio.Task[None]) -> None:
    """Waits while it gives up its lease."""
    task.cancel()
    await asyncio.wait([task])
