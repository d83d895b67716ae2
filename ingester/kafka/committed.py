"""Reads a group's committed offsets through a consumer that never joins it.

The admin client's own call can abort the process when a broker restarts:
https://github.com/confluentinc/librdkafka/issues/4605 and 5040.
"""

import threading
import time

import msgspec
from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition

from ingester.kafka.clients import IMPATIENT, create
from ingester.model.positions import Commit, Position
from ingester.settings import Settings

COORDINATOR_MOVING = (
    KafkaError.COORDINATOR_LOAD_IN_PROGRESS,
    KafkaError.COORDINATOR_NOT_AVAILABLE,
    KafkaError.NOT_COORDINATOR,
)


class _Metadata(msgspec.Struct, tag_field="by", tag="lineage-ingester"):
    """What we commit beside an offset. It also marks the commit as one that the database has reached."""

    topic_id: str
    epoch: int | None


def as_offset(topic: str, partition: int, position: Position) -> TopicPartition:
    metadata = msgspec.json.encode(_Metadata(position.topic_id, position.epoch)).decode()
    return TopicPartition(topic, partition, position.offset, metadata)


def as_commit(found: TopicPartition) -> Commit | None:
    if found.offset < 0:
        return None
    try:
        metadata = msgspec.json.decode(found.metadata or "", type=_Metadata)
    except msgspec.DecodeError:
        return Commit(Position("", found.offset), is_ours=False)
    return Commit(Position(metadata.topic_id, found.offset, metadata.epoch), is_ours=True)


class Committed:
    def __init__(self, settings: Settings, group: str) -> None:
        fixed = {"group.id": group, "enable.auto.commit": False}
        self._consumer = create(Consumer, settings, defaults=IMPATIENT, fixed=fixed)
        self._lock = threading.Lock()  # a consumer admits one thread at a time
        self._refusal: KafkaError | None = None

    def read(self, partitions: list[TopicPartition], timeout: float) -> list[TopicPartition]:
        deadline = time.monotonic() + timeout
        with self._lock:
            while True:
                try:
                    return self._read(partitions, max(0.1, deadline - time.monotonic()))
                except KafkaException as error:
                    if error.args[0].code() not in COORDINATOR_MOVING or time.monotonic() >= deadline:
                        raise KafkaException(self._refusal or error.args[0]) from None
                time.sleep(0.1)

    def _read(self, partitions: list[TopicPartition], timeout: float) -> list[TopicPartition]:
        try:
            found = self._consumer.committed(partitions, timeout=timeout)
        finally:
            while (event := self._consumer.poll(0)) is not None:  # a refusal comes this way, and only once
                if (error := event.error()) and error.code() == KafkaError.GROUP_AUTHORIZATION_FAILED:
                    self._refusal = error
        self._refusal = None
        for each in found:
            if each.error:
                raise KafkaException(each.error)
        return found
