"""Finds where a log that we have read parts from the one that its leader has now. Every call blocks.

An unclean election cuts a log short, and new messages then take the same offsets under a later leader epoch.
librdkafka looks for that only while it is fetching, and a worker may have been stopped or paused.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import cache, partial
from typing import NamedTuple

from confluent_kafka import KafkaError, KafkaException

from ingester.kafka.probe import Probe
from ingester.model.positions import Log, Position
from ingester.settings import Settings

_POLL_TIMEOUT = 0.5


class _Found(NamedTuple):
    offset: int
    epoch: int


_FirstFrom = Callable[[int], _Found | None]  # the first message at or after an offset


def last_shared(
    settings: Settings, group: str, topic: str, partition: int, position: Position, log: Log
) -> Position:
    """`position` itself, if all before it is as it was read."""
    beginning, epoch = Position(log.topic_id, log.start), position.epoch
    if epoch is None or epoch == log.epoch or log.epoch is None or position.offset <= log.start:
        return position if position.offset <= log.end else beginning

    with _reading(settings, group, topic, partition, log, "read_committed") as first_from:
        if first_from(position.offset - 1) == (position.offset - 1, epoch):
            return position
        fork = _end_of_epoch(first_from, epoch, range(log.start, min(position.offset, log.end)))
        before, after = first_from(fork - 1) if fork > log.start else None, first_from(fork)
    if fork < position.offset <= log.end and (after is None or after.offset >= position.offset):
        return position  # only commit markers, or what compaction has removed, lie between
    # If our epoch is missing from this log, the two may have parted anywhere.
    return Position(log.topic_id, fork, epoch) if before and before.epoch == epoch else beginning


def first_lost(
    settings: Settings, group: str, topic: str, partition: int, unread: int, seen: Log, log: Log
) -> int | None:
    """Where the log was cut, if between `unread` and the end that it was `seen` to have."""
    if seen.epoch is None or log.epoch is None or log.epoch <= seen.epoch:
        return None
    if seen.topic_id != log.topic_id or seen.end <= unread:
        return None
    # An open transaction would hide all that follows it.
    with _reading(settings, group, topic, partition, log, "read_uncommitted") as first_from:
        if (last := first_from(seen.end - 1)) and last.epoch <= seen.epoch:
            return None
        fork = _end_of_epoch(first_from, seen.epoch, range(unread, min(seen.end, log.end)))
        after = first_from(fork)
    return fork if log.end < seen.end or (after and after.offset < seen.end) else None


def _end_of_epoch(first_from: _FirstFrom, epoch: int, offsets: range) -> int:
    def is_newer(offset: int) -> bool:
        return (found := first_from(offset)) is None or found.epoch > epoch

    return offsets.start + bisect_left(offsets, True, key=is_newer)


@contextmanager
def _reading(
    settings: Settings, group: str, topic: str, partition: int, log: Log, isolation: str
) -> Iterator[_FirstFrom]:
    with closing(Probe(settings, group, topic, partition, {"isolation.level": isolation})) as probe:
        yield cache(partial(_first_from, probe, log.end))


def _first_from(probe: Probe, end: int, offset: int) -> _Found | None:
    if offset >= end:
        return None
    record = probe.look(offset, lambda consumer: consumer.poll(_POLL_TIMEOUT))
    if (error := record.error()) is None:
        return _Found(record.offset() or 0, record.leader_epoch() or 0)
    if error.code() != KafkaError._PARTITION_EOF:
        raise KafkaException(error)
    return None
