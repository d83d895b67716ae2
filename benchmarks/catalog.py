"""What the catalog costs to make and to read: `python -m benchmarks.catalog [DATABASE_URL]`.

With no URL it times shapes at ten times the size, and a page beside failures. With one, it reads whole views.
"""

import asyncio
import statistics
import sys
import tempfile
import time
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, closing
from functools import partial
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from benchmarks import report
from benchmarks.marquez.servers import ours
from benchmarks.routes import Client
from benchmarks.shapes import Json, Loader, event, table
from ingester.local.postgres import Postgres
from ingester.settings import Settings
from ingester.store.connection import connected
from ingester.store.migrations import migrate

_VIEWS = "dataset_edges", "column_edges", "datasets", "dataset_fields", "runs"
_OF_A_TABLE, _OF_A_TENTH, _OF_NO_FAILURE = 4, 12, 1.5  # the most that each may cost
_LOADERS, _BELOW = 50, 3000


def _copy(job: str, second: int, sources: list[str], target: Json, type: str = "COMPLETE") -> Json:
    return event(job, second, eventType=type, inputs=list(map(table, sources)), outputs=[target])


def _queries(size: int) -> list[Json]:
    return [_copy(f"query{n}", n, [f"source{n}"], table("top")) for n in range(size)]


def _column_sources(size: int) -> list[Json]:
    fields = {f"c{n}": {"inputFields": [table(f"source{n}") | {"field": "c"}]} for n in range(size)}
    return [_copy("load", 0, [], table("top", columnLineage={"fields": fields}))]


def _children(size: int) -> list[Json]:
    task = _copy("task", size, [f"source{n}" for n in range(size)], table("top"))
    facets = {"parent": {"run": task["run"], "job": task["job"]}}
    return [*(each | {"run": each["run"] | {"facets": facets}} for each in _queries(size)), task]


def _chain(size: int) -> list[Json]:
    names = [*(f"link{n}" for n in range(size)), "top"]
    return [_copy(f"step{n}", n, [names[n]], table(names[n + 1])) for n in range(size)]


_SHAPES: dict[str, tuple[Callable[[int], list[Json]], int]] = {
    "A job for each of {:,} queries into one table": (_queries, 1000),
    "{:,} sources that only column lineage names": (_column_sources, 300),
    "A run with {:,} children": (_children, 1000),
    "A chain of {:,} tables": (_chain, 300),
}


class _Cost(NamedTuple):
    project: float  # milliseconds
    read: float


async def _median(work: Callable[[], Awaitable[object]], rounds: int) -> float:
    """In milliseconds, after one turn that warms the caches."""
    times = []
    for _ in range(1 + rounds):
        began = time.perf_counter()
        await work()
        times.append(1000 * (time.perf_counter() - began))
    return statistics.median(times[1:])


@asynccontextmanager
async def _empty(server: str) -> AsyncIterator[tuple[Settings, Loader]]:
    name = f"bench_{uuid.uuid4().hex}"
    async with connected(Settings(database_url=server)) as connection:
        await connection.execute(f"CREATE DATABASE {name}")
    settings = Settings(database_url=urlsplit(server)._replace(path=name).geturl())
    async with connected(settings) as connection:
        await migrate(connection)
    with closing(Loader(settings)) as loader:
        await loader.write(
            [_copy("warm", 0, ["cold"], table("warm"))]
        )  # so that no figure holds the planning
        await loader.project()
        yield settings, loader


async def _cost(server: str, events: list[Json], upstream: int) -> _Cost:
    async with _empty(server) as (settings, loader), connected(settings) as connection:
        await loader.write(events)
        projecting = await loader.project()
        await connection.execute("ANALYZE")

        async def read() -> None:
            edges = await connection.fetch(
                "SELECT * FROM lineage.upstream_edges('shapes', 'top', current => true)"
            )
            if len(edges) != upstream:
                raise report.Failed(f"{len(edges):,} edges lead to the top, not {upstream:,}")

        return _Cost(1000 * projecting, await _median(read, 9))


