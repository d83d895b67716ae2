"""On a large cluster, the metadata of all topics is megabytes."""

import logging

from ingester.kafka.admin import Admin
from ingester.local.builtin_broker import BuiltinBroker
from tests.http.gateway.support import Gateway
from tests.support.events import run_event
from tests.support.waiting import wait_until

ALL, SOME = "Request metadata for all topics", "topic(s): application requested"


def test_a_gateway_asks_only_about_its_own_topic(rig):
    process = Gateway(rig, check_interval=0.1, kafka_debug="metadata", log_level="debug").process
    wait_until(lambda: ALL in process.log or process.log.count(SOME) > 10, "several checks")
    assert ALL not in process.log


def test_a_worker_asks_only_about_its_own_topics(rig, caplog):
    rig.produce(run_event())
    with caplog.at_level(logging.DEBUG, "ingester.kafka.clients"):
        rig.ingest(check_interval=0.1, streams=(), kafka={"debug": "metadata"})
    assert (SOME in caplog.text, ALL in caplog.text) == (True, False)


def test_to_ask_about_a_topic_does_not_create_it(rig):
    """librdkafka's own broker makes a topic on use, as Kafka does by default."""
    with BuiltinBroker() as broker:
        admin = Admin(rig.settings(brokers=broker.brokers))
        admin.ping(30)
        assert admin.partitions([rig.topic("events")]) == {}
