"""The events that a forwarder has yet to come to, read ahead of their turn."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from weakref import WeakKeyDictionary

from ingester.kafka.assignments import Assignment
from ingester.kafka.batches import MessageBatch
from ingester.kafka.peek import peek
from ingester.kafka.source import Source
from ingester.model.events import Arrival
from ingester.settings import Settings
from ingester.worker.app import Step
from ingester.worker.batch import Batch


class Backlog:
    """Only of this worker's partitions: to send another's events would mix up their order."""

    def __init__(self, settings: Settings, source: Source, *steps: Step) -> None:
        """`steps` turn messages into the events that the target should get."""
        self._settings = settings
        self._source = source
        self._steps = steps
        self._begins: WeakKeyDictionary[Assignment, int] = WeakKeyDictionary()

    def begin_after(self, fetched: MessageBatch) -> None:
        self._begins.update({each: span.end.offset for each, span in fetched.spans.items()})

    async def arrivals(self) -> AsyncGenerator[Arrival, None]:
        known = {(each.topic, each.partition): at for each, at in self._begins.items() if not each.revoked}
        starts = {key: known.get(key) for key in self._source.partitions}
        async with aclosing(peek(self._settings, self._source.group, starts)) as messages:
            async for message in messages:
                if (message.topic, message.partition) not in self._source.partitions:
                    return
                batch = Batch(MessageBatch())
                batch.fetched.messages.append(message)
                for step in self._steps:
                    await step(batch)
                for arrival in batch.arrivals:
                    yield arrival
