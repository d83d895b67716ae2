"""What a worker remembers of partitions that were revoked."""

from confluent_kafka import TopicPartition

from ingester.kafka.assignments import Assignments
from ingester.model.positions import Log

FIRST = [TopicPartition("events", 0)]


def hold(assignments, **learnt):
    assignments.add(FIRST)
    vars(assignments.owned["events", 0]).update(learnt)
    assignments.remove(FIRST)
    return assignments


def test_a_partition_that_comes_back_brings_the_log_as_it_was_seen():
    seen = Log("old", 0, 20, 3)
    assignments = hold(hold(Assignments(), seen=seen))

    assignments.add(FIRST)

    assert [each.seen for each in assignments.all()] == [seen]
