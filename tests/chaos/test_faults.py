"""Nothing is lost, whatever fails. CHAOS_SEED chooses the events, the order of the faults and the victims.

CHAOS_EVENTS and CHAOS_FAULTS set the size of the run on three brokers, and CHAOS_ONLY=a,b picks faults.
"""

import os
import signal
import time

import pytest

from tests.chaos.audit import Audit
from tests.chaos.faults import kafka, operations, postgres, projector, workers
from tests.chaos.scene import QUEUED, open_scene

SEED = int(os.environ.get("CHAOS_SEED", "1"))
EVENTS = int(os.environ.get("CHAOS_EVENTS", "20000"))
FAULTS = int(os.environ.get("CHAOS_FAULTS", "0"))  # each kind comes once, however few are asked for
ONLY = os.environ.get("CHAOS_ONLY")
_MOST_FOR_A_CLEAN_RUN = 100_000

QUICK = [
    workers.kill_before_the_commit,
    workers.kill_between_commit_and_publish,
    workers.kill_between_publish_and_offset,
    projector.kill_the_projector,
    postgres.stop_postgres_hard,
    postgres.cut_connections_after_the_commit,
    postgres.promote_a_replica_that_lags,
    kafka.make_a_topic_unwritable,
]
# How often each comes, beyond its one time. Those that read the whole database are rare.
WEIGHTS = {
    workers.kill_at_a_random_moment: 12,
    workers.kill_before_the_commit: 6,
    workers.kill_during_the_commit: 6,
    workers.kill_between_commit_and_publish: 6,
    workers.kill_between_publish_and_offset: 6,
    workers.a_worker_joins_and_another_leaves: 6,
    workers.freeze_past_the_session_timeout: 6,
    workers.kill_one_of_several_processes: 2,
    projector.kill_the_projector: 6,
    projector.freeze_the_projector: 2,
    postgres.stop_postgres_hard: 4,
    postgres.cut_connections_before_the_commit: 6,
    postgres.cut_connections_after_the_commit: 6,
    postgres.hang_connections: 4,
    postgres.make_postgres_read_only: 2,
    postgres.keep_postgres_away: 1,
    postgres.promote_a_replica_that_lags: 4,
    postgres.fill_the_disk: 3,
    kafka.kill_a_leader: 3,
    kafka.kill_the_coordinator: 3,
    kafka.restart_the_brokers_in_turn: 1,
    kafka.cut_a_leader_off_from_everyone: 2,
    kafka.cut_the_workers_off_from_a_leader: 2,
    kafka.kill_every_broker: 1,
    kafka.add_a_partition: 2,
    kafka.delete_a_derived_topic: 2,
    kafka.make_a_topic_unwritable: 3,
    kafka.abort_transactions: 3,
    operations.prune: 1,
    operations.apply_naming_rules_and_undo_them: 1,
    operations.rebuild: 0,
}


def choose(rng):
    kinds = [each for each in WEIGHTS if not ONLY or each.__name__ in ONLY.split(",")]
    if postgres.fill_the_disk in kinds and not postgres.can_fill_a_disk():
        print("\nNo disk is filled, since this user may not mount a tmpfs")
        kinds.remove(postgres.fill_the_disk)
    more = max(0, FAULTS - len(kinds) - 1)  # `endure` adds the last
    return kinds + (rng.choices(kinds, [WEIGHTS[each] for each in kinds], k=more) if more else [])


def endure(scene, chosen, events):
    """Sends at least this many distinct events through the faults, and returns what is wrong afterwards."""
    began, feeder, fleet = time.monotonic(), scene.feeder, scene.fleet
    print(f"\nSeed {SEED}")
    # The aborted transactions come last, since no later message must be needed to bring the lag to 0.
    plan = [*scene.rng.sample(chosen, len(chosen)), kafka.abort_transactions]
    for number, fault in enumerate(plan, 1):
        scene.wait(fleet.is_complete, "every worker to have partitions")
        while len(feeder.distinct) < events * number / len(plan):
            feeder.feed(max(200, events // len(plan) // 5))
        scene.expected.keep_up()
        scene.wait(lambda: scene.lag() < 2000, "the workers to keep up")
        print(f"{time.monotonic() - began:4.0f} s  {fault.__name__}: ", end="", flush=True)
        print(fault(scene))
    scene.wait(fleet.is_complete, "every worker to have partitions")
    scene.wait(lambda: scene.lag() == 0, "the lag to reach 0")
    scene.wait(lambda: not scene.value(QUEUED), "the catalog to catch up")
    scene.wait(fleet.is_ready, "every worker to say that it is ready")
    for worker in fleet.live.copy():
        assert fleet.end(worker, signal.SIGTERM) == 0
    assert scene.lag() == 0

    distinct = len(feeder.distinct)
    print(f"{time.monotonic() - began:4.0f} s  lag 0, after {len(plan)} faults and {len(fleet.ever)} workers")
    print(f"Sent {distinct} events, {feeder.good - distinct} duplicates and {len(feeder.bad)} bad messages")
    audit = Audit(scene, clean_run=events <= _MOST_FOR_A_CLEAN_RUN)
    print(f"{time.monotonic() - began:4.0f} s  audited")
    return audit.problems


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_a_few_faults_lose_nothing(tmp_path):
    with open_scene(tmp_path, SEED) as scene:
        assert endure(scene, QUICK, 2000) == {}


@pytest.mark.chaos
@pytest.mark.timeout(0)
def test_every_fault_loses_nothing(tmp_path, capsys):
    with capsys.disabled(), open_scene(tmp_path, SEED, brokers=3, model=True) as scene:
        assert endure(scene, choose(scene.rng), EVENTS) == {}


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_the_suite_catches_offsets_that_are_committed_early(tmp_path):
    with open_scene(tmp_path, SEED, ["commit-early"]) as scene:
        problems = endure(
            scene, [workers.kill_before_the_commit, workers.kill_between_commit_and_publish], 1000
        )
    print(problems)
    assert {"facets.run", "records owed to facets.run"} <= set(problems)
    assert "distinct events" not in problems  # the stored positions make up for the rows
