"""The whole pipeline: source → validate → merge → sink → split → publish → acknowledge.

A forwarder runs one for each target: source → validate → route → forward → publish → acknowledge.
"""

from collections import Counter
from functools import partial

from ingester.facets import parser_for
from ingester.forwarding.forwarder import Forwarder
from ingester.kafka.admin import Admin, Progress, unstored
from ingester.kafka.avro.reading import AvroReader
from ingester.kafka.avro.registry import registry_for
from ingester.kafka.publisher import Publisher
from ingester.kafka.source import Source
from ingester.model.positions import Position
from ingester.observability import metrics
from ingester.settings import Settings
from ingester.store.bookmarks import Bookmarks
from ingester.store.database import Database
from ingester.store.positions import read_positions
from ingester.store.writer import Writer
from ingester.worker.app import App, Step
from ingester.worker.backlog import Backlog
from ingester.worker.batch import Batch
from ingester.worker.formats import Formats
from ingester.worker.forward import forward
from ingester.worker.merge import merge
from ingester.worker.projecting import Projecting
from ingester.worker.publish import publish
from ingester.worker.route import route
from ingester.worker.sink import sink
from ingester.worker.split import split
from ingester.worker.validate import validate


class Pipeline:
    def __init__(
        self,
        app: App,
        settings: Settings,
        admin: Admin,
        publisher: Publisher,
        group: str,
        projecting: Projecting | None,
    ) -> None:
        self._stores = "sink" in settings.agents
        self._writes, self._reads = Database(settings, keeps_plans=self._stores), Database(settings)
        self._bookmarks = Bookmarks(self._writes, group)
        self.source = Source(
            settings, admin, group, self._read_positions if self._stores else self._bookmarks.read
        )
        self.outcomes: Counter[str] = Counter()
        self._forwarder: Forwarder | None = None
        writer = Writer(self._writes, settings.batch_rows)
        registry = registry_for(settings)
        agents: dict[str, Step] = {
            "validate": partial(validate, parser_for(settings), AvroReader(settings, registry)),
            "merge": merge,
            "sink": partial(sink, writer, projecting, group),
            "split": partial(
                split, self._reads, publisher, settings.stream_topics, Formats(settings, registry)
            ),
            "publish": partial(publish, publisher, settings.topic("dead-letters")),
        }
        if target := settings.groups[group]:
            self._forwarder = Forwarder(target, settings.targets[target])
            agents["route"] = partial(route, self._forwarder)
            backlog = Backlog(settings, self.source, agents["validate"], agents["route"])
            agents["forward"] = partial(forward, self._forwarder, backlog, self._writes, self._bookmarks)
        steps = {name: agents[name] for name in settings.agents} | {"acknowledge": self._acknowledge}
        app.chain(self.source.group, (Batch(fetched) async for fetched in self.source.batches()), steps)

    async def database_lacks(self, progress: list[Progress]) -> bool:
        return self._stores and bool(unstored(progress, await self._read_positions()))

    async def _read_positions(self) -> dict[tuple[str, int], list[Position]]:
        return await self._reads.call(partial(read_positions, group=self.source.group))

    async def _acknowledge(self, batch: Batch) -> None:
        """The only place where offsets move, and it comes after the commit and the delivery reports."""
        self.source.acknowledge(batch.fetched)
        self.outcomes += batch.outcomes
        for outcome, count in batch.outcomes.items():
            metrics.EVENTS.labels(outcome).inc(count)
        batch.release()

    async def close(self, timeout: float) -> None:
        await self._bookmarks.close(timeout / 2)
        self._writes.close()
        self._reads.close()
        if self._forwarder:
            await self._forwarder.close()
        await self.source.close(timeout)
