import os
import signal
import subprocess
import sys

import pytest

from ingester.local.kafka import KafkaUnavailable
from ingester.local.servers import LocalServers, servers_in
from tests.local.probes import descendants, living, produce, read
from tests.support.servers import query
from tests.support.waiting import wait_until

HOLD = """
from ingester.local.servers import LocalServers
with LocalServers():
    print("up", flush=True)
    input()
"""


@pytest.mark.parametrize(
    "ending",
    [
        "SIGTERM",
        *(pytest.param(each, marks=pytest.mark.slow) for each in ("exit", "SIGINT", "SIGHUP", "SIGKILL")),
    ],
)
def test_nothing_outlives_its_owner(kafka, python, tmp_path, ending):
    owner = python(HOLD, env={**os.environ, "TMPDIR": str(tmp_path)}, preexec_fn=default_signals)
    assert owner.stdout.readline() == "up\n"
    processes = descendants(owner.pid)
    assert {"java", "postgres"} <= {process.name() for process in living(processes)}
    if ending == "exit":
        owner.communicate("\n")
    else:
        owner.send_signal(signal.Signals[ending])
    owner.wait(60)
    if ending == "SIGKILL":  # no code of ours runs, so the files stay
        wait_until(lambda: not living(processes), "the servers to end")
    else:
        assert living(processes) == []
        assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_ctrl_c_during_the_start_leaves_nothing(kafka, python, tmp_path):
    owner = python(HOLD, env={**os.environ, "TMPDIR": str(tmp_path)}, preexec_fn=default_signals)
    wait_until(lambda: list(tmp_path.glob("*/postgres/data*")), "Postgres to be on its way")
    processes = descendants(owner.pid)
    owner.send_signal(signal.SIGINT)
    assert owner.wait(60) == -signal.SIGINT
    wait_until(lambda: not living(processes), "the servers to end", timeout=10)
    assert list(tmp_path.iterdir()) == []


def default_signals():
    """Under `nohup` or a shell's `&` these are ignored, and a child would inherit that."""
    for each in (signal.SIGINT, signal.SIGHUP):
        signal.signal(each, signal.SIG_DFL)


def test_the_built_in_broker_stands_in_when_allowed(unfetchable_kafka):
    with LocalServers(fallback=True) as servers:
        assert servers.fallback_reason.startswith("Kafka is unavailable")
        produce(servers.brokers, "events", b"hello")
        assert read(servers.brokers, "events", 1) == [b"hello"]
        assert query(servers.database_url, "SELECT 1")[0][0] == 1


def test_there_is_no_fallback_unless_asked(unfetchable_kafka, tmp_path):
    with pytest.raises(KafkaUnavailable), LocalServers(tmp_path / "home"):
        pass
    assert not any(server.running for server in servers_in(tmp_path / "home"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("ci", "status", "outcome"), [("", 0, "2 skipped"), ("true", 1, "1 failed, 1 error")]
)
def test_tests_skip_without_kafka_except_in_ci(unfetchable_kafka, tmp_path, request, ci, status, outcome):
    (tmp_path / "test_needs_kafka.py").write_text(
        "from ingester.local.kafka import Kafka\n"
        "def test_shared(kafka): assert kafka.brokers\n"
        "def test_own(tmp_path): assert Kafka(tmp_path).start()\n"
    )
    cleared = {"INGESTER_TEST_HOME": "", "INGESTER_TEST_CONTAINERS": "", "PYTEST_ADDOPTS": ""}
    result = subprocess.run(
        [sys.executable, "-m", "pytest", "-ra", "-p", "tests.conftest", "test_needs_kafka.py"],
        cwd=tmp_path,
        env={**os.environ, **cleared, "CI": ci, "PYTHONPATH": str(request.config.rootpath)},
        capture_output=True,
        text=True,
    )
    assert result.returncode == status
    assert outcome in result.stdout
    assert "Kafka is unavailable: Maven cannot fetch" in result.stdout
