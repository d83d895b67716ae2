"""Sends the workload, and remembers what the broker confirmed."""

import itertools
from collections import defaultdict

from confluent_kafka import Producer

from tests.chaos.workload import messages, old_messages


class Feeder:
    def __init__(self, brokers, topic, seed, folder):
        self.sent = 0
        self.good = 0
        self.distinct = set()
        self.bad = {}  # (topic, partition, offset) → bytes
        self._brokers, self._topic = brokers, topic
        self._messages, self._old = messages(seed), old_messages(seed)
        self._folder = folder  # gets the distinct events of each site, less the old ones
        folder.mkdir()
        self.reconnect()

    def reconnect(self):
        self._producer = self._connect()

    def feed(self, count):
        self._send(self._producer, self._topic, self._take(count))

    def feed_old(self, count):
        self._send(self._producer, self._topic, list(itertools.islice(self._old, count)))

    def feed_twice(self, topic, count):
        """Each good message twice under a key of its own, so that compaction removes every other offset."""
        good = [each for each in self._take(count) if each.identity]
        keyed = [each._replace(key=b"%d" % (self.sent + number)) for number, each in enumerate(good)]
        self._send(self._producer, topic, [each for each in keyed for _ in range(2)])

    def transactions(self):
        producer = self._connect({"transactional.id": "chaos"})
        producer.init_transactions(120)
        return producer

    def feed_within(self, producer, count):
        """In the open transaction, which must then be committed."""
        self._send(producer, self._topic, self._take(count))

    def _take(self, count):
        return list(itertools.islice(self._messages, count))

    def _connect(self, properties=None):
        ours = {"bootstrap.servers": self._brokers, "enable.idempotence": True, "log_level": 0}
        ours["topic.metadata.refresh.interval.ms"] = 5000
        return Producer(ours | {"reconnect.backoff.max.ms": 500, "batch.size": 16384} | (properties or {}))

    def _send(self, producer, topic, some):
        reports = []
        for sent in some:
            producer.produce(
                topic,
                sent.value,
                sent.key,
                on_delivery=lambda *report, sent=sent: reports.append((sent, *report)),
            )
        assert producer.flush(240) == 0
        new = defaultdict(list)
        for sent, error, message in reports:
            assert error is None, error
            self.sent += 1
            if not sent.identity:
                self.bad[topic, message.partition(), message.offset()] = sent.value
            elif sent.site is not None:
                self.good += 1
                if hash(sent.identity) not in self.distinct:
                    self.distinct.add(hash(sent.identity))
                    new[sent.site].append(sent.identity + b"\n")
        for site, lines in new.items():
            with (self._folder / f"{site}.jsonl").open("ab") as file:
                file.writelines(lines)
