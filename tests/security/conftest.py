import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from tests.security.broker import SecureKafka
from tests.security.certificates import Authority
from tests.support.rig import Rig


@pytest.fixture(scope="package")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("ours"), "ours")


@pytest.fixture(scope="package")
def stranger(tmp_path_factory):
    """An authority that no server trusts."""
    return Authority(tmp_path_factory.mktemp("theirs"), "theirs")


@pytest.fixture(scope="package")
def broker(authority):
    with tempfile.TemporaryDirectory(prefix="ingester-") as folder:
        server = SecureKafka(Path(folder), authority).start()
        yield server
        server.kill()


@pytest.fixture
def secure_rig(broker, database_url, prefix, tmp_path):
    """The rig itself uses the plain listener."""
    with closing(Rig(broker.brokers, database_url, prefix, tmp_path)) as rig:
        yield rig
