"""Asks each question of both databases in turn, and reports the medians."""

import asyncio
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import AsyncExitStack, ExitStack
from functools import partial
from pathlib import Path
from typing import NamedTuple

import asyncpg

from benchmarks import report
from benchmarks.queries import questions
from benchmarks.queries.load import loaded
from benchmarks.queries.questions import Question
from benchmarks.queries.world import World
from ingester.local.postgres import Postgres
from ingester.store.connection import Connection

_LOOK_UP_MS, _SEARCH_MS = 50, 200
_GROWTH = 1.5  # the most that ten times the size may cost, for a query that "does not grow"
_LOOK_UPS: dict[str, Callable[[World, int], Question]] = {
    "One run with its facets": questions.run,
    "A job's last 20 runs": questions.job_runs,
    "`upstream`, depth 10, 999 nodes": questions.upstream,
    "The same, current edges only": partial(questions.upstream, current=True),
}
_LOADING = {"fsync": "off", "full_page_writes": "off"}  # no write is timed


class Medians(NamedTuple):
    small: float  # milliseconds
    large: float


def queries(datasets: int, rounds: int, keep: Path | None, settings: dict[str, str]) -> None:
    with ExitStack() as stack:
        folder = keep or Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="bench-")))
        postgres = stack.enter_context(Postgres(folder / "postgres", settings=_LOADING | settings))
        worlds = (World(datasets // 10), World(datasets))
        asyncio.run(measure({world: asyncio.run(loaded(postgres, world)) for world in worlds}, rounds))


async def measure(urls: dict[World, str], rounds: int) -> None:
    async with AsyncExitStack() as stack:
        databases = {}
        for world, url in urls.items():
            databases[world] = await asyncpg.connect(url, statement_cache_size=0)  # planned each time
            stack.push_async_callback(databases[world].close)
        facts = [await _checked(world, connection) for world, connection in databases.items()]
        version = databases[world].get_server_version().major
        looked_up = {
            title: await _time(databases, title, ask, 5 * rounds) for title, ask in _LOOK_UPS.items()
        }

        searches = {
            (title, world): questions.search(world, text)
            for title, text in questions.SEARCHES.items()
            for world in databases
        }

        async def search(rounds: int) -> dict[str, Medians]:
            return {
                title: await _time(databases, title, lambda world, _, t=title: searches[t, world], rounds)
                for title in questions.SEARCHES
            }

        indexed = await search(rounds) if all(has_trigrams for has_trigrams, _ in facts) else {}
        for connection in databases.values():
            await connection.execute("BEGIN; DROP EXTENSION IF EXISTS pg_trgm CASCADE")  # never committed
        scanned = await search((rounds + 2) // 3)

    sizes = " and ".join(f"{size / report.MB:,.0f} MB" for _, size in facts)
    report.paragraph(
        f"Postgres {version} on {os.cpu_count()} cores, with a load average of {os.getloadavg()[0]:.1f}. "
        f"The databases take {sizes}. Medians, in milliseconds; every answer was checked."
    )
    _report(list(urls), looked_up, indexed, scanned)


async def _checked(world: World, connection: Connection) -> tuple[bool, int]:
    *counts, has_trigrams, size = await connection.fetchrow(questions.sql("counts"))
    if counts != (expected := [world.events, world.runs, world.datasets]):
        raise report.Failed(f"events, runs and datasets number {counts}, not {expected}")
    return has_trigrams, size


async def _time(
    databases: dict[World, Connection], title: str, ask: Callable[[World, int], Question], rounds: int
) -> Medians:
    report.progress(f"Timing: {title}")
    times: dict[World, list[float]] = {world: [] for world in databases}
    for turn in range(1 + rounds):
        for world, connection in databases.items():
            question = ask(world, turn)
            began = time.perf_counter()
            rows = await connection.fetch(question.statement, *question.arguments)
            times[world].append(1000 * (time.perf_counter() - began))
            if not question.is_right(rows):
                raise report.Failed(f"a wrong answer among {world.datasets:,} datasets: {title}")
    return Medians(*(statistics.median(each[1:]) for each in times.values()))  # the first warms the caches


def _report(
    worlds: list[World],
    looked_up: dict[str, Medians],
    indexed: dict[str, Medians],
    scanned: dict[str, Medians],
) -> None:
    rows = looked_up | {f"`search`, {title}": each for title, each in indexed.items()}
    rows |= {f"Without `pg_trgm`, {title}": each for title, each in scanned.items()}
    report.table(
        ("Query", *(f"{each.events:,} events, {each.datasets:,} datasets" for each in worlds), "Ratio"),
        [
            (title, f"{small:,.1f}", f"{large:,.1f}", f"{large / small:.2f}")
            for title, (small, large) in rows.items()
        ],
    )
    targets = []
    for title, (small, large) in looked_up.items():
        targets.append((f"{title}: under {_LOOK_UP_MS} ms", f"{large:,.1f} ms", large < _LOOK_UP_MS))
        targets.append((f"{title}: ratio under {_GROWTH}", f"{large / small:.2f}", large / small < _GROWTH))
    for title, (_, large) in indexed.items():
        targets.append((f"`search`, {title}: under {_SEARCH_MS} ms", f"{large:,.1f} ms", large < _SEARCH_MS))
    report.targets(targets)
    if not indexed:
        report.paragraph("This Postgres has no `pg_trgm`, so the target for `search` was not measured.")
