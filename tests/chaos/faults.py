"""The faults. Each strikes while work is in flight, fails unless it took effect, and says what it saw."""

import signal
import time

from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource

from tests.chaos.scene import MAX_POLL_SECONDS, PARTITIONS
from tests.support.events import encode, run_event

ABORTED_JOB = "only_in_aborted_transactions"
_EVENTS = "SELECT count(*) FROM lineage.events"


def kill_at_a_random_moment(scene):
    victim = _freeze_a_busy_worker(scene)
    _kill(scene, victim)
    return f"{victim.in_flight} batches were unfinished"


def kill_before_the_commit(scene):
    held, stored = _kill_before(scene, "sink")
    assert stored < held
    return f"{held - stored} events were read and not stored"


def kill_during_the_commit(scene):
    with scene.mid_transaction():
        victim = _freeze_a_busy_worker(scene)
        _kill(scene, victim)
    return f"{victim.in_flight} batches were unfinished"


def kill_between_commit_and_publish(scene):
    held, stored = _kill_before(scene, "split")
    assert stored == held
    return f"{held} events were stored and not published"


def kill_between_publish_and_offset(scene):
    held, stored = _kill_before(scene, "acknowledge")
    assert stored == held
    return f"{held} events were published and not acknowledged"


def a_worker_joins_and_another_leaves(scene):
    revoked = scene.logged("partitions revoked")
    scene.fleet.add()
    scene.feed_until(scene.fleet.is_whole, "the new worker to get partitions")
    assert scene.logged("partitions revoked") > revoked
    leaver = _freeze_a_busy_worker(scene)
    unfinished = leaver.in_flight
    assert scene.fleet.end(leaver, signal.SIGTERM) == 0
    assert leaver.in_flight == 0
    return f"the leaver drained {unfinished} batches"


def freeze_past_the_session_timeout(scene):
    victim = _freeze_a_busy_worker(scene)
    unfinished, others = victim.in_flight, {each.name for each in scene.fleet.live} - {victim.name}
    scene.feed_until(lambda: scene.fleet.members().keys() == others, "the group to expel the frozen worker")
    scene.wait(lambda: scene.lag() == 0, "the others to do its work")
    scene.feeder.feed(300)
    victim.signal(signal.SIGCONT)
    return f"it woke with {unfinished} batches that others had finished"


def stop_postgres_hard(scene):
    recoveries = _recoveries(scene)
    with scene.mid_transaction():
        scene.postgres.kill()
    unfinished = scene.in_flight()
    scene.postgres.start()
    assert unfinished and _recoveries(scene) > recoveries
    return f"it recovered from its log; {unfinished} batches were unfinished"


def cut_connections_before_the_commit(scene):
    with scene.mid_transaction():
        cut = scene.proxy.cut()
    assert cut
    return f"{cut} connections"


def cut_connections_after_the_commit(scene):
    committed = _commit_unheard(scene)
    assert scene.proxy.cut()
    return f"{committed} events were committed with no reply"


def hang_connections(scene):
    committed = _commit_unheard(scene)
    timeouts = scene.logged("no answer in time")
    scene.feed_until(lambda: scene.logged("no answer in time") > timeouts, "a worker to give up waiting")
    return f"{committed} events were committed with no reply"


def make_postgres_read_only(scene):
    def refusals():
        return scene.postgres.log.read_text(errors="replace").count("in a read-only transaction")

    before = refusals()
    with scene.mid_transaction():
        scene.postgres.stop()
    (scene.postgres.data / "standby.signal").touch()
    scene.postgres.start()
    scene.feed_until(lambda: refusals() >= before + 3, "the standby to refuse writes")
    assert scene.value("SELECT pg_promote()")
    return f"a standby refused {refusals() - before} writes, and was promoted"


def keep_postgres_away(scene):
    with scene.mid_transaction():
        members = scene.wait(scene.fleet.members, "a stable group")
        scene.postgres.kill()
    away = MAX_POLL_SECONDS * 2
    deadline = time.monotonic() + away

    def long_enough():
        scene.feeder.feed(10)
        return time.monotonic() > deadline

    scene.wait(long_enough, "the poll interval to pass")
    assert all(worker.in_flight for worker in scene.fleet.live)
    assert scene.fleet.members() == members
    scene.postgres.start()
    return f"{away} s, twice the poll interval, and no worker left the group"


