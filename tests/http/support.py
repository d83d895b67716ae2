"""`ingester serve` for tests: in this process on any database, or as a process on the platform's events."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager

import pytest
from aiohttp.test_utils import TestClient, TestServer

from ingester.http.serve import application
from ingester.settings import Settings
from tests import platform
from tests.support.rig import Process, environment_with
from tests.support.servers import fresh_database
from tests.support.store import open_store
from tests.support.waiting import wait_until


@asynccontextmanager
async def served(database_url, **settings):
    """An aiohttp client of a server in this event loop."""
    async with TestClient(TestServer(application(Settings(database_url=database_url, **settings)))) as client:
        yield client


def load(database_url, events):
    """Migrates and writes. Works inside and outside an event loop."""

    async def write():
        async with open_store(database_url) as store:
            await store.write(*events)
            await store.connection.execute("ANALYZE")

    with ThreadPoolExecutor(1) as thread:
        thread.submit(asyncio.run, write()).result()


def start_serve(database_url, folder, **settings):
    """A ready process, with `.url`, `.get(route)` and `.metric(name)`. The caller kills it."""
    environment = environment_with(database_url=database_url, listen="127.0.0.1:0", **settings)
    process = Process(["serve"], environment, folder / "serve.log")
    try:
        wait_until(lambda: process.get("/readyz")[0] == 200, "serve to be ready")
    except BaseException:
        process.kill()
        raise
    return process


@pytest.fixture(scope="session")
def platform_url(postgres):
    """A database that holds the platform's events. It is shared: write nothing to it."""
    with fresh_database(postgres) as url:
        load(url, platform.events())
        yield url


@pytest.fixture(scope="session")
def platform_server(platform_url, tmp_path_factory):
    """`ingester serve` on that database, for browsers and other blocking clients."""
    process = start_serve(platform_url, tmp_path_factory.mktemp("serve"))
    yield process
    process.kill()
