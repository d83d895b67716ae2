"""Looks at single places in a partition, beside the reading. Every call blocks."""

import time
from collections.abc import Callable
from typing import TypeVar

from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition

from ingester.kafka.admin import TIMEOUT
from ingester.kafka.clients import CONSUMER_GUARANTEES, READ_LITTLE, Properties, create
from ingester.kafka.patience import PATIENT_MS
from ingester.settings import Settings

T = TypeVar("T")

_QUICK_MS = 10
_QUICK_FOR = 2.0


class Probe:
    """It connects when it is first used, and again after `close`."""

    def __init__(self, settings: Settings, group: str, topic: str, partition: int, fixed: Properties) -> None:
        self.partition = TopicPartition(topic, partition)
        self._settings = settings
        self._fixed = {
            **CONSUMER_GUARANTEES,
            **READ_LITTLE,
            "group.id": group,
            "enable.auto.commit": False,
            **fixed,
        }
        self._wait_ms = _QUICK_MS
        self._consumer: Consumer | None = None

    def look(self, offset: int, poll: Callable[[Consumer], T | None], *, seek: bool = True) -> T:
        """Calls `poll` until it finds something. Without `seek`, the last look ended just before `offset`."""
        if seek or self._consumer is None:
            self._open().assign([TopicPartition(self.partition.topic, self.partition.partition, offset)])
        is_quick = self._wait_ms == _QUICK_MS
        deadline = time.monotonic() + (_QUICK_FOR if is_quick else TIMEOUT + PATIENT_MS / 1000)
        while time.monotonic() < deadline:
            if (found := poll(self._open())) is not None:
                return found
        if not is_quick:
            raise KafkaException(KafkaError(KafkaError._TIMED_OUT))
        self.close()
        self._wait_ms = PATIENT_MS  # the offset may be in tiered storage
        return self.look(offset, poll)

    def close(self) -> None:
        if self._consumer is not None:
            consumer, self._consumer = self._consumer, None
            consumer.close()

    def _open(self) -> Consumer:
        if self._consumer is None:
            defaults = {"fetch.wait.max.ms": self._wait_ms}
            self._consumer = create(Consumer, self._settings, defaults=defaults, fixed=self._fixed)
            self._consumer.list_topics(self.partition.topic, timeout=TIMEOUT)
        return self._consumer
