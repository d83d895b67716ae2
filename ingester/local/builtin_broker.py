"""librdkafka's built-in broker: the demo's stand-in when Kafka cannot be fetched."""

from typing import Self

from confluent_kafka import Producer


class BuiltinBroker:
    """Lives in this process, keeps only the last few megabytes of a partition, and makes topics on use."""

    brokers: str

    def __enter__(self) -> Self:
        self._owner = Producer({"test.mock.num.brokers": 1, "log_level": 3})
        (broker,) = self._owner.list_topics(timeout=30).brokers.values()
        self.brokers = f"{broker.host}:{broker.port}"
        return self

    def __exit__(self, *_: object) -> None:
        del self._owner  # the broker ends with the client that owns it
