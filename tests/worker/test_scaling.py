"""A second worker takes its share, and the first never lets go of the rest."""

import json
import re

import pytest

from tests.support.events import run_event
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow


def owned(worker):
    return set(map(int, re.findall(r'ingester_lag_messages\{.*partition="(\d+)"', worker.get("/metrics")[1])))


def test_a_second_worker_does_not_stop_the_first(rig):
    quick = {"topic_partitions": 4, "check_interval": 0.1, "kafka_heartbeat_interval_ms": 200}
    first = rig.start(**quick)
    wait_until(lambda: owned(first) == {0, 1, 2, 3}, "the first worker's partitions")
    second, sent, seen = rig.start(**quick), 0, []

    def shared():
        nonlocal sent
        for partition in range(4):
            rig.produce(run_event(run=(sent := sent + 1)), partition=partition)
        seen.append(owned(first))
        return len(owned(second)) == 2 and len(owned(first)) == 2

    wait_until(shared, "two partitions each")

    kept = owned(first)
    assert kept | owned(second) == {0, 1, 2, 3}
    assert all(kept <= each for each in seen)
    # An eager rebalance would revoke all four, and assign two of them again.
    assert re.findall(r"(\d+) partitions (\w+)", first.log) == [("4", "assigned"), ("2", "revoked")]
    assert first.metric("ingester_rebalances_total", change="revoked") == 1
    wait_until(lambda: rig.count("events") == sent and rig.lag() == 0, "every event")

    report = json.loads(rig.command("status", "--json", "--interval=0.1").stdout)
    assert (report["ok"], [each["partitions"] for each in report["groups"][0]["workers"]]) == (True, [2, 2])
