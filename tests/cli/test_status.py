import json
import signal
import socket
import subprocess

import pytest

from ingester.store.migrations import LATEST
from tests.support.events import run_event
from tests.support.rig import COMMAND, environment_with
from tests.support.waiting import wait_until
from tests.worker.test_durability import WAITING, locked


def test_lag_with_no_worker(rig):
    rig.produce(run_event(), b"not JSON", partition=0)
    rig.ingest(streams=())
    rig.produce(*(run_event(run=number) for number in range(6)), partition=1)

    result = rig.command("status", "--interval=0.1")

    assert result.returncode == 1
    for words in (
        "lag 6, not catching up",
        "holds 1.5 times the mean",
        f"{rig.topic('events')}[1] none 6 6",
        f"schema version {LATEST}, ",
        "not_json 1",
        f"problem: no worker is running in group {rig.prefix}; 6 messages wait",
    ):
        assert words in " ".join(result.stdout.split())


@pytest.mark.slow
def test_a_server_that_is_away_is_a_finding(rig):
    wait_until(  # a new broker cannot at first
        lambda: json.loads(rig.command("status", "--json", "--interval=0.1").stdout)["groups"],
        "Kafka to describe groups",
    )
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{not_listening.getsockname()[1]}"
        no_kafka = rig.command("status", "--json", brokers=address, startup_timeout=0.5)
        no_postgres = rig.command(
            "status", "--json", "--interval=0.1", database_url=f"postgresql://u:s3cret@{address}/d"
        )

    assert no_kafka.returncode == no_postgres.returncode == 1
    report = json.loads(no_kafka.stdout)
    assert "cannot reach Kafka" in report["problems"][0]
    assert (report["database"]["schema_version"], report["database"]["bytes"] > 10**6) == (0, True)
    report = json.loads(no_postgres.stdout)
    assert "cannot reach Postgres" in report["problems"][-1]
    assert report["groups"][0]["name"] == rig.prefix
    assert "s3cret" not in no_postgres.stdout + no_postgres.stderr


@pytest.mark.slow
def test_watching_a_blocked_worker_recover(rig):
    rig.produce(*(run_event(run=number) for number in range(6)), partition=0)
    command = [*COMMAND, "status", "--watch", "--json", "--interval=0.2"]
    watch = subprocess.Popen(command, env=environment_with(**rig.defaults), stdout=subprocess.PIPE)

    def next_report(condition, what):
        return wait_until(
            lambda: condition(report := json.loads(watch.stdout.readline())) and report, what, interval=0
        )

    try:
        with locked(rig.database_url, "store.jobs"):
            rig.start()
            wait_until(lambda: rig.query(WAITING), "the worker to reach the locked table")
            report = next_report(lambda each: "committed nothing" in str(each["problems"]), "the stall")
            (worker,) = report["groups"][0]["workers"]
            assert (worker["host"], worker["partitions"], worker["lag"]) == ("127.0.0.1", 2, 6)
        next_report(lambda each: each["ok"] and each["groups"][0]["lag"] == 0, "the recovery")
        watch.send_signal(signal.SIGINT)
        watch.communicate(timeout=60)
        assert watch.returncode == 0
    finally:
        watch.kill()
        watch.wait()

    result = rig.command("status", "--interval=0.1")
    assert result.returncode == 0
    assert "127.0.0.1 0, 1 0" in " ".join(result.stdout.split())
    assert result.stdout.endswith("Nothing is wrong.\n")
