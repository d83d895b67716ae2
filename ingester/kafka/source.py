"""Reads Kafka on a thread of its own and hands over whole batches, no faster than they are finished.

One client is the member of the group: it is given partitions and commits their offsets, but reads nothing.
It is polled however far behind the agents are, so the worker stays in its group. `Fetcher` reads.
"""

import asyncio
import logging
import threading
import time
from collections.abc import AsyncIterator
from contextlib import suppress

from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition

from ingester.kafka.batches import Batches, Fetched
from ingester.kafka.clients import CONSUMER_GUARANTEES, create
from ingester.kafka.fetcher import ANY_FETCH_SIZE, Fetcher
from ingester.kafka.offsets import Offsets
from ingester.observability import metrics
from ingester.observability.errors import UserError
from ingester.observability.outage import Outage
from ingester.settings import Settings

log = logging.getLogger(__name__)

_MAX_BATCHES = 4
_BUSY_BATCHES = 2  # with this many in flight, another would only queue
_MESSAGES_PER_POLL = 200
_TURN = 0.05  # seconds between polls of the group, and so the longest wait for anything else
_TUNING = {"partition.assignment.strategy": "cooperative-sticky", "auto.commit.interval.ms": 500}
_READ_LITTLE = {**ANY_FETCH_SIZE, "fetch.max.bytes": 1000, "queued.min.messages": 1}  # until it is paused
_NOT_ALLOWED = (KafkaError.GROUP_AUTHORIZATION_FAILED, KafkaError.TOPIC_AUTHORIZATION_FAILED)
_HARMLESS = (
    KafkaError._TRANSPORT,  # one broker of several
    KafkaError._MAX_POLL_EXCEEDED,  # the client joins again by itself
    KafkaError._PARTITION_EOF,
)


class Source:
    def __init__(self, settings: Settings, group: str) -> None:
        self.group = group
        self.joined = False
        self.polled_at = time.monotonic()
        self._settings = settings
        self._outage = Outage("kafka")
        fixed = {"group.id": group, **CONSUMER_GUARANTEES, **_READ_LITTLE}
        self._member = create(Consumer, settings, defaults=_TUNING, fixed=fixed, on_error=self._on_error)
        self._offsets = Offsets(self._member)
        self._fetcher = Fetcher(settings, group, self._offsets.claims.values(), self._on_error)
        self._waiting = Batches(settings)
        self._appetite = 1  # how many messages of the size last seen would fill a batch
        self._loop = asyncio.get_running_loop()
        self._ready: asyncio.Queue[Fetched | Exception] = asyncio.Queue()
        self._room = threading.Condition()
        self._batches = self._bytes = 0  # in flight
        self._reassigned = self._draining = self._closing = False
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
        metrics.observe_batch(self.group, [each.timestamp for each in fetched.messages], fetched.size)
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
            self._member.subscribe(
                list(self._settings.source_topics), on_assign=self._on_assign, on_revoke=self._on_revoke
            )
            while not self._closing:
                self._tend_group()
                if self._waiting.has_due(busy=self._batches >= _BUSY_BATCHES):
                    self._hand_over()
                else:
                    self._read()
        except Exception as error:
            self._loop.call_soon_threadsafe(self._ready.put_nowait, error)
        finally:  # a member that is collected unclosed hangs the process
            with suppress(KafkaException):  # at worst, some events are delivered again
                self._offsets.store()
                self._member.close()
            with suppress(KafkaException):
                self._fetcher.close()

    def _tend_group(self) -> None:
        self._offsets.store()
        if time.monotonic() - self.polled_at < _TURN:  # each call into librdkafka costs a wait for the GIL
            return
        if (event := self._member.poll(0)) and (error := event.error()):
            self._on_error(error)
        if self._reassigned:
            self._reassigned = False
            self._member.pause(self._member.assignment())
            self._fetcher.restart()
        self._fetcher.tend()
        self.polled_at = time.monotonic()

    def _read(self) -> None:
        claims, waiting = self._offsets.claims, self._waiting
        wait = min(_TURN, max(self._settings.batch_linger / 2, 0.002))
        count = size = 0
        for record in self._fetcher.fetch(min(_MESSAGES_PER_POLL, self._appetite, waiting.space), wait):
            error = record.error()
            if error is not None and error.code() != KafkaError._PARTITION_EOF:
                self._on_error(error)
                continue
            claim, offset = claims.get((record.topic() or "", record.partition() or 0)), record.offset() or 0
            if claim is None:  # its new owner reads it
                continue
            if offset != claim.expected:
                claim.check_gap(offset, self._fetcher.log_start(claim))
            if error is None:
                count += 1
                size += waiting.add(claim, record, offset)
            elif offset != claim.expected:  # the end, past offsets that hold no message for us
                waiting.advance(claim, offset)
        if count:
            self._appetite = max(1, self._settings.batch_bytes * count // max(size, 1))
            self._outage.over()
        self._fetcher.adapt(count, size)

    def _hand_over(self) -> None:
        """Passes on the oldest batch, if there is room for it soon."""
        began = time.monotonic()
        with self._room:
            self._room.wait_for(lambda: self._has_room() or self._closing, _TURN)
            if self._has_room():
                fetched = self._waiting.take()
                self._batches += 1
                self._bytes += fetched.size
                metrics.BYTES_IN_FLIGHT.inc(fetched.size)
                self._loop.call_soon_threadsafe(self._ready.put_nowait, fetched)
        metrics.PAUSED.inc(time.monotonic() - began)
        self._fetcher.adapt(0, 0)

    def _has_room(self) -> bool:
        full = self._batches >= _MAX_BATCHES or self._bytes >= self._settings.max_bytes_in_flight
        return not (full or self._draining or self._closing)

    def _on_assign(self, _: Consumer, partitions: list[TopicPartition]) -> None:
        self.joined = True
        self._outage.over()
        self._offsets.claim(partitions)
        self._note_rebalance("assigned", partitions)

    def _on_revoke(self, _: Consumer, partitions: list[TopicPartition]) -> None:
        self._offsets.release(partitions)
        self._note_rebalance("revoked", partitions)

    def _note_rebalance(self, change: str, partitions: list[TopicPartition]) -> None:
        if partitions and not self._closing:
            self._reassigned = True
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
        if error.code() in _HARMLESS:
            log.debug("%s", error.str())
        else:
            self._outage.failed(error.str(), passing=error.code() not in _NOT_ALLOWED)
