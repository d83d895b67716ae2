"""Publishes what is in files to the events topic. Each function returns the count that Kafka confirmed."""

import asyncio
from collections.abc import Callable
from typing import Self

from ingester.files import Fault, Place
from ingester.kafka.admin import Admin
from ingester.kafka.outgoing import Outgoing
from ingester.kafka.publisher import Publisher
from ingester.kafka.startup import open_topics
from ingester.model.events import Rejected
from ingester.observability.errors import UserError
from ingester.operations.scan import FileScan
from ingester.parsing.keys import event_key
from ingester.settings import Settings
from ingester.settings.parsing import MIB

_BATCH_BYTES = 16 * MIB
_BATCH_RECORDS = 20_000


def send_events(settings: Settings, scan: FileScan, *, avro: bool = False) -> int:
    """Only the valid ones, under the keys that the official clients give them."""
    with BatchingProducer(settings, scan.report) as producer:
        scan.sources.before_waiting = producer.flush
        encode = _avro_encoder(settings, producer.topic) if avro else bytes
        for place, outcome in scan.outcomes(settings):
            if not isinstance(outcome, Rejected):
                producer.add(place, event_key(outcome.source), encode(outcome.source))
    return producer.sent


def send_lines(settings: Settings, scan: FileScan) -> int:
    """Each line as it is, unchecked and with no key."""
    with BatchingProducer(settings, scan.report) as producer:
        scan.sources.before_waiting = producer.flush
        for place, line in scan.messages(max(producer.limit, settings.max_event_bytes), raw=True):
            producer.add(place, None, line)
    return producer.sent


def _avro_encoder(settings: Settings, topic: str) -> Callable[[bytes], bytes]:
    from ingester.kafka.avro import events, registry, writing

    write = asyncio.run(writing.writer("event", topic, registry.registry_for(settings, patient=False)))
    return lambda event: write(events.to_record(event))


class BatchingProducer:
    """A context manager that writes to the first source topic, and knows the line of each record."""

    def __init__(self, settings: Settings, report: Callable[[Fault], None]) -> None:
        self.topic = settings.source_topics[0]
        self.sent = 0
        self._report = report
        self._batch: list[tuple[Place, Outgoing]] = []
        self._bytes = 0
        limits = asyncio.run(open_topics(settings, Admin(settings), written=[self.topic]))
        self.limit = limits[self.topic]
        self._publisher = Publisher(settings, limits, {"linger.ms": 5})
        self._runner = asyncio.Runner()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        try:
            if error is None:
                self.flush()
        finally:
            self._publisher.close()
            self._runner.close()

    def add(self, place: Place, key: bytes | None, value: bytes) -> None:
        self._batch.append((place, Outgoing(self.topic, key, value)))
        self._bytes += len(value)
        if self._bytes >= _BATCH_BYTES or len(self._batch) >= _BATCH_RECORDS:
            self.flush()

    def flush(self) -> None:
        """A record that is too large costs only itself. Any other failure would meet the rest too."""
        batch, self._batch, self._bytes = self._batch, [], 0
        failures = self._runner.run(self._publisher.deliver([record for _, record in batch]))
        self.sent += len(batch) - len(failures)
        by_record = {id(failure.record): failure for failure in failures}
        failed = [(place, by_record[id(record)]) for place, record in batch if id(record) in by_record]
        for place, failure in failed:
            if failure.too_large:
                detail = (
                    f"too large for {self.topic} after compression; "
                    f"its max.message.bytes is taken to be {self.limit}"
                )
                self._report(Fault(place, "too_large", detail))
        for place, failure in failed:
            if not failure.too_large:
                raise UserError(
                    f"{place}: Kafka did not confirm delivery to {self.topic}: {failure.error.str()}; "
                    f"stopped with {self.sent:,} confirmed, and it is safe to send everything again"
                )
