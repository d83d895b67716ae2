"""A replica that lacks the end of a log becomes its leader."""

from contextlib import closing, suppress

import pytest
from confluent_kafka import ElectionType, KafkaException, TopicPartition
from confluent_kafka.admin import NewTopic

from ingester.kafka.admin import Admin
from tests.support.brokers import Cluster
from tests.support.rig import Rig
from tests.support.waiting import wait_until
from tests.worker.test_going_back import QUICK, events, found_gaps, frozen


@pytest.mark.chaos
@pytest.mark.timeout(900)
def test_what_takes_the_lost_offsets_is_read(database_url, prefix, tmp_path):
    with closing(Cluster(tmp_path)) as cluster:
        first, second, third = cluster.start().nodes.values()
        with closing(Rig(third.brokers, database_url, prefix, tmp_path, partitions=1)) as rig:
            topic = rig.topic("events")

            def state():
                with suppress(KafkaException):
                    found = (
                        Admin(rig.settings()).client.list_topics(topic, timeout=5).topics[topic].partitions
                    )
                    return found and (found[0].leader, sorted(found[0].isrs))

            def elected():
                with suppress(KafkaException):
                    rig.admin.client.elect_leaders(ElectionType.UNCLEAN, [TopicPartition(topic, 0)]).result()
                return state() == (2, [2])

            new = NewTopic(topic, 1, replica_assignment=[[1, 2]], config={"min.insync.replicas": "1"})
            rig.admin.client.create_topics([new])[topic].result()
            wait_until(lambda: state() == (1, [1, 2]), "the topic")
            rig.produce(*events(0, 10))
            worker = rig.start(brokers=cluster.brokers, **QUICK)
            wait_until(lambda: rig.count("events") == 10, "the first events", 240)
            second.stop()
            wait_until(lambda: state() == (1, [1]), "the replica to drop out")
            rig.produce(*events(10, 30))
            wait_until(lambda: rig.count("events") == 30, "the events that only the leader has", 240)

            with frozen(worker):
                first.kill()
                second.start()
                wait_until(elected, "the election", 240, interval=0.5)
                rig.produce(*events(30, 60))
            wait_until(lambda: rig.count("events") == 60, "the events at the same offsets", 240)

            assert found_gaps(rig) == [("truncated", 0, 30, None)]
            assert "was truncated; reading it from offset 10" in worker.log
