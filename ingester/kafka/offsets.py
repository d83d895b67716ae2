"""The worker's place in each partition that it owns."""

import logging
from collections import deque
from collections.abc import Iterable

from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition

from ingester.observability import metrics

log = logging.getLogger(__name__)


class Claim:
    """One spell of owning a partition. If the partition is taken away and comes back, that is another."""

    def __init__(self, topic: str, partition: int, expected: int | None) -> None:
        self.topic = topic
        self.partition = partition
        self.expected = expected  # the offset that should come next, if we know
        self.revoked = False

    def check_gap(self, offset: int, log_start: int | None) -> None:
        """Transactions and compaction leave gaps too; only one below the log's start is a loss."""
        if self.expected is None or log_start is None:
            return
        if (lost := min(log_start, offset) - self.expected) > 0:
            metrics.EXPIRED.inc(lost)
            log.error(
                "Kafka deleted %d offsets of %s[%d], from %d on, before they were read; raise its retention",
                *(lost, self.topic, self.partition, self.expected),
            )


class Offsets:
    def __init__(self, consumer: Consumer) -> None:
        self.claims: dict[tuple[str, int], Claim] = {}
        self._consumer = consumer
        self._finished: deque[dict[Claim, int]] = deque()

    def claim(self, partitions: list[TopicPartition]) -> None:
        try:
            committed = self._consumer.committed(partitions, timeout=5) if partitions else []
        except KafkaException:
            committed = partitions
        for each in committed:
            expected = each.offset if each.offset >= 0 else None
            self.claims[each.topic, each.partition] = Claim(each.topic, each.partition, expected)

    def release(self, partitions: Iterable[TopicPartition]) -> None:
        self.store()  # librdkafka commits what is stored as it lets the partitions go
        for each in partitions:
            if claim := self.claims.pop((each.topic, each.partition), None):
                claim.revoked = True

    def finish(self, next_offsets: dict[Claim, int]) -> None:
        """The one method that another thread may call: the consumer admits one thread at a time."""
        self._finished.append(next_offsets)

    def store(self) -> None:
        """Marks finished offsets for the next commit, except where another worker may have taken over."""
        latest: dict[Claim, int] = {}
        while self._finished:
            latest |= self._finished.popleft()
        owned = [
            TopicPartition(c.topic, c.partition, offset) for c, offset in latest.items() if not c.revoked
        ]
        try:
            if owned:
                self._consumer.store_offsets(offsets=owned)
        except KafkaException as error:
            if error.args[0].code() != KafkaError._STATE:  # a revocation that we have yet to hear of
                raise
