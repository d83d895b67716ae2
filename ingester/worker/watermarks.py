"""Tells the projector up to when it has heard everything, so that our own delay makes nothing late."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Collection
from contextlib import closing, suppress
from typing import NamedTuple

import asyncpg
from confluent_kafka import KafkaException

from ingester.kafka.admin import Admin, Progress
from ingester.projector.incidents.clock import note_watermarks
from ingester.settings import Settings
from ingester.store.connection import Connection, describe
from ingester.store.database import Database
from ingester.worker.pipeline import Pipeline

log = logging.getLogger(__name__)


class _Sample(NamedTuple):
    at: float  # by `time.monotonic`, since only Postgres's clock tells the time
    ends: dict[int, int]


class Watermarks:
    """A busy topic is never read to its end, so a look also asks whether an earlier end has been reached."""

    def __init__(self, settings: Settings, admin: Admin, pipeline: Pipeline) -> None:
        self._settings, self._admin, self._pipeline = settings, admin, pipeline
        self._awaited: dict[str, _Sample] = {}

    async def run(self) -> None:
        """Until it is cancelled. The worker that has a topic's first partition speaks for the group."""
        with closing(Database(self._settings)) as database:
            while True:
                await asyncio.sleep(self._settings.check_interval)
                if topics := [topic for topic, number in self._pipeline.source.partitions if number == 0]:
                    try:
                        await self._look(database, topics)
                    except asyncpg.PostgresError as error:
                        log.warning("Cannot note how far Kafka has been read: %s", describe(error))

    async def look_once(self) -> None:
        with closing(Database(self._settings)) as database:
            await self._look(database, self._settings.source_topics)

    async def _look(self, database: Database, topics: Collection[str]) -> None:
        began, heard, lags = time.monotonic(), dict.fromkeys(topics), Counter[str]()
        with suppress(KafkaException):  # the monitor reports it
            progress = await asyncio.to_thread(self._admin.progress, self._pipeline.source.group, topics)
            for each in progress:
                lags[each.topic] += each.lag
            if not await self._pipeline.database_lacks(progress):
                heard = {
                    t: self._heard(t, [each for each in progress if each.topic == t], began) for t in topics
                }

        async def note(connection: Connection) -> None:
            now = time.monotonic()
            await note_watermarks(
                connection, {t: None if at is None else now - at for t, at in heard.items()}, lags
            )

        await database.call(note)

    def _heard(self, topic: str, progress: Collection[Progress], now: float) -> float | None:
        if not progress:
            return None
        latest = _Sample(now, {each.partition: each.end for each in progress})
        for sample in (latest, self._awaited.setdefault(topic, latest)):
            if all(
                each.end - each.lag >= min(each.end, sample.ends.get(each.partition, 0)) for each in progress
            ):
                self._awaited[topic] = latest
                return sample.at
        return None
