"""Fetches records, in requests sized so that a compressed backlog cannot fill the memory.

librdkafka decompresses a whole response at once, and zstd can shrink an event 30,000 times. Only a small
request bounds that, but small requests are slow and a client's request size is fixed for life. So there are
two clients, and the wide one is used only while ordinary events are arriving fast. Neither is a member of
the group, so changing between them causes no rebalance, and leaving them unpolled costs nothing.
"""

import time
from collections.abc import Callable
from contextlib import suppress

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition

from ingester.kafka.assignments import Assignment, Assignments, State
from ingester.kafka.clients import ANY_FETCH_SIZE, CONSUMER_GUARANTEES, KEEP_UP, create
from ingester.settings import Settings

NARROW, WIDE = 16 * 1024, 384 * 1024  # the broker still sends a larger record batch, alone

_SAMPLE = 200  # records by which the traffic is judged
_ORDINARY_BYTES = 32 * 1024  # on average
_ALARMING_BYTES = 64 * 2**20  # in all
_SLOW_SECONDS = 20.0
_TUNING = {
    "queued.max.messages.kbytes": 16384,
    "queued.min.messages": 20_000,  # the limit above counts neither keys nor headers
    "fetch.queue.backoff.ms": 10,
    "fetch.wait.max.ms": 100,
    **KEEP_UP,
    "receive.message.max.bytes": 1_000_000_000,
}


class Fetcher:
    """For one thread. Call `restart` whenever an assignment has begun or ceased to be read."""

    def __init__(
        self,
        settings: Settings,
        group: str,
        assignments: Assignments,
        on_error: Callable[[KafkaError], None],
    ) -> None:
        self.width = NARROW
        self._settings = settings
        self._group = group
        self._assignments = assignments
        self._on_error = on_error
        self._clients = {width: self._open(width) for width in (NARROW, WIDE)}
        self._looked_up: set[tuple[int, str, int]] = set()
        self._topic_ids: dict[str, str] = {}
        self._count = self._bytes = 0
        self._since = time.monotonic()

    def fetch(self, count: int, wait: float) -> list[Message]:
        return self._clients[self.width].consume(count, wait)

    def restart(self) -> None:
        """Drops what was fetched ahead, and goes on from where each assignment stands."""
        reading = [each for each in self._assignments.all() if each.state is State.READING]
        ids = {each.topic: each.topic_id for each in reading}
        if any(self._topic_ids.get(topic, id) != id for topic, id in ids.items()):
            self.close()  # a client keeps the old topic's leaders and offsets
            self._clients = {width: self._open(width) for width in self._clients}
            self._looked_up.clear()
        self._topic_ids |= ids
        client = self._clients[self.width]
        new = {(self.width, each.topic, each.partition) for each in reading} - self._looked_up
        self._looked_up |= new
        for topic in {topic for _, topic, _ in new}:
            with suppress(KafkaException):  # left to itself, the client would look a second later
                client.list_topics(topic, timeout=1)
        client.assign([TopicPartition(each.topic, each.partition, each.offset) for each in reading])

    def adapt(self, count: int, size: int) -> None:
        """Takes note of the records that were fetched since the last call, once they are in a batch."""
        self._count += count
        self._bytes += size
        if self._bytes >= _ALARMING_BYTES or time.monotonic() - self._since >= _SLOW_SECONDS:
            self._use(NARROW)
        elif self._count >= _SAMPLE:
            self._use(WIDE if self._bytes <= self._count * _ORDINARY_BYTES else self.width)

    def has_expired(self, assignment: Assignment) -> bool:
        """Whether the log began after the assignment's offset, as of the last response."""
        partition = TopicPartition(assignment.topic, assignment.partition)
        marks = self._clients[self.width].get_watermark_offsets(partition, cached=True)
        return bool(marks) and marks[0] > assignment.offset

    def tend(self) -> None:
        """Empties the resting client's queue of log lines."""
        for width, client in self._clients.items():
            if width != self.width:
                client.poll(0)

    def close(self) -> None:
        for client in self._clients.values():
            client.close()

    def _use(self, width: int) -> None:
        self._count = self._bytes = 0
        self._since = time.monotonic()
        if width != self.width:
            self._clients[self.width].unassign()
            self.width = width
            self.restart()

    def _open(self, width: int) -> Consumer:
        def on_error(error: KafkaError) -> None:
            if width == self.width:
                self._on_error(error)

        fixed = {
            "group.id": self._group,
            **CONSUMER_GUARANTEES,
            **ANY_FETCH_SIZE,
            "enable.auto.commit": False,
        }
        defaults = _TUNING | {"fetch.max.bytes": width}
        return create(Consumer, self._settings, defaults=defaults, fixed=fixed, on_error=on_error)