def restart_the_broker(scene):
    return _restart_broker(scene, scene.kafka.stop)


def kill_the_broker(scene):
    return _restart_broker(scene, scene.kafka.kill)


def make_a_topic_unwritable(scene):
    topic = scene.rig.topic(scene.rng.choice(["runs", "facets.run", "facets.output", "dead-letters"]))
    complaints = scene.logged(f"cannot write to {topic}")
    # The broker then refuses every record that is not from that very millisecond.
    _configure(scene, topic, "message.timestamp.before.max.ms", "0")
    scene.feed_until(lambda: scene.logged(f"cannot write to {topic}") > complaints, "publishing to fail")
    unfinished = scene.in_flight()
    _configure(scene, topic, "message.timestamp.before.max.ms", str(2**63 - 1))
    assert unfinished
    return f"{topic}, with {unfinished} batches unfinished"


def abort_transactions(scene):
    """Leaves every partition ending in offsets that hold nothing to read."""
    producer, aborted = scene.feeder.transactions(), []
    for commit in (False, True, False):
        producer.begin_transaction()
        if commit:
            scene.feeder.feed_within(producer, 200)
            producer.commit_transaction(120)
            continue
        scene.feeder.feed(200)
        for number in range(10 * PARTITIONS):
            value = encode(run_event(run=number, job=ABORTED_JOB)) if number % 7 else b"not even JSON"
            producer.produce(
                scene.topics[0],
                value,
                partition=number % PARTITIONS,
                on_delivery=lambda error, _: aborted.append(error),
            )
        producer.flush(120)  # or aborting would only drop them from the producer's queue
        producer.abort_transaction(120)
    assert aborted == [None] * 20 * PARTITIONS
    return f"{len(aborted)} messages reached the log and were aborted"


def _freeze_a_busy_worker(scene):
    victim = scene.rng.choice(scene.fleet.live)
    time.sleep(scene.rng.uniform(0, 0.3))

    def caught():
        victim.freeze()
        if victim.in_flight:
            return True
        victim.signal(signal.SIGCONT)
        scene.feeder.feed(50)
        return False

    scene.wait(caught, "a worker to be busy")
    return victim


def _kill_before(scene, agent):
    """How many events were held in front of the agent, and how many of those were stored."""
    victim = scene.rng.choice(scene.fleet.live)
    victim.hold_before(agent)
    ids = set(scene.feed_until(lambda: victim.held, f"a batch to reach {agent}"))
    stored = scene.value(f"{_EVENTS} WHERE event_id = ANY ($1::uuid[])", ids)
    _kill(scene, victim)
    return len(ids), stored


def _kill(scene, victim):
    assert scene.fleet.end(victim, signal.SIGKILL) == -signal.SIGKILL
    scene.fleet.add()


def _commit_unheard(scene):
    """Postgres commits a batch, and its answer never arrives."""
    with scene.mid_transaction():
        before = scene.value(_EVENTS)
        assert scene.proxy.hang()
    return scene.wait(lambda: scene.value(_EVENTS) - before, "Postgres to commit")


def _recoveries(scene):
    return scene.postgres.log.read_text(errors="replace").count("automatic recovery in progress")


def _restart_broker(scene, end):
    complaints = scene.logged("kafka is unavailable")
    with scene.mid_transaction():
        end()
    scene.wait(lambda: scene.logged("kafka is unavailable") > complaints, "a worker to miss the broker")
    unfinished = scene.in_flight()
    scene.start_broker()
    assert unfinished
    scene.wait(scene.fleet.is_ready, "every worker to say that it is ready again")
    return f"{unfinished} batches were unfinished"


def _configure(scene, topic, name, value):
    entry = ConfigEntry(name, value, incremental_operation=AlterConfigOpType.SET)
    resource = ConfigResource("topic", topic, incremental_configs=[entry])
    scene.rig.admin.client.incremental_alter_configs([resource])[resource].result(120)
