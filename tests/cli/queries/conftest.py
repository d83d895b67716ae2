import pytest

from tests.support.servers import fresh_database
from tests.support.store import open_store


@pytest.fixture(scope="package")
def database_url(postgres):
    """One for all these tests: to empty it is far quicker than to migrate another."""
    with fresh_database(postgres) as url:
        yield url


@pytest.fixture
async def store(database_url):
    async with open_store(database_url) as store:
        await store.clear()
        yield store
