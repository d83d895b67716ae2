"""The client that is in the consumer group. It is given partitions and commits offsets, but reads nothing."""

import logging
from collections.abc import Callable

from confluent_kafka import Consumer, KafkaError, TopicPartition

from ingester.kafka.assignments import Assignments
from ingester.kafka.clients import CONSUMER_GUARANTEES, READ_LITTLE, Properties, create
from ingester.observability import metrics
from ingester.settings import Settings

log = logging.getLogger(__name__)


class Member:
    """For one thread. It keeps `assignments` as the group wants them."""

    def __init__(
        self, settings: Settings, group: str, assignments: Assignments, on_error: Callable[[KafkaError], None]
    ) -> None:
        self.joined = False
        self._group = group
        self._topics = list(settings.source_topics)
        self._assignments = assignments
        self._on_error = on_error
        self._rebalanced = self._leaving = False
        fixed = {"group.id": group, **CONSUMER_GUARANTEES, **READ_LITTLE}  # it reads until it is paused
        tuning = _tuning(settings) | {"on_commit": assignments.on_commit}
        self._consumer = create(Consumer, settings, defaults=tuning, fixed=fixed, on_error=on_error)

    def join(self) -> None:
        self._consumer.subscribe(self._topics, on_assign=self._on_assign, on_revoke=self._on_revoke)

    def poll(self) -> bool:
        """Whether there has been a rebalance."""
        self._rebalanced = False
        if (event := self._consumer.poll(0)) and (error := event.error()):
            self._on_error(error)
        if self._rebalanced:
            self._consumer.pause(self._consumer.assignment())
        return self._rebalanced

    def store_offsets(self) -> None:
        self._assignments.store_offsets(self._consumer)

    def leave(self) -> None:
        self._leaving = True
        try:
            self.store_offsets()
        finally:  # a member that is collected unclosed hangs the process
            self._consumer.close()

    def _on_assign(self, _: Consumer, partitions: list[TopicPartition]) -> None:
        self._assignments.add(partitions)
        self.joined = True
        self._note("assigned", partitions)

    def _on_revoke(self, _: Consumer, partitions: list[TopicPartition]) -> None:
        self.store_offsets()  # librdkafka commits them as it lets the partitions go
        self._assignments.remove(partitions)
        self._note("revoked", partitions)

    def _note(self, change: str, partitions: list[TopicPartition]) -> None:
        if partitions and not self._leaving:
            self._rebalanced = True
            metrics.REBALANCES.labels(change).inc()
            owned = len(self._assignments.owned)
            log.info("%d partitions %s; %s now has %d here", len(partitions), change, self._group, owned)


def _tuning(settings: Settings) -> Properties:
    tuning: Properties = {
        "auto.commit.interval.ms": 500,
        # How soon added partitions are seen. What was last seen must still outlast an outage.
        "topic.metadata.refresh.interval.ms": min(max(1000, round(1000 * settings.check_interval)), 300_000),
        "metadata.max.age.ms": 900_000,
    }
    if settings.kafka.get("group.protocol", "").lower() != "consumer":  # there the broker assigns
        tuning["partition.assignment.strategy"] = "cooperative-sticky"
    return tuning
