"""Cuts records into batches that are bounded in count, bytes and age."""

import time
from collections import deque

import confluent_kafka

from ingester.kafka.offsets import Claim
from ingester.model.events import Headers, Message
from ingester.settings import Settings


class Fetched:
    """Messages, and the offsets to commit once all of them are dealt with."""

    def __init__(self) -> None:
        self.messages: list[Message] = []
        self.size = 0
        self.next_offsets: dict[Claim, int] = {}
        self.opened_at = 0.0


class Batches:
    def __init__(self, settings: Settings) -> None:
        self._most_events, self._most_bytes = settings.batch_events, settings.batch_bytes
        self._linger = settings.batch_linger
        self._closed: deque[Fetched] = deque()
        self._open = Fetched()

    @property
    def space(self) -> int:
        """For how many more messages the open batch has room."""
        return self._most_events - len(self._open.messages)

    def add(self, claim: Claim, record: confluent_kafka.Message, offset: int) -> int:
        """Returns the record's size."""
        message, batch = _message(record, claim, offset), self._open
        size = _size(message)
        batch.messages.append(message)
        batch.size += size
        self.advance(claim, offset + 1)
        if len(batch.messages) >= self._most_events or batch.size >= self._most_bytes:
            self._close()
        return size

    def advance(self, claim: Claim, next_offset: int) -> None:
        if not self._open.next_offsets:
            self._open.opened_at = time.monotonic()
        claim.expected = self._open.next_offsets[claim] = next_offset

    def has_due(self, *, busy: bool) -> bool:
        """While the agents are busy a batch fills up, since a larger one costs less for each event."""
        lingered = time.monotonic() - self._open.opened_at >= self._linger
        return bool(self._closed) or (bool(self._open.next_offsets) and lingered and not busy)

    def take(self) -> Fetched:
        """The oldest."""
        if not self._closed:
            self._close()
        return self._closed.popleft()

    def _close(self) -> None:
        self._closed.append(self._open)
        self._open = Fetched()


def _message(record: confluent_kafka.Message, claim: Claim, offset: int) -> Message:
    kind, milliseconds = record.timestamp()
    headers: Headers | None
    try:
        headers = record.headers()  # type: ignore[assignment]
    except (UnicodeDecodeError, SystemError):  # a header's name is not UTF-8
        headers = None
    timestamp = milliseconds / 1000 if kind else None
    return Message(claim.topic, claim.partition, offset, record.key(), record.value(), headers, timestamp)


def _size(message: Message) -> int:
    size = len(message.value or b"") + len(message.key or b"")
    for name, value in message.headers or ():
        size += len(name) + len(value or b"")
    return size
