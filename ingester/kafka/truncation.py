"""Finds where a log that we have read parts from the one that its leader has now. Every call blocks.

An unclean election cuts a log short, and new messages then take the same offsets under a later leader epoch.
librdkafka looks for that only while it is fetching, and a worker may have been stopped or paused.
"""

from bisect import bisect_left
from contextlib import closing
from functools import cache, partial
from typing import NamedTuple

from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition

from ingester.kafka.admin import TIMEOUT
from ingester.kafka.clients import CONSUMER_GUARANTEES, READ_LITTLE, create
from ingester.model.positions import Log, Position
from ingester.settings import Settings


class _Found(NamedTuple):
    offset: int
    epoch: int


def last_shared(
    settings: Settings, group: str, topic: str, partition: int, position: Position, log: Log
) -> Position:
    """`position` itself, if all before it is as it was read."""
    beginning, epoch = Position(log.topic_id, log.start), position.epoch
    if epoch is None or epoch == log.epoch or log.epoch is None or position.offset <= log.start:
        return position if position.offset <= log.end else beginning

    fixed = {"group.id": group, **CONSUMER_GUARANTEES, **READ_LITTLE, "enable.auto.commit": False}
    with closing(create(Consumer, settings, defaults={"fetch.wait.max.ms": 10}, fixed=fixed)) as consumer:
        consumer.list_topics(topic, timeout=TIMEOUT)
        first_from = cache(partial(_first_from, consumer, topic, partition, log.end))
        if first_from(position.offset - 1) == (position.offset - 1, epoch):
            return position

        def is_newer(offset: int) -> bool:
            return (found := first_from(offset)) is None or found.epoch > epoch

        fork = log.start + bisect_left(range(log.start, min(position.offset, log.end)), True, key=is_newer)
        before, after = first_from(fork - 1) if fork > log.start else None, first_from(fork)
    if fork < position.offset <= log.end and (after is None or after.offset >= position.offset):
        return position  # only commit markers, or what compaction has removed, lie between
    # If our epoch is missing from this log, the two may have parted anywhere.
    return Position(log.topic_id, fork, epoch) if before and before.epoch == epoch else beginning


def _first_from(consumer: Consumer, topic: str, partition: int, end: int, offset: int) -> _Found | None:
    if offset >= end:
        return None
    consumer.assign([TopicPartition(topic, partition, offset)])
    if (record := consumer.poll(TIMEOUT)) is None:
        raise KafkaException(KafkaError(KafkaError._TIMED_OUT))
    if (error := record.error()) is None:
        return _Found(record.offset() or 0, record.leader_epoch() or 0)
    if error.code() != KafkaError._PARTITION_EOF:
        raise KafkaException(error)
    return None
