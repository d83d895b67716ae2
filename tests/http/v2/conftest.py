import pytest

from tests.http.support import served


@pytest.fixture
async def client(platform_url):
    async with served(platform_url) as started:
        yield started
