"""Fills a database through the worker's Parser and Writer, with no Kafka. An interrupted load goes on."""

import asyncio
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from functools import cache, partial
from hashlib import sha256
from pathlib import Path
from urllib.parse import urlsplit

import asyncpg

from benchmarks import report
from benchmarks.queries import world as world_module
from benchmarks.queries.questions import sql
from benchmarks.queries.world import World
from ingester import projector
from ingester.facets import parser_for
from ingester.local.postgres import Postgres
from ingester.model.events import Arrival, Event, Message
from ingester.model.merge import Changes
from ingester.parsing.parser import Parser
from ingester.settings import Settings
from ingester.store.connection import connected
from ingester.store.database import Database
from ingester.store.migrations import migrate
from ingester.store.schema import ROUTINES, TABLES
from ingester.store.writer import Writer

_BATCH_RUNS = 1000
_LOADERS = 2


async def loaded(postgres: Postgres, world: World) -> str:
    """The URL of a database that holds the world."""
    name = f"world_{world.datasets}"
    url = urlsplit(postgres.url)._replace(path=name).geturl()
    stamp = postgres.directory / f"{name}.loaded"
    if not stamp.exists() or stamp.read_text() != recipe():
        report.progress(f"There is no {name} with today's migrations and events; starting one")
        await _execute(postgres.url, f"DROP DATABASE IF EXISTS {name}", f"CREATE DATABASE {name}")
        stamp.write_text(recipe())

    async with connected(Settings(database_url=url)) as connection:
        await migrate(connection)
        firsts = range(0, world.runs, _BATCH_RUNS)
        missing = await connection.fetch(sql("missing_batches"), firsts, list(map(world.run_id, firsts)))
        if missing:
            _load(url, world, [first for (first,) in missing])
        if (await projector.backlog(connection)).subjects:
            report.progress("Filling the catalog")
            await projector.catch_up(connection)
            await connection.execute("VACUUM ANALYZE")  # as autovacuum would have, in time
    return url


def _load(url: str, world: World, batches: list[int]) -> None:
    pool = ProcessPoolExecutor(_LOADERS, multiprocessing.get_context("spawn"))
    try:
        for done, _ in enumerate(pool.map(partial(_write, url, world), batches), 1):
            if (left := len(batches) - done) % 25 == 0:
                report.progress(
                    f"Loaded {world.events - 2 * left * _BATCH_RUNS:,} of {world.events:,} events"
                )
    finally:
        pool.shutdown(cancel_futures=True)


def recipe() -> str:
    """What decides the rows. A routine that only reads is made again by the migration."""
    writing = [path for path in ROUTINES if "_write" in path.name]
    files = [*TABLES, *writing, Path(world_module.__file__)]
    return sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


async def _execute(url: str, *statements: str) -> None:
    connection = await asyncpg.connect(url)
    try:
        for statement in statements:
            await connection.execute(statement)
    finally:
        await connection.close()


@cache
def _parser() -> Parser:
    return parser_for(Settings())


def _write(url: str, world: World, first: int) -> None:
    messages = [each for run in range(first, first + _BATCH_RUNS) for each in world.messages(run)]
    arrivals = []
    for offset, value in enumerate(messages, 2 * first):
        (event,) = _parser().parse(value)
        if not isinstance(event, Event):
            raise report.Failed(f"a generated event was refused: {event}")
        arrivals.append(Arrival(event, Message("events", 0, offset, None, value)))

    async def write() -> None:
        with closing(Database(Settings(database_url=url))) as database:
            await Writer(database).write(arrivals, Changes(arrivals))

    asyncio.run(write())
