import asyncio
import secrets
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import asyncpg

from ingester.settings import Settings
from ingester.store.connection import connected
from tests.support.servers import query
from tests.support.store import fingerprints

LONG_AGO, CUTOFF = "1990-01-01T00:00:00Z", "1991-01-01T00:00:00Z"
WALKS = """
    SELECT count(*), sum(hashtextextended((d.namespace, d.name, w)::text, 0))
    FROM lineage.datasets d, lineage.{}(d.namespace, d.name, current => {}) w"""


async def on(database_url, work):
    async with connected(Settings(database_url=database_url)) as connection:
        return await work(connection)


async def execute(database_url, statements):
    await on(database_url, lambda connection: connection.execute(statements))


def columns_of(url):
    """With these, `answers` leaves out the relations and columns that a later release adds."""
    listed = """SELECT table_name, string_agg(quote_ident(column_name), ', ') FROM information_schema.columns
                WHERE table_schema = 'lineage' GROUP BY 1"""
    return dict(query(url, listed))


def answers(url, columns=None):
    async def ask():
        connection = await asyncpg.connect(url, server_settings={"jit": "off"})
        found = await fingerprints(connection, columns)
        for walk in (("upstream_edges", False), ("downstream", True)):
            found[walk] = tuple(await connection.fetchrow(WALKS.format(*walk)))
        await connection.close()
        return found

    return asyncio.run(ask())


def catalogue(database_url):
    rows = query(database_url, (Path(__file__).parent / "catalogue.sql").read_text())
    found = dict(rows)
    assert len(found) == len(rows), "two objects have one key, so only one of them would be compared"
    return found


@contextmanager
def login(postgres, database_url):
    """A new role with no rights: its name, and its URL for the database."""
    name, password = f"role_{secrets.token_hex(6)}", secrets.token_hex()
    query(postgres.admin_url, f"CREATE ROLE {name} LOGIN PASSWORD '{password}'")
    url = urlsplit(database_url)
    try:
        yield name, url._replace(netloc=f"{name}:{password}@{url.hostname}:{url.port}").geturl()
    finally:
        query(urlsplit(postgres.admin_url)._replace(path=url.path).geturl(), f"DROP OWNED BY {name} CASCADE")
        query(postgres.admin_url, f"DROP ROLE {name}")
