"""Compaction's holes are gaps, and those of transactions are not."""

from contextlib import closing

import pytest
from confluent_kafka import Producer
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource

from ingester.kafka import groups
from tests.support.brokers import Broker
from tests.support.events import encode
from tests.support.rig import Rig
from tests.support.waiting import wait_until
from tests.worker.test_going_back import events, found_gaps, status

EAGER = {"segment.ms": "1", "min.cleanable.dirty.ratio": "0"}


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    with closing(
        Broker(tmp_path_factory.mktemp("broker"), properties={"log.cleaner.backoff.ms": "100"})
    ) as broker:
        yield broker.start()


@pytest.fixture
def cleaned(broker, database_url, prefix, tmp_path):
    """A rig whose broker compacts at once."""
    with closing(Rig(broker.brokers, database_url, prefix, tmp_path, partitions=1)) as rig:
        yield rig


def transactional(rig, name="one"):
    producer = Producer(
        {"bootstrap.servers": rig.brokers, "transactional.id": rig.topic(name), "linger.ms": 0}
    )
    producer.init_transactions(60)
    producer.list_topics(rig.topic("events"), timeout=60)
    return producer


def begin(rig, producer, sent):
    producer.begin_transaction()
    for event in sent:
        producer.produce(rig.topic("events"), encode(event), event["run"]["runId"])
    assert producer.flush(60) == 0


def set_policy(rig, policy):
    entry = ConfigEntry("cleanup.policy", policy, incremental_operation=AlterConfigOpType.SET)
    topic = ConfigResource(ConfigResource.Type.TOPIC, rig.topic("events"), incremental_configs=[entry])
    rig.admin.client.incremental_alter_configs([topic])[topic].result()
    wait_until(lambda: rig.admin.is_compacted(rig.topic("events")) == ("compact" in policy), "the policy")


def send(rig, keys, first=0):
    for number, key in enumerate(keys, first):
        rig.produce(*events(number, number + 1), key=key)


def compact(rig, gone):
    def is_done():
        rig.produce(None, key=f"closes segment {rig.progress()[0].end}")
        return not gone & {message.offset() for message in rig.messages("events")}

    wait_until(is_done, "compaction", interval=0.2)


@pytest.mark.parametrize("policy", ["delete", "compact"])
def test_markers_and_aborted_records_are_no_gap(rig, policy):
    rig.create_topic("events", {"cleanup.policy": policy})
    one, other = transactional(rig), transactional(rig, "other")
    for first in range(0, 100, 5):
        begin(rig, one, events(first, first + 2))
        begin(rig, other, events(first + 2, first + 5))
        one.commit_transaction(60)
        (other.abort_transaction if first % 10 else other.commit_transaction)(60)

    assert rig.ingest(streams=(), batch_events=30) == {"stored": 70}
    assert found_gaps(rig) == []


@pytest.mark.slow
@pytest.mark.parametrize("policy", ["compact", "compact,delete"])
def test_unread_events_that_were_compacted_away_are_a_gap(cleaned, policy, caplog):
    cleaned.create_topic("events", EAGER | {"cleanup.policy": policy})
    send(cleaned, "abbbcdde")
    compact(cleaned, {1, 2, 5})

    assert cleaned.ingest(streams=(), batch_linger=1)["stored"] == 5
    assert found_gaps(cleaned) == [("compacted", 0, 1, 5)]
    assert f"Topic {cleaned.topic('events')} is compacted" in caplog.text
    assert any("compaction removed" in each for each in status(cleaned).problems)


@pytest.mark.slow
def test_compaction_that_came_and_went_is_noticed_but_not_for_what_was_read(cleaned):
    cleaned.create_topic("events", EAGER)
    send(cleaned, "aaa")
    cleaned.ingest(streams=())
    send(cleaned, "aab", first=3)
    set_policy(cleaned, "compact")
    compact(cleaned, {0, 1, 2, 3})
    set_policy(cleaned, "delete")
    groups.rewind(cleaned.admin, cleaned.prefix, [groups.Move(cleaned.topic("events"), 0, 3, 0, False)])

    assert cleaned.ingest(streams=())["stored"] == 2
    assert found_gaps(cleaned) == [("compacted", 0, 3, 1)]


@pytest.mark.slow
def test_one_compacted_event_is_found_among_markers(cleaned):
    cleaned.create_topic("events", EAGER)
    producer = transactional(cleaned)
    for run in (0, 1, 2, 1, 3):  # each is followed by its marker
        begin(cleaned, producer, events(run, run + 1))
        producer.commit_transaction(60)
    set_policy(cleaned, "compact")
    compact(cleaned, {2})

    assert cleaned.ingest(streams=(), batch_events=1)["stored"] == 4
    assert found_gaps(cleaned) == [("compacted", 0, 2, 1)]
