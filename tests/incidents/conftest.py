import pytest

from tests.incidents.support import Clock
from tests.store.relations.conftest import shared, store  # noqa: F401


@pytest.fixture
def clock():
    return Clock()
