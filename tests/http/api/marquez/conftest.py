import pytest

from tests.http.api.marquez.support import asker, async_asker
from tests.http.support import served
from tests.support.servers import fresh_database
from tests.support.store import open_store


@pytest.fixture
def platform(platform_server):
    """Asks about the platform's events."""
    return asker(platform_server)


@pytest.fixture(scope="package")
def own_url(postgres):
    with fresh_database(postgres) as url:
        yield url


@pytest.fixture
async def store(own_url):
    async with open_store(own_url) as store:
        await store.clear()
        yield store


@pytest.fixture
async def ask(store, own_url):
    """Asks about what the test has written to `store`."""
    async with served(own_url, serve_max_edges=20, serve_timeout=60) as client:
        yield async_asker(client)
