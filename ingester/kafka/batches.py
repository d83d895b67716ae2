"""Cuts messages into batches that are bounded in count, bytes and age."""

import time
from collections import deque

import confluent_kafka

from ingester.kafka.assignments import Assignment
from ingester.model.events import Headers, Message
from ingester.model.positions import Span
from ingester.settings import Settings


class MessageBatch:
    """Messages, and the span of each partition that is finished once all of them are."""

    def __init__(self) -> None:
        self.messages: list[Message] = []
        self.size = 0
        self.is_full = False  # so more are likely to be waiting
        self.spans: dict[Assignment, Span] = {}
        self.holes: dict[Assignment, list[range]] = {}  # unread offsets that brought no message
        self.opened_at = 0.0
        self._jumps: dict[Assignment, int] = {}

    def owns(self, message: Message) -> bool:
        """Whether the message's partition is still this worker's."""
        here = (message.topic, message.partition)
        return any(not each.revoked and (each.topic, each.partition) == here for each in self.spans)

    def finish(self) -> None:
        for each, span in self.spans.items():
            each.finished = (self._jumps[each], span.end)

    def read_again(self, spans: list[Span]) -> None:
        """The database has lost what came before these."""
        for each, span in self.spans.items():
            if span in spans:
                each.behind = self._jumps[each]

    def open_span(self, assignment: Assignment, span: Span) -> None:
        if not self.spans:
            self.opened_at = time.monotonic()
        self.spans[assignment], self._jumps[assignment] = span, assignment.jumps


class Batcher:
    """Moves each assignment on as its messages are added."""

    def __init__(self, settings: Settings) -> None:
        self._most_events, self._most_bytes = settings.batch_events, settings.batch_bytes
        self._linger = settings.batch_linger
        self._closed: deque[MessageBatch] = deque()
        self._open = MessageBatch()

    @property
    def space(self) -> int:
        """For how many more messages the open batch has room."""
        return self._most_events - len(self._open.messages)

    @property
    def time_to_look(self) -> float:
        """Seconds until a batch may be due. A fetch holds its records back until it ends."""
        if not self._open.spans:
            return self._linger / 2
        left = self._open.opened_at + self._linger - time.monotonic()
        return left if left > 0 else self._linger / 4

    def add(self, assignment: Assignment, record: confluent_kafka.Message, offset: int) -> int:
        """Returns the message's size."""
        message, batch = as_message(record, assignment.topic, assignment.partition, offset), self._open
        size = len(message.value or b"") + len(message.key or b"")
        for name, value in message.headers or ():
            size += len(name) + len(value or b"")
        batch.messages.append(message)
        batch.size += size
        if offset != assignment.offset or assignment not in batch.spans:
            self.advance(assignment, offset)
        assignment.offset += 1
        assignment.epoch = record.leader_epoch()
        if len(batch.messages) >= self._most_events or batch.size >= self._most_bytes:
            batch.is_full = True
            self._close()
        return size

    def advance(self, assignment: Assignment, offset: int) -> None:
        """Past offsets that hold no message for us."""
        if assignment not in self._open.spans:
            start = assignment.position
            self._open.open_span(assignment, Span(assignment.topic, assignment.partition, start, start))
        if offset > assignment.offset and offset > assignment.read_before:
            hole = range(max(assignment.offset, assignment.read_before), offset)
            self._open.holes.setdefault(assignment, []).append(hole)
        assignment.offset = offset

    def jump(self, assignment: Assignment, span: Span) -> None:
        """A jump goes through the agents like any span, so that it is stored and committed in its turn."""
        if assignment in self._open.spans:
            self._close()
        assignment.jumps, assignment.met_epoch = assignment.jumps + 1, None
        to = span.end
        assignment.topic_id, assignment.offset, assignment.epoch = to.topic_id, to.offset, to.epoch
        self._open.open_span(assignment, span)

    def has_due(self, *, busy: bool) -> bool:
        """While the agents are busy a batch fills up, since a larger one costs less for each event."""
        lingered = time.monotonic() - self._open.opened_at >= self._linger
        return bool(self._closed) or (bool(self._open.spans) and lingered and not busy)

    def take(self) -> MessageBatch:
        """The oldest."""
        if not self._closed:
            self._close()
        return self._closed.popleft()

    def _close(self) -> None:
        for assignment, span in self._open.spans.items():
            span.end = assignment.position
        self._closed.append(self._open)
        self._open = MessageBatch()


def as_message(record: confluent_kafka.Message, topic: str, partition: int, offset: int) -> Message:
    kind, milliseconds = record.timestamp()
    headers: Headers | None
    try:
        headers = record.headers()  # type: ignore[assignment]
    except (UnicodeDecodeError, SystemError):  # a header's name is not UTF-8
        headers = None
    timestamp = milliseconds / 1000 if kind else None
    return Message(topic, partition, offset, record.key(), record.value(), headers, timestamp)
