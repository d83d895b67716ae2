"""Writes events to Postgres through the worker's own code, with no Kafka in between."""

import asyncio
import itertools
import json
import threading
from contextlib import asynccontextmanager, closing, contextmanager
from decimal import Decimal

import asyncpg

from ingester import projector
from ingester.facets import parser_for
from ingester.model.events import Arrival, Event, Message
from ingester.model.merge import Changes
from ingester.settings import Settings
from ingester.store.database import Database
from ingester.store.migrations import migrate
from ingester.store.writer import Writer
from tests.support.events import encode
from tests.support.servers import fresh_database

# How an event arrived may differ between two databases that hold the same events.
ARRIVAL_COLUMNS = ("received_at", "kafka_topic", "kafka_partition", "kafka_offset")
# What is late or stuck depends on the clock too.
_BY_EVENTS_ALONE = dict.fromkeys(
    ["incidents", "incident_datasets"],
    "incident_id NOT IN (SELECT incident_id FROM lineage.incidents WHERE kind IN ('late', 'stuck'))",
)


class Store:
    def __init__(self, settings, connection):
        self.settings = settings
        self.connection = connection
        self.database = Database(settings, keeps_plans=True)
        self.projecting = self.catching_up = projector.database(settings)
        self.writer = Writer(self.database)
        self.parser = parser_for(settings)
        self._offsets = itertools.count()

    def arrivals(self, events):
        found = []
        for event in events:
            message = Message("events", 0, next(self._offsets), None, encode(event))
            for outcome in self.parser.parse(message.value):
                assert isinstance(outcome, Event), outcome
                found.append(Arrival(outcome, message))
        return found

    async def write(self, *events):
        """Writes them as one batch, and brings the catalog up to date."""
        written = await self.write_facts(*events)
        await self.catch_up()
        return written

    async def write_facts(self, *events):
        arrivals = self.arrivals(events)
        return await self.writer.write(arrivals, Changes(arrivals))

    async def catch_up(self):
        await self.catching_up.call(projector.drain)
        assert await self.rows("TABLE store.projection_errors") == []

    async def rows_read_catching_up(self):
        """How many the passes read from each table."""
        read = "SELECT relname, seq_tup_read + coalesce(idx_tup_fetch, 0) FROM pg_stat_xact_user_tables"

        async def count(connection):
            async with connection.transaction(isolation="repeatable_read"):
                before = dict(map(tuple, await connection.fetch(read)))
                await projector.drain(connection)
                return {name: rows - before[name] for name, rows in await connection.fetch(read)}

        return await self.projecting.call(count)

    async def rows(self, statement, *arguments):
        return [dict(row) for row in await self.connection.fetch(statement, *arguments)]

    async def value(self, statement, *arguments):
        return await self.connection.fetchval(statement, *arguments)

    async def clear(self):
        """Empties every table, far faster than making a new database."""
        tables = await self.connection.fetch("""
            SELECT relname FROM pg_class
            WHERE relnamespace = 'store'::regnamespace AND relkind = 'r'
              AND relname NOT IN ('migrations', 'reader_limits')
            ORDER BY relname = 'event_counts'""")
        await self.connection.execute("".join(f"DELETE FROM store.{name};" for (name,) in tables))


@asynccontextmanager
async def open_store(database_url, **settings):
    connection = await asyncpg.connect(database_url, server_settings={"jit": "off"})
    store = Store(Settings(database_url=database_url, **settings), connection)
    try:
        await migrate(connection)
        await connection.set_type_codec("jsonb", schema="pg_catalog", encoder=json.dumps, decoder=exact_json)
        yield store
    finally:
        store.database.close()
        store.projecting.close()
        await connection.close()


class KeptDatabase:
    """A `Database` that outlives each test's event loop, since it has one of its own."""

    def __init__(self, database):
        self._database, self._loop = database, asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    async def call(self, work):
        return await asyncio.wrap_future(
            asyncio.run_coroutine_threadsafe(self._database.call(work), self._loop)
        )

    def close(self):
        self._loop.call_soon_threadsafe(self._database.close)
        self._loop.call_soon_threadsafe(self._loop.call_soon, self._loop.stop)  # once the socket is closed
        self._thread.join()
        self._loop.close()


class SharedDatabase:
    """One for many tests: to empty it is far quicker than to migrate another.

    They share the projector's connection too, whose first pass costs twenty times what the next does.
    """

    def __init__(self, url):
        self.url = url
        self.projecting = KeptDatabase(projector.database(Settings(database_url=url)))

    @asynccontextmanager
    async def emptied(self):
        async with open_store(self.url) as store:
            await store.clear()
            store.catching_up = self.projecting
            yield store


@contextmanager
def shared_database(postgres, template):
    with fresh_database(postgres, template) as url:
        shared = SharedDatabase(url)
        with closing(shared.projecting):
            yield shared


def exact_json(text):
    return json.loads(text, parse_float=Decimal)


async def fingerprints(connection, columns=None):
    """For each relation that must not depend on order: how many rows it has, and a hash of them.

    `columns` limits that to some relations, and to a list of each one's columns."""
    views = await connection.fetch(
        "SELECT viewname FROM pg_views WHERE schemaname = 'lineage' AND viewname <> ALL ($1)",
        ["dead_letters", "gaps"],
    )
    return {
        name: tuple(
            await connection.fetchrow(
                f"SELECT count(*), sum(hashtextextended((to_jsonb(r) - $1::text[])::text, 0)) "
                f"FROM (SELECT {columns[name] if columns else '*'} FROM lineage.{name} r "
                f"WHERE {_BY_EVENTS_ALONE.get(name, True)}) r",
                ARRIVAL_COLUMNS,
            )
        )
        for (name,) in views
        if not columns or name in columns
    }
