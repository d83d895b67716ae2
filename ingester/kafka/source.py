"""Reads Kafka on a thread of its own and hands over whole batches, no faster than they are finished."""

import asyncio
import logging
import threading
import time
from collections.abc import AsyncIterator
from contextlib import suppress

import confluent_kafka
from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition

from ingester import metrics
from ingester.errors import UserError
from ingester.events.model import Headers, Message
from ingester.kafka.clients import CONSUMER_GUARANTEES, create
from ingester.kafka.offsets import Claim, Offsets
from ingester.outage import Outage
from ingester.settings import Settings

log = logging.getLogger(__name__)

_MAX_BATCHES = 4
_MESSAGES_PER_POLL = 200
_PATIENCE = 1.0  # seconds to wait for room before pausing, which throws away what was prefetched
_IDLE_POLL = 0.05
_TUNING = {
    "partition.assignment.strategy": "cooperative-sticky",
    "auto.commit.interval.ms": 500,
    "queued.max.messages.kbytes": 16384,
    "fetch.max.bytes": 1_000_000,  # the broker still sends a larger record, alone
    "fetch.queue.backoff.ms": 10,
    "fetch.wait.max.ms": 100,
    "receive.message.max.bytes": 1_000_000_000,
}
_NOT_ALLOWED = (KafkaError.GROUP_AUTHORIZATION_FAILED, KafkaError.TOPIC_AUTHORIZATION_FAILED)


class Fetched:
    """Messages, and the offsets to commit once all of them are dealt with."""

    def __init__(self) -> None:
        self.messages: list[Message] = []
        self.size = 0
        self.next_offsets: dict[Claim, int] = {}
        self.opened_at = 0.0


