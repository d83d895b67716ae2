"""A database of its own, on a server that is already running."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from urllib.parse import urlsplit
from uuid import uuid4

import asyncpg


@asynccontextmanager
async def scratch_database(server_url: str) -> AsyncIterator[str]:
    name, server = f"benchmark_{uuid4().hex}", await asyncpg.connect(server_url)
    await server.execute(f"CREATE DATABASE {name}")
    try:
        yield urlsplit(server_url)._replace(path=name).geturl()
    finally:
        await server.execute(f"DROP DATABASE {name} WITH (FORCE)")
        await server.close()
