"""Gets Postgres and Kafka ready for a worker. A wrong setting is an error; an outage is waited for."""

import asyncio

from confluent_kafka import KafkaException

from ingester.agents.pipeline import stream_topics
from ingester.kafka.admin import Admin, KafkaUnreachable
from ingester.outage import Outage
from ingester.settings import Settings, label
from ingester.store.connection import Unreachable, connected
from ingester.store.migrations import migrate, require_current


async def prepare_database(settings: Settings, *, patient: bool) -> None:
    outage = Outage("postgres")
    while True:
        try:
            async with connected(settings) as connection:
                await (migrate if settings.migrate else require_current)(connection)
            return outage.over()
        except Unreachable as error:
            if not patient:
                raise
            await outage.back_off(str(error))


async def prepare_topics(settings: Settings, admin: Admin) -> dict[str, int]:
    """Returns the size limit of each topic that the worker writes."""
    written = [*stream_topics(settings).values(), settings.topic("dead-letters")]
    outage = Outage("kafka")
    deadline = asyncio.get_running_loop().time() + settings.startup_timeout
    while True:
        try:
            await asyncio.to_thread(admin.reach, 1)  # in short steps, so that a signal is heard
            await asyncio.to_thread(admin.ensure_topics, [*settings.source_topics, *written])
            limits = await asyncio.to_thread(admin.size_limits, written)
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
