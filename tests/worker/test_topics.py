"""Topics change under a running worker."""

from confluent_kafka.admin import NewPartitions

from ingester.operations.status import reports
from tests.support.waiting import wait_until
from tests.worker.test_going_back import QUICK, caught_up, delete_topic, events


def test_added_partitions_are_read_and_a_deleted_stream_is_made_again(rig):
    topic = rig.topic("events")
    rig.produce(*events(0, 2))
    worker = rig.start(**QUICK)
    caught_up(rig, 2)

    delete_topic(rig, "runs")
    rig.admin.client.create_partitions([NewPartitions(topic, 3)])[topic].result()
    wait_until(lambda: len(rig.admin.partitions([topic])[topic]) == 3, "the new partition")
    rig.produce(*events(2, 5), partition=2)
    caught_up(rig, 5)

    assert len({each["run_id"] for each in rig.records("runs")}) == 3
    assert f"Created again, after being deleted: {rig.topic('runs')}" in worker.log


def test_a_deleted_stream_that_may_not_be_made_again_is_named(rig):
    rig.admin.ensure_topics(map(rig.topic, ["runs", "dead-letters"]))
    rig.produce(*events(0, 2))
    worker = rig.start(create_topics=False, **QUICK)
    caught_up(rig, 2)
    delete_topic(rig, "runs")
    rig.produce(*events(2, 4))

    wait_until(
        lambda: f"these topics are missing: {rig.topic('runs')}" in worker.get("/readyz")[1], "/readyz"
    )
    problems = next(reports(rig.settings(streams=["runs"]), 0.1)).problems
    assert f"topic {rig.topic('runs')} does not exist" in problems[-1]
