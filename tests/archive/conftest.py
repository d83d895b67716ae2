import os

import pytest

from tests.archive.support import Site
from tests.support.store import shared_database

os.environ["AWS_EC2_METADATA_DISABLED"] = "true"


@pytest.fixture(scope="module")
def shared(postgres, migrated_template):
    with shared_database(postgres, migrated_template) as database:
        yield database


@pytest.fixture
async def site(shared, tmp_path):
    """An empty database, and a folder to archive to."""
    async with shared.emptied() as store:
        yield Site(store, tmp_path / "the archive")
