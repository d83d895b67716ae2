"""Publishes the outbox of incidents' openings and closings, in order, and keeps it from growing for ever.

The topic is newer than many sites' ACLs, so it has a producer of its own, and its trouble is only a warning.
"""

import asyncio
import logging
import time
from contextlib import suppress
from functools import partial

import asyncpg
from confluent_kafka import KafkaException
from msgspec.structs import replace

from ingester.kafka.admin import Admin
from ingester.kafka.avro.registry import registry_for
from ingester.kafka.outgoing import Outgoing
from ingester.kafka.publisher import Publisher
from ingester.model.streams import IncidentRecord
from ingester.observability import metrics
from ingester.observability.errors import UserError
from ingester.settings import Settings, label
from ingester.settings.kafka import INCIDENTS
from ingester.store import incident_changes as outbox
from ingester.store.connection import describe
from ingester.store.database import Database
from ingester.store.leases import Lease
from ingester.worker.formats import Formats

log = logging.getLogger(__name__)

_AT_ONCE = 500
_WHEN_IDLE = 1.0  # seconds, for the passes of commands and other workers
_WHILE_ANOTHER_PUBLISHES = 0.1
_CHECKS_AFTER_AN_ERROR = 2
_LOG_EVERY = 600.0
_KEEP = 7 * 86_400  # seconds, for a topic that cannot be written
_KEEP_UNWANTED = 3600  # where this worker has the stream off, and another may have it on


class IncidentStream:
    def __init__(self, settings: Settings, admin: Admin) -> None:
        self._settings, self._admin, self._topic = settings, admin, settings.incidents_topic
        self._database = Database(settings, keeps_plans=True)
        self._lease = Lease(settings, self._database, "incident stream")
        self._formats = Formats(settings, registry_for(settings, patient=False))
        self._publisher: Publisher | None = None
        self._has_work, self._turn = asyncio.Event(), asyncio.Lock()
        self._next_warning = 0.0

    def wake(self) -> None:
        self._has_work.set()

    async def run(self) -> None:
        """Until it is cancelled."""
        while True:
            self._has_work.clear()
            if await self.flush() and self._topic:
                with suppress(TimeoutError):
                    async with asyncio.timeout(_WHEN_IDLE):
                        await self._has_work.wait()
            else:
                await asyncio.sleep(_CHECKS_AFTER_AN_ERROR * self._settings.check_interval)

    async def flush(self) -> bool:
        """Returns once all that waits now is published, by whichever worker; or False, after a warning."""
        async with self._turn:
            try:
                if self._topic:
                    await self._flush(self._topic)
                else:
                    await self._expire(_KEEP_UNWANTED)
            except Exception as error:  # ingestion matters more, and goes on
                await self._give_up(error)
                return False
        return True

    def close(self) -> None:
        self._close_publisher()
        self._database.close()

    async def _flush(self, topic: str) -> None:
        left = await self._look()
        if not self._publisher:
            await asyncio.to_thread(self._admin.ensure_topics, [topic])
            limits = await asyncio.to_thread(self._admin.size_limits, [topic])
            self._publisher = Publisher(
                self._settings, limits, {"message.timeout.ms": 10_000, "linger.ms": 0}
            )
        last = left.last or 0
        while left.first is not None and left.first <= last:
            if not await self._lease.run(partial(self._publish_some, self._publisher, topic)):
                await asyncio.sleep(_WHILE_ANOTHER_PUBLISHES)
            left = await self._look()

    async def _publish_some(self, publisher: Publisher, topic: str) -> None:
        encode = (await self._formats.encoders({INCIDENTS: topic}))[INCIDENTS]
        records = await self._database.call(partial(outbox.oldest, most=_AT_ONCE))
        outgoing = [Outgoing(topic, each.incident_id.encode(), encode(each)) for each in records]
        failures = await publisher.deliver(outgoing)
        if failures and all(each.too_large for each in failures):
            refused = {id(each.record) for each in failures}
            for each, record in zip(outgoing, records, strict=True):
                if id(each) in refused:
                    each.value, each.fits = encode(_truncated(record)), None
            failures = await publisher.deliver(outgoing)  # all of them, so that the newest comes last
        if failures:
            raise KafkaException(failures[0].error)
        await self._database.call(partial(outbox.remove, records=records))
        if records and self._next_warning:
            self._next_warning = 0
            log.info("Incidents reach %s again", topic)

    async def _look(self) -> outbox.Waiting:
        left = await self._database.call(outbox.waiting)
        metrics.INCIDENT_STREAM_LAG.set(left.seconds)
        return left

    async def _expire(self, seconds: float) -> int:
        if (await self._database.call(outbox.waiting)).seconds <= seconds:
            return 0
        return await self._database.call(partial(outbox.expire, seconds=seconds))

    async def _give_up(self, error: Exception) -> None:
        self._close_publisher()  # so that the next try makes the topic again, if it has gone
        if time.monotonic() >= self._next_warning:
            self._next_warning = time.monotonic() + _LOG_EVERY
            log.warning(
                "Cannot publish incidents to %s: %s. Ingestion goes on, and the records wait for 7 days. "
                "Create the topic and allow Write on it, or leave `incidents` out of %s",
                *(self._settings.topic(INCIDENTS), _cause(error), label("streams")),
            )
        with suppress(asyncpg.PostgresError):  # that may be the trouble
            if count := await self._expire(_KEEP):
                log.warning("Dropped %d records of incidents that had waited for 7 days", count)

    def _close_publisher(self) -> None:
        if self._publisher:
            self._publisher.close()
            self._publisher = None


def _truncated(record: IncidentRecord) -> IncidentRecord:
    return replace(record, namespace=None, name=None, message=None, owners=[], truncated=True)


def _cause(error: Exception) -> str:
    if isinstance(error, KafkaException):
        return str(error.args[0].str())
    return describe(error) if isinstance(error, UserError | asyncpg.PostgresError) else type(error).__name__