class Source:
    def __init__(self, settings: Settings, group: str) -> None:
        self.group = group
        self.joined = False
        self.polled_at = time.monotonic()
        self._settings = settings
        self._outage = Outage("kafka")
        fixed = {"group.id": group, **CONSUMER_GUARANTEES}
        self._consumer = create(Consumer, settings, defaults=_TUNING, fixed=fixed, on_error=self._on_error)
        self._offsets = Offsets(self._consumer)
        self._loop = asyncio.get_running_loop()
        self._ready: asyncio.Queue[Fetched | Exception] = asyncio.Queue()
        self._room = threading.Condition()
        self._batches = self._bytes = 0  # in flight
        self._paused = self._draining = self._closing = False
        self._thread = threading.Thread(target=self._run, name=f"source {group}", daemon=True)

    @property
    def idle(self) -> bool:
        return not self._batches

    @property
    def died(self) -> bool:
        return bool(self._thread.ident) and not self._thread.is_alive() and not self._closing

    @property
    def partitions(self) -> list[tuple[str, int]]:
        return list(self._offsets.claims)

    async def batches(self) -> AsyncIterator[Fetched]:
        self._thread.start()
        while True:
            ready = await self._ready.get()
            if isinstance(ready, Exception):
                raise ready
            yield ready

    def acknowledge(self, fetched: Fetched) -> None:
        """Call it for each batch, in order, once nothing in it can be lost."""
        self._offsets.finish(fetched.next_offsets)
        metrics.observe_batch(self.group, fetched.messages, fetched.size)
        fetched.messages = []
        with self._room:
            self._batches -= 1
            self._bytes -= fetched.size
            self._room.notify()
        metrics.BYTES_IN_FLIGHT.dec(fetched.size)

    def drain(self) -> None:
        """Hands over no more batches, but stays in the group."""
        with self._room:
            self._draining = True

    async def close(self, timeout: float) -> None:
        """Commits what was acknowledged and leaves the group."""
        with self._room:
            self._closing = True
            self._room.notify()
        if self._thread.is_alive():
            await asyncio.to_thread(self._thread.join, timeout)

    def _run(self) -> None:
        try:
            self._consumer.subscribe(
                list(self._settings.source_topics), on_assign=self._on_assign, on_revoke=self._on_revoke
            )
            fetched = Fetched()
            while not self._closing:
                self._offsets.store()
                self._poll(fetched)
                if self._is_due(fetched) and self._hand_over(fetched):
                    fetched = Fetched()
        except Exception as error:
            self._loop.call_soon_threadsafe(self._ready.put_nowait, error)
        with suppress(KafkaException):  # at worst, some events are delivered again
            self._offsets.store()
            self._consumer.close()

    def _poll(self, fetched: Fetched) -> None:
        settings, claims = self._settings, self._offsets.claims
        wanted = max(1, min(_MESSAGES_PER_POLL, settings.batch_events - len(fetched.messages)))
        wait = 0 if self._paused else min(_IDLE_POLL, max(settings.batch_linger / 2, 0.002))
        records = self._consumer.consume(wanted, wait)
        self.polled_at = time.monotonic()
        if not fetched.next_offsets:
            fetched.opened_at = self.polled_at
        for record in records:
            error = record.error()
            if error is not None and error.code() != KafkaError._PARTITION_EOF:
                self._on_error(error)
                continue
            topic, partition, offset = record.topic() or "", record.partition() or 0, record.offset() or 0
            claim = claims.get((topic, partition))
            if claim is None:  # revoked during this very poll; its new owner reads it again
                continue
            if offset != claim.expected:
                self._offsets.check_gap(claim, offset)
            elif error is not None:
                continue
            if error is None:
                message = _message(record, topic, partition, offset)
                fetched.messages.append(message)
                fetched.size += _size(message)
                offset += 1
            claim.expected = fetched.next_offsets[claim] = offset
        if any(record.error() is None for record in records[-1:]):
            self._outage.over()

    def _is_due(self, fetched: Fetched) -> bool:
        settings = self._settings
        return bool(fetched.next_offsets) and (
            len(fetched.messages) >= settings.batch_events
            or fetched.size >= settings.batch_bytes
            or time.monotonic() - fetched.opened_at >= settings.batch_linger
        )

    def _hand_over(self, fetched: Fetched) -> bool:
        """False if there is no room. The partitions are then paused, so polling keeps us in the group."""
        began = time.monotonic()
        with self._room:
            self._room.wait_for(lambda: self._has_room() or self._closing, _PATIENCE)
            if room := self._has_room():
                self._batches += 1
                self._bytes += fetched.size
        metrics.PAUSED.inc(time.monotonic() - began)
        if room:
            metrics.BYTES_IN_FLIGHT.inc(fetched.size)
            self._loop.call_soon_threadsafe(self._ready.put_nowait, fetched)
        if self._paused == room:
            self._paused = not room
            self._apply_pause(self._consumer.assignment())
        return room

    def _has_room(self) -> bool:
        full = self._batches >= _MAX_BATCHES or self._bytes >= self._settings.max_bytes_in_flight
        return not (full or self._draining or self._closing)

    def _apply_pause(self, partitions: list[TopicPartition]) -> None:
        (self._consumer.pause if self._paused else self._consumer.resume)(partitions)

    def _on_assign(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        self.joined = True
        self._outage.over()
        self._offsets.claim(partitions)
        self._apply_pause(partitions)  # librdkafka remembers a pause from an earlier spell
        self._note_rebalance("assigned", partitions)

    def _on_revoke(self, _: Consumer, partitions: list[TopicPartition]) -> None:
        self._offsets.release(partitions)
        self._note_rebalance("revoked", partitions)

    def _note_rebalance(self, change: str, partitions: list[TopicPartition]) -> None:
        if partitions and not self._closing:
            metrics.REBALANCES.labels(change).inc()
            log.info(
                "%d partitions %s; %s now has %d here",
                len(partitions),
                change,
                self.group,
                len(self.partitions),
            )

    def _on_error(self, error: KafkaError) -> None:
        if error.fatal() or error.code() == KafkaError._FATAL:
            raise KafkaException(error)
        if error.code() in _NOT_ALLOWED and not self.joined:
            raise UserError(f"Kafka does not let group {self.group} read: {error.str()}")
        if error.code() in (KafkaError._TRANSPORT, KafkaError._MAX_POLL_EXCEEDED):
            log.debug("%s", error.str())  # one broker of several, or a lapse that the client mends itself
        else:
            self._outage.failed(error.str(), passing=error.code() not in _NOT_ALLOWED)


def _message(record: confluent_kafka.Message, topic: str, partition: int, offset: int) -> Message:
    kind, milliseconds = record.timestamp()
    headers: Headers | None
    try:
        headers = record.headers()  # type: ignore[assignment]
    except (UnicodeDecodeError, SystemError):  # a header's name is not UTF-8
        headers = None
    return Message(
        topic, partition, offset, record.key(), record.value(), headers, milliseconds / 1000 if kind else None
    )


def _size(message: Message) -> int:
    size = len(message.value or b"") + len(message.key or b"")
    for name, value in message.headers or ():
        size += len(name) + len(value or b"")
    return size
