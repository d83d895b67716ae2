"""Nothing is lost, whatever fails. CHAOS_SEED chooses the events, the order of the faults and the victims."""

import os
import signal
import time

import pytest

from tests.chaos import faults
from tests.chaos.audit import Audit
from tests.chaos.scene import open_scene

SEED = int(os.environ.get("CHAOS_SEED", "1"))
QUICK = [
    faults.kill_before_the_commit,
    faults.kill_between_commit_and_publish,
    faults.kill_between_publish_and_offset,
    faults.stop_postgres_hard,
    faults.cut_connections_after_the_commit,
    faults.make_a_topic_unwritable,
]
ALL = [
    *QUICK * 2,
    *[faults.kill_at_a_random_moment] * 4,
    *[faults.a_worker_joins_and_another_leaves, faults.freeze_past_the_session_timeout] * 2,
    faults.kill_during_the_commit,
    faults.cut_connections_before_the_commit,
    faults.hang_connections,
    faults.make_postgres_read_only,
    faults.keep_postgres_away,
    faults.restart_the_broker,
    faults.kill_the_broker,
    faults.abort_transactions,
]


def endure(scene, chosen, events):
    """Sends at least this many distinct events through the faults, and returns what is wrong afterwards."""
    began, feeder, fleet = time.monotonic(), scene.feeder, scene.fleet
    print(f"\nSeed {SEED}")
    # The aborted transactions come last, since no later message must be needed to bring the lag to 0.
    plan = [*scene.rng.sample(chosen, len(chosen)), faults.abort_transactions]
    for number, fault in enumerate(plan, 1):
        scene.wait(fleet.is_whole, "every worker to have partitions")
        while len(feeder.distinct) < events * number / len(plan):
            feeder.feed(200)
        print(f"{time.monotonic() - began:4.0f} s  {fault.__name__}: ", end="", flush=True)
        print(fault(scene))
    scene.wait(fleet.is_whole, "every worker to have partitions")
    scene.wait(lambda: scene.lag() == 0, "the lag to reach 0")
    scene.wait(fleet.is_ready, "every worker to say that it is ready")
    for worker in fleet.live.copy():
        assert fleet.end(worker, signal.SIGTERM) == 0
    assert scene.lag() == 0

    distinct = len(feeder.distinct)
    print(f"{time.monotonic() - began:4.0f} s  lag 0, after {len(fleet.ever)} workers in all")
    print(f"Sent {distinct} events, {feeder.good - distinct} duplicates and {len(feeder.bad)} bad messages")
    audit = Audit(scene)
    for name, figure in audit.figures.items():
        print(f"{name}: {figure}")
    return audit.problems


@pytest.mark.timeout(900)
def test_a_few_faults_lose_nothing(tmp_path):
    with open_scene(tmp_path, SEED) as scene:
        assert endure(scene, QUICK, 2000) == {}


@pytest.mark.chaos
@pytest.mark.timeout(3600)
def test_every_fault_loses_nothing(tmp_path, capsys):
    with capsys.disabled(), open_scene(tmp_path, SEED) as scene:
        assert endure(scene, ALL, 100_000) == {}


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_the_suite_catches_offsets_that_are_committed_early(tmp_path):
    with open_scene(tmp_path, SEED, ["commit-early"]) as scene:
        problems = endure(
            scene, [faults.kill_before_the_commit, faults.kill_between_commit_and_publish], 1000
        )
    print(problems)
    assert {"distinct events", "lineage.events", "facets.run", "events with a stream record"} <= set(problems)
