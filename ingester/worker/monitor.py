"""Looks at Kafka and Postgres on a clock of its own, so an idle or paused worker still tells the truth."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import closing, suppress
from typing import get_args

from confluent_kafka import KafkaException

from ingester.kafka.admin import Admin
from ingester.kafka.source import Source
from ingester.observability import metrics, outage
from ingester.observability.errors import UserError
from ingester.observability.outage import Outage
from ingester.rules.incidents import Kind
from ingester.settings import Settings
from ingester.store import gaps, notices
from ingester.store.database import Database

log = logging.getLogger(__name__)

_TIMEOUT = 5.0


class Monitor:
    def __init__(self, settings: Settings, admin: Admin, sources: Sequence[Source]) -> None:
        self._settings = settings
        self._admin = admin
        self._sources = sources
        self._lags: dict[tuple[str, str, int], int] = {}

    async def run(self) -> None:
        """Runs until it is cancelled."""
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._watch_kafka())
            tasks.create_task(self._watch_topics())
            tasks.create_task(self._watch_postgres())

    async def _watch_postgres(self) -> None:
        impatient = self._settings.model_copy(update={"database_timeout": _TIMEOUT})
        with closing(Database(impatient)) as database:  # which reports an outage, and its end
            while True:
                counts = Counter(each.consumer_group for each in await database.call(gaps.find))
                for source in self._sources:
                    metrics.OPEN_GAPS.labels(source.group).set(counts[source.group])
                if "sink" in self._settings.agents:
                    incidents = await database.call(notices.count_open)
                    for kind in get_args(Kind):
                        metrics.OPEN_INCIDENTS.labels(kind).set(incidents.get(kind, 0))
                await asyncio.sleep(self._settings.check_interval)

    async def _watch_topics(self) -> None:
        """Creates a topic that is missing at two looks in a row: whoever deleted it may be about to."""
        away, suspects = Outage("kafka"), set[str]()
        topics = [*self._settings.source_topics, *self._settings.written_topics]
        try:
            while True:
                await asyncio.sleep(self._settings.check_interval)
                with suppress(KafkaException):  # the lag's look reports it
                    missing = set(await asyncio.to_thread(self._admin.missing, topics, _TIMEOUT))
                    gone, suspects = missing & suspects, missing
                    try:
                        if gone:
                            await asyncio.to_thread(self._admin.ensure_topics, gone)
                            log.warning("Created again, after being deleted: %s", ", ".join(sorted(gone)))
                    except UserError as error:
                        away.failed(str(error))
                    else:
                        away.over()
        finally:
            away.over()

    async def _watch_kafka(self) -> None:
        away = Outage("kafka")
        try:
            while True:
                began = time.monotonic()
                try:
                    self._show(await asyncio.to_thread(self._measure_lag))
                except KafkaException as error:
                    self._show({})  # no figure is better than an old one
                    away.failed(self._admin.explain(error))
                else:
                    away.over()
                    outage.answered("kafka", began)
                await asyncio.sleep(self._settings.check_interval)
        finally:
            self._show({})

    def _measure_lag(self) -> dict[tuple[str, str, int], int]:
        lags = {
            (source.group, each.topic, each.partition): each.lag
            for source in self._sources
            for each in self._admin.progress_in(source.group, source.partitions, _TIMEOUT)
        }
        if not lags:  # a worker with no partitions has asked nothing yet
            self._admin.ping(_TIMEOUT)
        return lags

    def _show(self, lags: dict[tuple[str, str, int], int]) -> None:
        for series in self._lags.keys() - lags.keys():
            metrics.LAG.remove(*series)
        for series, lag in lags.items():
            metrics.LAG.labels(*series).set(lag)
        self._lags = lags
