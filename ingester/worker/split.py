"""Stored events become the records of the derived streams."""

from collections.abc import Iterator, Mapping
from functools import partial

from ingester.kafka.outgoing import Outgoing
from ingester.kafka.publisher import Publisher
from ingester.model import streams
from ingester.model.events import Arrival
from ingester.model.letters import Letter
from ingester.parsing.parser import rejected
from ingester.settings.parsing import MIB
from ingester.store.database import Database
from ingester.store.runs import run_records
from ingester.store.writer import Writer
from ingester.worker.batch import Batch, in_turns
from ingester.worker.formats import Encode, Formats

_MOST_WAITING = 32 * MIB
_BYTES_BESIDE = 1000  # what Python and librdkafka spend on a record
_MOST_REPEATED = 256 * MIB  # of a job's name, over the records of one event


async def split(
    database: Database, publisher: Publisher, topics: dict[str, str], formats: Formats, batch: Batch
) -> None:
    """`topics` maps each stream that is wanted to its topic.

    Records can outweigh their events many times over, so too many to hold are published from here.
    """
    encoders = await formats.encoders(topics)
    waiting = 0

    def add(record: Outgoing) -> bool:
        """True if it is time to publish."""
        nonlocal waiting
        batch.records.append(record)
        waiting += len(record.value or b"") + len(record.key or b"") + _BYTES_BESIDE
        if is_full := waiting >= _MOST_WAITING:
            waiting = 0
        return is_full

    async def publish_early() -> None:
        await publisher.publish(batch.records)
        batch.records = []

    if topic := topics.get("runs"):
        async for runs in run_records(database, (arrival.event for arrival in batch.arrivals)):
            for run in runs:
                if add(_outgoing(topic, encoders["runs"], run.run_id, run)):
                    await publish_early()
    letters: list[Letter] = []
    async for arrivals in in_turns(batch.arrivals):
        for arrival in arrivals:
            for record in _facet_records(arrival, topics, encoders, letters):
                if add(record):
                    await publish_early()
    await Writer(database).write_letters(letters)
    batch.letters += letters
    batch.outcomes["dead_letter"] -= len(letters)  # these events are counted already, as stored


def _facet_records(
    arrival: Arrival, topics: dict[str, str], encoders: Mapping[str, Encode], letters: list[Letter]
) -> Iterator[Outgoing]:
    event = arrival.event
    # Each dataset's record repeats the job's name, so a few megabytes could otherwise become terabytes.
    name_length = len(event.job.namespace) + len(event.job.name) if event.job else 0
    too_wordy = name_length * (len(event.inputs) + len(event.outputs)) > _MOST_REPEATED
    try:
        for stream, key, record in streams.split(event):
            if stream in topics:
                make = _truncated if too_wordy and stream != "facets.run" else _outgoing
                yield make(topics[stream], encoders[stream], key, record)
    except Exception as error:
        letters.append(Letter.of(rejected(error, event.source, event.element), arrival.message))


def _outgoing(topic: str, encode: Encode, key: str, record: streams.Record) -> Outgoing:
    return Outgoing(
        topic, key.encode(), encode(record), None, partial(_truncated, topic, encode, key, record)
    )


def _truncated(topic: str, encode: Encode, key: str, record: streams.Record) -> Outgoing:
    return Outgoing(topic, key.encode(), encode(streams.truncate(record)))
