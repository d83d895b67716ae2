from contextlib import closing

import pytest

from tests.incidents.conftest import clock, shared, store  # noqa: F401
from tests.notifying.targets import Alertmanager, Mailbox, Webhook


@pytest.fixture
def webhook():
    with closing(Webhook()) as server:
        yield server


@pytest.fixture
def mailbox():
    with closing(Mailbox()) as server:
        yield server


@pytest.fixture
def alertmanager(tmp_path):
    with closing(Alertmanager(tmp_path)) as server:
        yield server
