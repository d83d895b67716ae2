"""What Kafka loses unread is a gap, even where it has forgotten the group or the partition."""

from contextlib import closing

import pytest
from confluent_kafka import TopicPartition

from ingester.kafka.admin import Admin
from tests.forwarding.backend import Backend
from tests.support.proxy import Proxy
from tests.support.waiting import wait_until
from tests.worker.test_going_back import QUICK, delete_topic, events, found_gaps, frozen

FORWARD = ("validate", "route", "forward", "publish")


@pytest.fixture
def backend():
    with Backend() as backend:
        yield backend


@pytest.fixture(params=["sink", "forwarder"])
def reader(request, backend):
    if request.param == "sink":
        return {"streams": ()}
    return {"agents": FORWARD, "targets": {"catalog": backend.url}}


def expire(rig, offset, partition=0):
    (deletion,) = rig.admin.client.delete_records(
        [TopicPartition(rig.topic("events"), partition, offset)]
    ).values()
    deletion.result()


def forget_offsets(rig, reader):
    (group,) = rig.settings(**reader).groups
    rig.admin.client.delete_consumer_groups([group])[group].result()


def renew(rig, partitions):
    delete_topic(rig, "events")
    rig.admin = Admin(rig.settings(topic_partitions=partitions))
    rig.admin.ensure_topics([rig.topic("events")])


@pytest.mark.parametrize(("expired", "gaps"), [(3, []), (7, [("expired", 0, 3, 4)])])
def test_a_group_whose_offsets_expired_too_knows_what_it_had_read(rig, reader, expired, gaps):
    rig.produce(*events(0, 3), partition=0)
    rig.ingest(**reader)
    rig.produce(*events(3, 9), partition=0)
    expire(rig, expired)
    forget_offsets(rig, reader)

    assert sum(rig.ingest(**reader).values()) == 9 - expired
    assert found_gaps(rig) == gaps


def test_partitions_that_a_new_topic_lacks_leave_gaps(rig, reader):
    Admin(rig.settings(topic_partitions=3)).ensure_topics([rig.topic("events")])
    for partition in range(3):
        rig.produce(*events(10 * partition, 11 * partition + 1), partition=partition)
    rig.ingest(**reader)
    renew(rig, partitions=1)
    rig.ingest(**reader)

    assert sorted(found_gaps(rig)) == [("topic_recreated", each, each + 1, None) for each in range(3)]


def test_a_partition_that_only_the_new_topic_has_is_owed_from_its_start(rig, reader):
    rig.ingest(**reader)
    renew(rig, partitions=3)
    rig.produce(*events(0, 5), partition=2)
    expire(rig, 4, partition=2)
    rig.ingest(**reader)

    assert ("expired", 2, 0, 4) in found_gaps(rig)


def test_a_partition_that_goes_under_a_running_worker_leaves_a_gap(rig):
    rig.produce(*events(0, 3), partition=1)
    worker = rig.start(**QUICK)
    wait_until(lambda: all(each.committed == each.end for each in rig.progress()), "the commits")
    with frozen(worker):
        renew(rig, partitions=1)

    wait_until(lambda: found_gaps(rig), "the gaps")
    assert sorted(found_gaps(rig)) == [("topic_recreated", 0, 0, None), ("topic_recreated", 1, 3, None)]


def test_a_forwarder_neither_waits_for_the_database_nor_goes_back_with_it(rig, backend, postgres):
    def position():
        return rig.query("SELECT next_offset FROM store.positions WHERE kafka_partition = 0")

    rig.produce(*events(0, 3), partition=0)
    rig.ingest(agents=FORWARD, targets={"catalog": backend.url})
    rig.query("DELETE FROM store.positions")  # as an older release, or a restore, leaves it
    with closing(Proxy(postgres.port)) as proxy:
        url = rig.database_url.replace(f":{postgres.port}/", f":{proxy.port}/")
        rig.start("run", "--topology", "forward", database_url=url, targets=f"catalog={backend.url}")
        wait_until(lambda: position() == [{"next_offset": 3}], "its position")
        proxy.is_silent = True
        assert proxy.hang()
        for end in (4, 5, 6):
            rig.produce(*events(end - 1, end), partition=0)
            wait_until(lambda end=end: backend.accepted == events(0, end), "each event, once")
        proxy.is_silent = False
        proxy.cut()
        wait_until(lambda: position() == [{"next_offset": 6}], "its position to catch up")
