"""Waits for Kafka at start. A wrong setting is an error; an outage is waited for."""

import asyncio
import logging
from collections.abc import Sequence

from confluent_kafka import KafkaException

from ingester.kafka.admin import Admin, KafkaUnreachable
from ingester.observability.outage import Outage
from ingester.settings import Settings, label

log = logging.getLogger(__name__)


async def open_topics(
    settings: Settings, admin: Admin, *, read: Sequence[str] = (), written: Sequence[str]
) -> dict[str, int]:
    """Creates the topics that are missing, and returns the size limit of each that is written."""
    outage = Outage("kafka")
    deadline = asyncio.get_running_loop().time() + settings.startup_timeout
    while True:
        try:
            await asyncio.to_thread(admin.reach, 1)  # in short steps, so that a signal is heard
            await asyncio.to_thread(admin.ensure_topics, [*read, *written])
            limits = await asyncio.to_thread(admin.size_limits, written)
            await asyncio.to_thread(_warn_of_compaction, settings, admin)
        except KafkaException as error:
            failure = KafkaUnreachable(f"{label('brokers')}: cannot reach Kafka: {error.args[0].str()}")
        except KafkaUnreachable as error:
            failure = error
        else:
            outage.over()
            return limits
        if not settings.startup_timeout:
            await outage.back_off(str(failure))
        elif asyncio.get_running_loop().time() >= deadline:
            raise failure


def _warn_of_compaction(settings: Settings, admin: Admin) -> None:
    for topic in filter(admin.is_compacted, settings.source_topics):
        log.warning(
            "Topic %s is compacted, so unread events that share a key can be lost; set cleanup.policy=delete",
            topic,
        )
