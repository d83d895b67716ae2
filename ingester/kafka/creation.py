"""Creates topics, with as high a size limit as the brokers allow."""

import logging

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic

from ingester.observability.errors import UserError
from ingester.settings import MIB, Settings, label

log = logging.getLogger(__name__)

_TIMEOUT = 30.0
_HOSTED_LIMITS = (20 * MIB, 8 * MIB)  # Confluent Cloud's, by the type of cluster
_BAD_CONFIG = (KafkaError.POLICY_VIOLATION, KafkaError.INVALID_CONFIG)


def create_topics(client: AdminClient, settings: Settings, names: list[str]) -> None:
    wanted = settings.topic_max_bytes
    refusals: dict[str, KafkaError] = {}
    for limit in (wanted, *(each for each in _HOSTED_LIMITS if each < wanted), None):
        topics = [_new_topic(settings, name, limit) for name in names]
        names = []
        for name, future in client.create_topics(topics, request_timeout=_TIMEOUT).items():
            try:
                future.result()
            except KafkaException as failure:
                error: KafkaError = failure.args[0]
                if error.code() in _BAD_CONFIG and limit:
                    refusals.setdefault(name, error)
                    names.append(name)
                elif error.code() != KafkaError.TOPIC_ALREADY_EXISTS:  # another worker was quicker
                    raise _cannot_create(name, error) from None
                continue
            log.info("Created topic %s", name)
            if name in refusals:
                log.warning(
                    "Topic %s has a size limit of %s, since Kafka refused %s: %s",
                    *(name, limit or "the brokers' default", label("topic_max_bytes"), refusals[name].str()),
                )
        if not names:
            return


def _new_topic(settings: Settings, name: str, limit: int | None) -> NewTopic:
    hours = settings.topic_retention_hours
    config = {"retention.ms": str(hours * 3_600_000 if hours >= 0 else -1)}
    if limit:
        config["max.message.bytes"] = str(limit)
    return NewTopic(name, settings.topic_partitions, settings.topic_replication, config=config)


def _cannot_create(name: str, error: KafkaError) -> UserError:
    # Kafka does not let on that a topic exists to one who may not describe it.
    denied = error.code() == KafkaError.TOPIC_AUTHORIZATION_FAILED
    state = "missing or hidden by ACLs," if denied else "missing"
    return UserError(f"topic {name} is {state} and cannot be created: {error.str()}")
