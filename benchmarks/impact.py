"""Times the impact of a column with 1,000 dependants, and where its tag ends up, in a large catalog.

    python -m benchmarks.impact DATABASE_URL [--datasets N]

It makes a database of its own on that server, which must be on this machine.
The datasets are trees of 1,001, in which each feeds three.
Each has an owner, a job and three columns, and every tenth has a reader that sends no column lineage.
"""

import asyncio
import statistics
import time
from collections.abc import Awaitable, Callable, Iterator
from itertools import islice
from typing import Any

import asyncpg
import typer

from benchmarks import report
from benchmarks.meter import cpu_seconds
from benchmarks.scratch import scratch_database
from tests.http.support import served
from tests.support.events import dataset, facet, run_event
from tests.support.store import open_store

_DEPENDANTS, _TARGET_MS = 1000, 200
_TREE = _DEPENDANTS + 1
_TABLES = "postgres://warehouse.example:5432"
_COLUMNS = "id", "email", "total"
_BACKENDS = """SELECT pid FROM pg_stat_activity WHERE datname = current_database()
               AND backend_type = 'client backend' AND pid <> pg_backend_pid()"""


def _name(number: int) -> str:
    return "dw.area{}.table_{}".format(*divmod(number, _TREE))


def _events(datasets: int) -> Iterator[dict[str, Any]]:
    for number in range(datasets):
        place = number % _TREE
        source = dataset(_name(number - place + (place - 1) // 3), _TABLES)
        facets = {"ownership": facet(owners=[{"name": f"team {number % 40}"}])}
        if place:
            how = {"transformations": [{"type": "DIRECT", "subtype": "IDENTITY"}]}
            fields = {each: {"inputFields": [source | {"field": each} | how]} for each in _COLUMNS}
            facets["columnLineage"] = facet(fields=fields)
        else:
            facets["schema"] = facet(fields=[{"name": each, "type": "text"} for each in _COLUMNS])
            facets["tags"] = facet(tags=[{"key": f"pii{number // _TREE}", "value": "true", "field": "email"}])
        own = dataset(_name(number), _TABLES, facets=facets)
        yield run_event(
            run=2 * number + 1, job=f"build {number}", inputs=[source] * bool(place), outputs=[own]
        )
        if place % 10 == 1:
            yield run_event(
                run=2 * number + 2, job=f"export {number}", inputs=[dataset(_name(number), _TABLES)]
            )


async def load(url: str, datasets: int) -> None:
    async with open_store(url) as store:
        events = _events(datasets)
        while batch := list(islice(events, 5000)):
            await store.write(*batch)
            report.progress(f"Stored up to job '{batch[-1]['job']['name']}'")
        await store.connection.execute("VACUUM ANALYZE")


async def _milliseconds(ask: Callable[[], Awaitable[Any]], rounds: int) -> list[float]:
    times = []
    for _ in range(rounds):
        began = time.perf_counter()
        await ask()
        times.append(1000 * (time.perf_counter() - began))
    return times


async def measure(url: str, rounds: int) -> None:
    last = _name(_DEPENDANTS)
    questions = {  # each with the length that its lists must have
        "Impact of the column": (
            f"impact?name={_name(0)}&field=email",
            {"columns": _DEPENDANTS, "datasets": _DEPENDANTS, "jobs": _DEPENDANTS, "unknown_readers": 100},
        ),
        "Impact of its dataset": (
            f"impact?name={_name(0)}",
            {"datasets": _DEPENDANTS, "jobs": _DEPENDANTS + 100},
        ),
        "Where its tag ends up": ("inherited-tags?tag=pii0&limit=500", {"items": 500}),
        "The tags that one dataset inherits": (
            f"inherited-tags?namespace={_TABLES}&name={last}",
            {"items": 1},
        ),
    }
    times, cpu = {}, {}
    async with served(url, serve_timeout=60, serve_connections=1) as client:
        for title, (path, lengths) in questions.items():

            async def ask(path: str = path) -> Any:
                return await client.get(f"/api/v2/{path}")

            answer = await (await ask()).json()
            if {name: len(answer.get(name, ())) for name in lengths} != lengths:
                raise report.Failed(f"{title}: a wrong answer: {str(answer)[:300]}")
            backends = await _backends(url)
            before = _cpu(backends)
            times[title] = await _milliseconds(lambda: _body(ask()), rounds)
            cpu[title] = [
                1000 * (now - then) / rounds for now, then in zip(_cpu(backends), before, strict=True)
            ]
    rows = [
        (title, *(f"{each:.0f}" for each in (statistics.median(own), min(own), max(own), *cpu[title])))
        for title, own in times.items()
    ]
    report.table(
        ("Through the API, in ms", "Median", "Least", "Most", "Python's CPU", "Postgres's CPU"), rows
    )
    median = statistics.median(times["Impact of the column"])
    report.targets([(f"Impact of the column under {_TARGET_MS} ms", f"{median:.0f} ms", median < _TARGET_MS)])


async def _backends(url: str) -> list[int]:
    connection = await asyncpg.connect(url)
    try:
        return [pid for (pid,) in await connection.fetch(_BACKENDS)]
    finally:
        await connection.close()


def _cpu(backends: list[int]) -> tuple[float, float]:
    return time.process_time(), sum(map(cpu_seconds, backends))


async def _body(asking: Awaitable[Any]) -> None:
    await (await asking).read()


def main(database_url: str, datasets: int = 100_000, rounds: int = 21) -> None:
    async def run() -> None:
        async with scratch_database(database_url) as url:
            await load(url, max(datasets, _TREE))
            await measure(url, rounds)

    asyncio.run(run())


if __name__ == "__main__":
    typer.run(main)