async def shapes(server: str) -> None:
    rows, targets = [], []
    for title, (make, size) in _SHAPES.items():
        tenth, full = [await _cost(server, make(n), n) for n in (size // 10, size)]
        rows.append((title.format(size), *(f"{a:,.1f} / {b:,.1f}" for a, b in zip(tenth, full, strict=True))))
        for what, a, b in zip(_Cost._fields, tenth, full, strict=True):
            target = f"{title.format(size)}: at most {_OF_A_TENTH} times a tenth, to {what}"
            targets.append((target, f"{b / a:.1f}", b / a <= _OF_A_TENTH))
    report.table(("Milliseconds for a tenth / for all", "Projecting", "A walk"), rows)
    report.targets(targets)


async def page_beside_failures(server: str) -> None:
    loaded = [f"loaded{n}" for n in range(_LOADERS)]
    async with _empty(server) as (settings, loader):
        await loader.write(
            [_copy(f"load{n}", 0, ["feed"], table(name)) for n, name in enumerate(loaded)]
            + [_copy("join", 1, loaded, table("hub"))]
            + [_copy(f"mart{n}", 2, ["hub"], table(f"mart{n}")) for n in range(_BELOW)]
        )
        failures = [_copy(f"load{n}", 9, ["feed"], table(name), "FAIL") for n, name in enumerate(loaded)]
        medians = []
        with ours(settings.database_url.get_secret_value()) as address, closing(Client(address)) as client:
            for batch in ([], [each | {"run": {"runId": str(uuid.uuid4())}} for each in failures]):
                await loader.write(batch)
                await loader.project()
                medians.append(client.time("/dataset?namespace=shapes&name=warm", [{}] * 30).median)
            if b"Out of date" not in client.get("/dataset?namespace=shapes&name=mart0", {}):
                raise report.Failed("the failures left nothing stale")
            if f"{_LOADERS} open incidents".encode() not in client.get("/", {}):
                raise report.Failed("the failures opened no incident")
            pages = {"Home": "/", "A stale table": "/dataset?namespace=shapes&name=mart0"}
            rows = [(title, f"{client.time(page, [{}] * 9).median:,.0f}") for title, page in pages.items()]
    report.table(("Beside those failures", "Median ms"), rows)
    before, after = medians
    target = f"An unrelated table's page, with {_LOADERS} failed loaders above {_BELOW:,} tables"
    report.targets([(target, f"{after:.1f} ms, against {before:.1f}", after / before < _OF_NO_FAILURE)])


async def views(url: str) -> None:
    async def discard(_: bytes) -> None:
        pass

    rows, targets = [], []
    async with connected(Settings(database_url=url)) as connection:
        await connection.execute("SET temp_buffers = '1GB'")
        for view in _VIEWS:
            made = await connection.execute(f"CREATE TEMPORARY TABLE plain AS TABLE lineage.{view}")
            if count := int(made.split()[-1]):
                viewed, plain = [
                    await _median(partial(connection.copy_from_query, f"TABLE {name}", output=discard), 3)
                    for name in (f"lineage.{view}", "plain")
                ]
                rows.append((f"`{view}`", f"{count:,}", f"{viewed:,.0f}", f"{plain:,.0f}"))
                target = f"`{view}`: at most {_OF_A_TABLE} times a plain table"
                targets.append((target, f"{viewed / plain:.1f}", viewed / plain <= _OF_A_TABLE))
            await connection.execute("DROP TABLE plain")
    report.table(("Milliseconds to read all of", "Rows", "The view", "A plain table"), rows)
    report.targets(targets)


if __name__ == "__main__":
    if sys.argv[1:]:
        asyncio.run(views(sys.argv[1]))
    else:
        with (
            tempfile.TemporaryDirectory(prefix="bench-") as folder,
            Postgres(Path(folder) / "postgres") as postgres,
        ):
            asyncio.run(shapes(postgres.url))
            asyncio.run(page_beside_failures(postgres.url))
