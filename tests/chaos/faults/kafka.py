"""Brokers die and are cut off, and topics change."""

import os
import signal
import time
from contextlib import suppress

from confluent_kafka import KafkaException
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource, NewPartitions

from tests.chaos.scene import PARTITIONS, SESSION_SECONDS
from tests.support.events import encode, run_event

ABORTED_JOB = "only_in_aborted_transactions"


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


def kill_a_leader(scene):
    number = _a_leader(scene)
    node = scene.kafka.nodes[number]
    return _do_without(scene, number, node.kill, node.start)


def kill_the_coordinator(scene):
    number = scene.wait(scene.fleet.group, "the coordinator").coordinator.id
    node = scene.kafka.nodes[number]
    return _do_without(scene, number, node.kill, node.start)


def restart_the_brokers_in_turn(scene):
    return "; ".join(_do_without(scene, id, node.stop, node.start) for id, node in scene.kafka.nodes.items())


def cut_a_leader_off_from_everyone(scene):
    """It is frozen, so its connections stay open, and it wakes believing that it still leads."""
    number = _a_leader(scene)
    pid = scene.kafka.nodes[number].pid
    return _do_without(
        scene, number, lambda: os.kill(pid, signal.SIGSTOP), lambda: os.kill(pid, signal.SIGCONT)
    )


def cut_the_workers_off_from_a_leader(scene):
    """The other brokers and the producers still reach it, so it goes on leading."""
    proxy = scene.kafka.nodes[_a_leader(scene)].proxy
    with scene.mid_transaction():
        proxy.is_silent = True
        hung = proxy.hang()
    scene.feeder.feed(300)
    deadline = time.monotonic() + 3 * SESSION_SECONDS
    scene.wait(lambda: time.monotonic() > deadline, "sessions to end")
    lag = scene.wait(lambda: (lag := scene.lag()) < float("inf") and [lag], "the lag")[0]
    proxy.is_silent = False
    proxy.cut()
    assert hung and lag
    return f"{hung} connections hung, and {lag} messages waited"


def kill_every_broker(scene):
    complaints = scene.logged("kafka is unavailable")
    with scene.mid_transaction():
        scene.kafka.kill()
    scene.wait(lambda: scene.logged("kafka is unavailable") > complaints, "a worker to miss the brokers")
    unfinished = scene.in_flight()
    scene.kafka.start()
    scene.reconnect()
    assert unfinished
    _wait_for_every_replica(scene)
    scene.wait(scene.fleet.is_ready, "every worker to say that it is ready again")
    return f"{unfinished} batches were unfinished"


def add_a_partition(scene):
    topic, new = scene.topics[0], scene.partitions
    with scene.mid_transaction():
        scene.partitions += 1
        scene.rig.admin.client.create_partitions([NewPartitions(topic, scene.partitions)])[topic].result(120)
    scene.wait(lambda: scene.lag() < float("inf"), "the brokers to know of it")
    scene.feeder.reconnect()
    reached = "SELECT count(*) FROM store.positions WHERE kafka_partition = $1 AND next_offset > 0"
    scene.feed_until(lambda: scene.value(reached, new), "the new partition to be read")
    return f"partition {new} is read"


def delete_a_derived_topic(scene):
    """What it held is put by first: no promise covers that."""
    suffix = scene.rng.choice(["facets.dataset", "dead-letters"])
    topic, admin = scene.rig.topic(suffix), scene.rig.admin
    scene.wait(lambda: scene.lag() == 0, "all to be published")
    scene.put_by[suffix] = list(scene.messages(suffix))
    admin.client.delete_topics([topic])[topic].result(120)
    scene.wait(lambda: admin.missing([topic]), "the topic to go")
    scene.feeder.feed(1000)
    scene.wait(lambda: scene.lag() == 0, "the workers to create it and go on")
    published = sum(1 for _ in scene.rig.messages(suffix))
    assert published
    return f"{topic} was created again, and got {published} records"


def _do_without(scene, number, away, back):
    with scene.mid_transaction():
        away()
    scene.wait(lambda: (led := _leaders(scene)) and not {number, -1} & set(led), "other brokers to lead")
    scene.feeder.feed(300)
    scene.wait(lambda: scene.lag() == 0, "the workers to go on without it")
    back()
    _wait_for_every_replica(scene)
    return f"lag 0 without broker {number}"


def _a_leader(scene):
    return scene.rng.choice(scene.wait(lambda: _leaders(scene), "the leaders"))


def _leaders(scene):
    return [each.leader for each in _partitions(scene, scene.topics[0])]


def _wait_for_every_replica(scene):
    def in_sync():
        return (found := _partitions(scene)) and all(len(each.isrs) == len(each.replicas) for each in found)

    scene.wait(in_sync, "every replica to be in sync")


def _partitions(scene, topic=None):
    with suppress(KafkaException):
        topics = scene.rig.admin.client.list_topics(topic, timeout=3).topics.values()
        return [partition for each in topics for partition in each.partitions.values()]
    return []


def _configure(scene, topic, name, value):
    entry = ConfigEntry(name, value, incremental_operation=AlterConfigOpType.SET)
    resource = ConfigResource("topic", topic, incremental_configs=[entry])
    scene.rig.admin.client.incremental_alter_configs([resource])[resource].result(120)
