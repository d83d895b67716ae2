import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from ingester.local.servers import LocalServers, servers_in
from tests.support.servers import query


@pytest.fixture
def local(tmp_path):
    def run(command):
        return subprocess.run(
            [Path(sys.executable).with_name("ingester"), "local", command],
            env={**os.environ, "INGESTER_HOME": str(tmp_path / "home")},
            capture_output=True,
            text=True,
        )

    yield run
    for server in servers_in(tmp_path / "home"):
        server.stop_detached()


def test_with_nothing_up_env_says_what_to_do_and_down_does_nothing(local):
    env, down = local("env"), local("down")
    assert env.returncode != 0
    assert env.stdout == ""
    (line,) = env.stderr.splitlines()
    assert "ingester local up" in line
    assert (down.returncode, down.stdout) == (0, "Nothing to stop.\n")


@pytest.mark.slow
def test_up_never_falls_back(unfetchable_kafka, local):
    up = local("up")
    assert up.returncode != 0
    assert "Kafka is unavailable" in up.stderr.splitlines()[-1]
    assert "Traceback" not in up.stderr


@pytest.mark.slow
def test_servers_last_from_up_to_down_and_their_data_beyond(kafka, local, tmp_path):
    servers = servers_in(tmp_path / "home")
    assert local("up").returncode == 0
    exports, pids = local("env").stdout, [server.pid for server in servers]
    settings = dict(shlex.split(line)[1].split("=", 1) for line in exports.splitlines())
    query(settings["INGESTER_DATABASE_URL"], "CREATE TABLE kept AS SELECT 42")

    assert local("up").returncode == 0
    with LocalServers(tmp_path / "home") as borrowed:
        assert borrowed.environment == settings
    assert all(pids)
    assert [server.pid for server in servers] == pids

    assert "Stopped Kafka and Postgres" in local("down").stdout
    assert not any(server.running for server in servers)

    assert local("up").returncode == 0
    assert local("env").stdout == exports
    assert query(settings["INGESTER_DATABASE_URL"], "TABLE kept")[0][0] == 42
