"""Whether cost stays linear for long runs, wide events and hubs."""

import asyncio
import json
import tempfile
import time
import uuid
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

from benchmarks import report
from ingester import projector
from ingester.facets import parser_for
from ingester.local.postgres import Postgres
from ingester.model.events import Arrival, Event, Message
from ingester.model.merge import Changes
from ingester.settings import Settings
from ingester.store.connection import connected
from ingester.store.database import Database
from ingester.store.migrations import migrate
from ingester.store.writer import Writer

Json = dict[str, Any]

_BATCH = 500
_MOST_GROWTH = 2  # of the cost for each part, from a quarter to the whole; a square would give 4


def event(job: str, second: int = 0, **more: object) -> Json:
    return {
        "eventTime": f"2025-01-01T{second // 3600:02}:{second // 60 % 60:02}:{second % 60:02}Z",
        "eventType": "RUNNING",
        "run": {"runId": str(uuid.uuid5(uuid.NAMESPACE_URL, job))},
        "job": {"namespace": "shapes", "name": job},
        **more,
    }


def table(name: str, **facets: Json) -> Json:
    return {"namespace": "shapes", "name": name, "facets": facets}


def _long_run(size: int) -> list[Json]:
    return [
        event(f"long{size}", n, outputs=[table(f"stream{size}", version={"datasetVersion": str(n)})])
        for n in range(size)
    ]


def _wide_event(size: int) -> list[Json]:
    sides = {side: [table(f"{side}{size}.{n}") for n in range(size)] for side in ("inputs", "outputs")}
    return [event(f"wide{size}") | sides]


def _many_columns(size: int) -> list[Json]:
    names, source = [f"c{n}" for n in range(size)], table(f"source{size}")
    facets = {
        "schema": {"fields": [{"name": name, "type": "int"} for name in names]},
        "columnLineage": {"fields": {name: {"inputFields": [source | {"field": name}]} for name in names}},
    }
    return [event(f"columns{size}", inputs=[source], outputs=[table(f"columns{size}", **facets)])]


def _hub(size: int) -> list[Json]:
    return [
        event(f"reader{size}.{n}", inputs=[table(f"hub{size}")], outputs=[table(f"read{size}.{n}")])
        for n in range(size)
    ]


_SHAPES: dict[str, tuple[Callable[[int], list[Json]], int]] = {
    "A run of {:,} events": (_long_run, 20_000),
    "An event of {0:,} inputs and {0:,} outputs": (_wide_event, 2000),
    "A dataset of {:,} columns, with their lineage": (_many_columns, 20_000),
    "A dataset that {:,} jobs read": (_hub, 5000),
}


class Loader:
    """Writes and projects as a worker does, with no Kafka. Each method returns the seconds that it took."""

    def __init__(self, settings: Settings) -> None:
        self._parser = parser_for(settings)
        self._writing, self._projecting = Database(settings), projector.database(settings)
        self._writer = Writer(self._writing)

    def close(self) -> None:
        self._writing.close()
        self._projecting.close()

    async def write(self, events: list[Json]) -> float:
        values = [json.dumps(each).encode() for each in events]
        began = time.perf_counter()
        for batch in (values[start : start + _BATCH] for start in range(0, len(values), _BATCH)):
            arrivals = [
                Arrival(event, Message("events", 0, 0, None, value))
                for value in batch
                for event in self._parser.parse(value)
                if isinstance(event, Event)
            ]
            if len((await self._writer.write(arrivals, Changes(arrivals))).stored) < len(batch):
                raise report.Failed("a generated event was not stored")
        return time.perf_counter() - began

    async def project(self) -> float:
        began = time.perf_counter()
        await self._projecting.call(projector.drain)
        return time.perf_counter() - began


async def measure(url: str) -> None:
    settings = Settings(database_url=url)

    async def write(events: list[Json]) -> float:
        return await loader.write(events) + await loader.project()

    async with connected(settings) as connection:
        await migrate(connection)
        rows, targets = [], []
        with closing(Loader(settings)) as loader:
            await write(_hub(10) + _many_columns(10))  # so that no figure holds the planning
            for title, (make, size) in _SHAPES.items():
                quarter, whole = await write(make(size // 4)), await write(make(size))
                rows.append((title.format(size), f"{quarter:.2f}", f"{whole:.2f}"))
                growth = whole / quarter / 4
                targets.append((f"{title.format(size)}: linear", f"{growth:.2f}", growth < _MOST_GROWTH))
        report.table(("Seconds to parse, write and project", "A quarter of it", "All"), rows)

        await connection.execute("ANALYZE")
        began = time.perf_counter()
        found = await connection.fetch("SELECT * FROM lineage.dataset_edges LIMIT 10")
        took = time.perf_counter() - began
        first_edges = (
            "`dataset_edges LIMIT 10` within 0.5 s",
            f"{took:.3f} s",
            len(found) == 10 and took < 0.5,
        )
        report.targets([*targets, first_edges])


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory(prefix="bench-") as folder,
        Postgres(Path(folder) / "postgres") as postgres,
    ):
        asyncio.run(measure(postgres.url))
