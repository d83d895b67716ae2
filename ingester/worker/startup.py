"""Gets Postgres and Kafka ready for a worker. A wrong setting is an error; an outage is waited for."""

from ingester.kafka.admin import Admin
from ingester.kafka.startup import open_topics
from ingester.observability.outage import Outage
from ingester.settings import Settings
from ingester.store.connection import Unreachable, connected
from ingester.store.migrations import migrate, require_current


async def prepare_database(settings: Settings, *, patient: bool) -> None:
    outage = Outage("postgres")
    while True:
        try:
            async with connected(settings, writable=True) as connection:
                if settings.migrate:
                    await migrate(connection)
                await require_current(connection)
            return outage.over()
        except Unreachable as error:
            if not patient:
                raise
            await outage.back_off(str(error))


async def prepare_topics(settings: Settings, admin: Admin) -> dict[str, int]:
    """Returns the size limit of each topic that the worker writes."""
    return await open_topics(settings, admin, read=settings.source_topics, written=settings.written_topics)
