"""Topics, offsets and the first contact with the cluster. Every call blocks."""

import logging
import time
from collections.abc import Iterable
from concurrent.futures import Future
from typing import Any, NamedTuple

from confluent_kafka import (
    IsolationLevel,
    KafkaError,
    KafkaException,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, ConfigResource, OffsetSpec
from confluent_kafka.cimpl import NewTopic

from ingester.kafka.causes import Causes
from ingester.kafka.clients import create
from ingester.kafka.committed import Committed
from ingester.observability.errors import UserError
from ingester.settings import Settings, label

log = logging.getLogger(__name__)

TIMEOUT = 10.0
_BROKER_DEFAULT_LIMIT = 1_000_000


class Progress(NamedTuple):
    """Where a group stands in one partition."""

    topic: str
    partition: int
    start: int
    committed: int | None
    end: int

    @property
    def lag(self) -> int:
        return max(0, self.end - max(self.start, self.committed or 0))


class KafkaUnreachable(UserError):
    """Kafka is away, which time may mend."""


class Admin:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._causes = Causes()
        self._committed: dict[str, Committed] = {}
        self.client = create(AdminClient, settings, on_error=self._causes.note)

    def reach(self, timeout: float) -> None:
        """Returns once the cluster answers. Refused credentials are an error at once."""
        deadline = time.monotonic() + timeout
        while True:
            try:
                self.client.list_topics(timeout=min(1.0, timeout))
                return self._answered()
            except KafkaException as error:
                cause = self.explain(error)
                if self._causes.refusal:
                    raise UserError(f"INGESTER_KAFKA_* (--kafka): cannot sign in to Kafka: {cause}") from None
                if time.monotonic() >= deadline:
                    raise KafkaUnreachable(f"{label('brokers')}: cannot reach Kafka: {cause}") from None

    def ping(self, timeout: float) -> None:
        self.client.describe_cluster(request_timeout=timeout).result()
        self._answered()

    def explain(self, error: KafkaException) -> str:
        """Why a call failed."""
        self.client.poll(0)
        return self._causes.explain(error)

    def ensure_topics(self, names: Iterable[str]) -> None:
        """Asks for no right to create unless a topic is missing."""
        wanted = set(names)
        absent = sorted(wanted - self.partitions(wanted).keys())
        if not absent:
            return
        if not self._settings.create_topics:
            raise UserError(
                f"{label('create_topics')} is off, and these topics are missing: {', '.join(absent)}"
            )
        futures = self.client.create_topics(
            [self._new_topic(name) for name in absent], request_timeout=3 * TIMEOUT
        )
        for name, future in futures.items():
            try:
                future.result()
                log.info("Created topic %s", name)
            except KafkaException as error:
                if error.args[0].code() != KafkaError.TOPIC_ALREADY_EXISTS:  # another worker was quicker
                    # Kafka does not let on that a topic exists to one who may not describe it.
                    denied = error.args[0].code() == KafkaError.TOPIC_AUTHORIZATION_FAILED
                    state = "missing or hidden by ACLs," if denied else "missing"
                    raise UserError(
                        f"topic {name} is {state} and cannot be created: {error.args[0].str()}"
                    ) from None
        deadline = time.monotonic() + TIMEOUT
        while self.partitions(absent).keys() != set(absent) and time.monotonic() < deadline:
            time.sleep(0.05)  # brokers learn of a topic a moment after the controller

    def partitions(self, names: Iterable[str]) -> dict[str, list[int]]:
        """The partitions of those topics that exist and that we may see."""
        topics = self.client.list_topics(timeout=TIMEOUT).topics
        return {
            name: sorted(topics[name].partitions)
            for name in names
            if name in topics and topics[name].partitions
        }

    def size_limits(self, names: Iterable[str]) -> dict[str, int]:
        """Each topic's `max.message.bytes`, or Kafka's default where we may not ask."""
        resources = [ConfigResource(ConfigResource.Type.TOPIC, name) for name in names]
        cluster = self.client.list_topics(timeout=TIMEOUT)
        # The demo's built-in broker names a controller that does not exist, so no answer would come.
        patience = TIMEOUT if cluster.controller_id in (-1, *cluster.brokers) else 0.1
        limits = {}
        for resource, future in self.client.describe_configs(resources, request_timeout=patience).items():
            try:
                limits[resource.name] = int(future.result()["max.message.bytes"].value)
            except (KafkaException, KeyError):
                limits[resource.name] = min(_BROKER_DEFAULT_LIMIT, self._settings.topic_max_bytes)
                log.info(
                    "Cannot read the size limit of %s; taking it as %d", resource.name, limits[resource.name]
                )
        return limits

    def progress(self, group: str, topics: Iterable[str]) -> list[Progress]:
        every = [(name, each) for name, all in self.partitions(topics).items() for each in all]
        return self.progress_in(group, every)

    def progress_in(
        self, group: str, wanted: Iterable[tuple[str, int]], timeout: float = TIMEOUT
    ) -> list[Progress]:
        partitions = [TopicPartition(*each) for each in wanted]
        if not partitions:
            return []
        if group not in self._committed:
            self._committed[group] = Committed(self._settings, group)
        committed = self._committed[group].read(partitions, timeout)
        try:
            found = self._with_bounds(committed, timeout)
        except KafkaException:  # after an election the client would go on asking the old leader for minutes
            self.client.list_topics(timeout=timeout)
            found = self._with_bounds(committed, timeout)
        self._answered()
        return found

    def _with_bounds(self, committed: list[TopicPartition], timeout: float) -> list[Progress]:
        partitions = [TopicPartition(each.topic, each.partition) for each in committed]
        starts = self.offsets(partitions, OffsetSpec.earliest(), timeout)
        ends = self.offsets(partitions, OffsetSpec.latest(), timeout)
        return [
            Progress(
                each.topic,
                each.partition,
                starts[each].result().offset,
                each.offset if each.offset >= 0 else None,
                ends[each].result().offset,
            )
            for each in committed
        ]

    def offsets(
        self, partitions: list[TopicPartition], which: OffsetSpec, timeout: float = TIMEOUT
    ) -> dict[TopicPartition, Future[Any]]:
        return self.client.list_offsets(
            dict.fromkeys(partitions, which),
            isolation_level=IsolationLevel.READ_COMMITTED,
            request_timeout=timeout,
        )

    def _new_topic(self, name: str) -> NewTopic:
        settings = self._settings
        hours = settings.topic_retention_hours
        config = {
            "retention.ms": str(hours * 3_600_000 if hours >= 0 else -1),
            "max.message.bytes": str(settings.topic_max_bytes),
        }
        return NewTopic(name, settings.topic_partitions, settings.topic_replication, config=config)

    def _answered(self) -> None:
        """Errors and log lines queue up in the client until it is polled."""
        self.client.poll(0)
        self._causes.answered()
