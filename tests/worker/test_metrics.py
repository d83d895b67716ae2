"""What Prometheus sees of a real worker."""

import json

from confluent_kafka import TopicPartition
from prometheus_client import REGISTRY
from prometheus_client.parser import text_string_to_metric_families

from ingester.observability.metrics import OUTCOMES
from tests.observability.test_metrics import documented
from tests.support.events import encode, run_event
from tests.support.waiting import wait_until
from tests.worker.test_durability import locked

QUICK = {"check_interval": 0.1}


def served(worker):
    """Each metric's type and labels, if it has a series."""
    return {
        family.name + "_total" * (family.type == "counter"): (
            family.type,
            family.samples[0].labels.keys() - {"le"},
        )
        for family in text_string_to_metric_families(worker.get("/metrics")[1])
        if family.name.startswith("ingester_") and family.samples
    }


def test_outcomes_add_up_and_the_page_is_true(rig):
    worker = rig.start(**QUICK)
    wait_until(lambda: "ingester_lag_messages" in served(worker), "the first lag")
    assert documented().keys() - served(worker).keys() == {
        "ingester_dead_letters_total",
        "ingester_warnings_total",
    }

    sent = [run_event(), run_event(), run_event("start", job="s3cret"), b'{"s3cret', None]
    sent.append([run_event(run=2), run_event(run=3), "s3cret"])
    rig.produce(*sent, partition=0)
    wait_until(lambda: worker.metric("ingester_batch_messages_sum") == len(sent), "every message")

    outcomes = {each: worker.metric("ingester_events_total", outcome=each) for each in OUTCOMES}
    assert outcomes == dict.fromkeys(OUTCOMES, 0) | {
        "stored": 4,
        "duplicate": 1,
        "dead_letter": 2,
        "tombstone": 1,
    }
    assert worker.metric("ingester_events_total") == 8
    assert worker.metric("ingester_dead_letters_total") == 2
    assert worker.metric("ingester_warnings_total", code="event_type_case") == 1
    assert worker.metric("ingester_commit_latency_seconds_count", group=rig.prefix) == len(sent)
    assert worker.metric("ingester_batch_bytes_sum") == sum(len(encode(each) or b"") for each in sent)
    assert worker.metric("ingester_in_flight_bytes") == worker.metric("ingester_expired_offsets_total") == 0
    assert served(worker) == documented()
    assert "s3cret" not in worker.get("/metrics")[1] + worker.log
    assert all({"time", "level", "message"} <= json.loads(line).keys() for line in worker.log.splitlines())


def test_lag_is_true_while_paused(rig):
    rig.produce(*(run_event(run=number) for number in range(10)), partition=1)
    with locked(rig.database_url, "store.jobs"):
        worker = rig.start(batch_events=1, **QUICK)
        wait_until(lambda: worker.metric("ingester_paused_seconds_total") >= 1, "the pause")
        rig.produce(*(run_event(run=number) for number in range(10, 15)), partition=1)
        wait_until(lambda: worker.metric("ingester_lag_messages", partition="1") == 15, "the lag to grow")
        assert worker.metric("ingester_in_flight_bytes") > 0
        assert worker.get("/healthz")[0] == 200

    wait_until(lambda: worker.metric("ingester_events_total") == 15, "every event")
    wait_until(lambda: worker.metric("ingester_lag_messages") == 0, "the lag to go")


def test_events_that_retention_took_are_logged_and_counted(rig, caplog):
    rig.produce(run_event(run=0), partition=0)
    rig.ingest()
    rig.produce(*(run_event(run=number) for number in range(1, 6)), partition=0)
    (deletion,) = rig.admin.client.delete_records([TopicPartition(rig.topic("events"), 0, 4)]).values()
    deletion.result()
    before = REGISTRY.get_sample_value("ingester_expired_offsets_total")

    assert rig.ingest()["stored"] == 2
    assert REGISTRY.get_sample_value("ingester_expired_offsets_total") - before == 3
    (error,) = [record.getMessage() for record in caplog.records if record.levelname == "ERROR"]
    assert f"3 offsets of {rig.topic('events')}[0], from 1 on" in error
