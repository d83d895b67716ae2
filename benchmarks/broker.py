"""What the benchmark asks of Kafka: topics, their sizes, and the state of a consumer group."""

from confluent_kafka import ConsumerGroupState, KafkaException, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic, OffsetSpec

_SECONDS = 60


class Broker:
    def __init__(self, address: str) -> None:
        self.address = address
        self.admin = AdminClient({"bootstrap.servers": address})

    def close(self) -> None:
        del self.admin  # or it would complain when the broker stops

    def create_topic(self, name: str, partitions: int) -> None:
        self.admin.create_topics([NewTopic(name, partitions, 1)])[name].result(_SECONDS)

    def delete_topics(self, prefix: str) -> None:
        if names := [
            name for name in self.admin.list_topics(timeout=_SECONDS).topics if name.startswith(prefix)
        ]:
            for deleted in self.admin.delete_topics(names).values():
                deleted.result(_SECONDS)

    def records(self, topic: str) -> int:
        partitions = self.admin.list_topics(topic, timeout=_SECONDS).topics[topic].partitions
        if not partitions:
            return 0
        latest = OffsetSpec.latest()
        ends = self.admin.list_offsets({TopicPartition(topic, each): latest for each in partitions})
        return sum(end.result(_SECONDS).offset for end in ends.values())

    def members_at_work(self, group: str) -> int:
        """How many of the group's members have been given partitions."""
        try:  # a request that comes before the broker has a coordinator may get no answer
            found = self.admin.describe_consumer_groups([group], request_timeout=5)[group].result(_SECONDS)
        except KafkaException:  # no member has joined yet
            return 0
        if found.state != ConsumerGroupState.STABLE:
            return 0
        return sum(bool(member.assignment.topic_partitions) for member in found.members)
