"""Kafka 3.7 cancels a read from tiered storage that outlasts the fetch's wait."""

import asyncio
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from ingester.kafka.assignments import Assignment
from ingester.kafka.patience import PATIENT_MS, QUICK_MS, Patience
from ingester.kafka.peek import peek
from ingester.kafka.truncation import last_shared
from ingester.local.java import classpath
from ingester.local.programs import find_program
from ingester.model.positions import Position
from tests.support.brokers import Broker
from tests.support.rig import Rig
from tests.support.servers import skip_if_unavailable
from tests.support.waiting import wait_until
from tests.worker.test_going_back import QUICK, caught_up, events, found_gaps

TIERED = {
    "remote.log.storage.system.enable": "true",
    "remote.log.storage.manager.class.name": "SlowStorage",
    "remote.log.metadata.manager.listener.name": "PLAINTEXT",
    "rlmm.config.remote.log.metadata.topic.replication.factor": "1",
    "rlmm.config.remote.log.metadata.topic.num.partitions": "1",
    "remote.log.manager.task.interval.ms": "200",
    "log.retention.check.interval.ms": "200",
    "log.initial.task.delay.ms": "200",
}


@pytest.fixture
def broker(tmp_path):
    with skip_if_unavailable():
        libraries = classpath("org.apache.kafka:kafka_2.13:3.7.2", "org.slf4j:slf4j-simple:1.7.36")
        javac = find_program("javac", "openjdk=17")
    source = Path(__file__).with_name("SlowStorage.java")
    subprocess.run([javac, "--release", "17", "-cp", libraries, "-d", tmp_path, source], check=True)
    with closing(
        Broker(tmp_path / "kafka", properties=TIERED, classes=tmp_path, libraries=libraries)
    ) as broker:
        broker.properties["advertised.listeners"] = (
            f"PLAINTEXT://{broker.brokers}"  # 3.7 takes no controller's
        )
        yield broker.start()


@pytest.fixture
def rig(broker, database_url, prefix, tmp_path):
    """Its first 20 events are in tiered storage alone."""
    with closing(Rig(broker.brokers, database_url, prefix, tmp_path)) as rig:
        rig.create_topic("events", {"remote.storage.enable": "true", "local.retention.ms": "1"})
        rig.produce(*events(0, 20))
        segment = broker.data / f"{rig.topic('events')}-0" / f"{0:020}.log"
        wait_until(lambda: not segment.exists(), "the local copy to go", 120)
        yield rig


@pytest.mark.slow
def test_slow_tiered_storage_is_read_and_probed(rig):
    rig.start(**QUICK)
    caught_up(rig, 20)
    rig.produce(*events(20, 25))
    caught_up(rig, 25)
    assert found_gaps(rig) == []

    (log,) = rig.admin.logs([(rig.topic("events"), 0)], 30).values()
    read, elected = Position(log.topic_id, 10, log.epoch), log._replace(epoch=log.epoch + 1)
    assert last_shared(rig.settings(), rig.prefix, rig.topic("events"), 0, read, elected) == read

    async def peeked():
        return [
            each.offset async for each in peek(rig.settings(), rig.prefix, {(rig.topic("events"), 0): 18})
        ]

    assert asyncio.run(peeked()) == list(range(18, 25))


def waits(patience, looks, *behind):
    return [patience.look(behind) or patience.wait_ms for _ in range(looks)]


def test_fetches_wait_long_only_from_a_stall_until_the_backlog_is_read():
    patience, moving, stuck = Patience(), Assignment("events", 0), Assignment("events", 1)
    stuck.offset = 0
    for moving.offset in range(200):
        assert waits(patience, 1, moving) == [QUICK_MS]
    assert waits(patience, 3, stuck) == [QUICK_MS, QUICK_MS, PATIENT_MS]
    for stuck.offset in range(200):
        assert waits(patience, 1, stuck) == [PATIENT_MS]
    assert waits(patience, 1) == [QUICK_MS]


def test_an_open_transaction_is_no_stall_at_first_and_a_long_wait_that_fails_is_given_up():
    patience, held = Patience(), Assignment("events", 0)
    held.offset = held.met_end_at = 5
    assert waits(patience, 152, held) == [QUICK_MS] * 120 + [PATIENT_MS] * 31 + [QUICK_MS]
