"""These tests share one database and empty it, which is far faster than migrating a new one for each."""

import pytest

from tests.support.servers import fresh_database
from tests.support.store import open_store


@pytest.fixture(scope="package")
def shared_url(postgres):
    with fresh_database(postgres) as url:
        yield url


@pytest.fixture
async def store(shared_url):
    async with open_store(shared_url) as store:
        await store.clear()
        yield store
