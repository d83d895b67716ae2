"""Stored events become the records of the derived streams."""

from functools import partial

from ingester.agents.batch import Batch, in_turns
from ingester.agents.formats import Encode, Formats
from ingester.events import streams
from ingester.events.letters import Letter
from ingester.events.reader import rejected
from ingester.kafka.publisher import Outgoing
from ingester.store.database import Database
from ingester.store.runs import run_records
from ingester.store.writer import Writer


async def split(database: Database, topics: dict[str, str], formats: Formats, batch: Batch) -> None:
    """`topics` maps each stream that is wanted to its topic."""
    encoders = await formats.encoders(topics)
    if topic := topics.get("runs"):
        runs = await run_records(database, (arrival.event for arrival in batch.arrivals))
        batch.records += [_outgoing(topic, encoders["runs"], run.run_id, run) for run in runs]
    letters = []
    async for arrivals in in_turns(batch.arrivals):
        for arrival in arrivals:
            event = arrival.event
            try:
                batch.records += [
                    _outgoing(topics[stream], encoders[stream], key, record)
                    for stream, key, record in streams.split(event)
                    if stream in topics
                ]
            except Exception as error:
                letters.append(Letter.of(rejected(error, event.source, event.element), arrival.message))
    await Writer(database).write_letters(letters)
    batch.letters += letters
    batch.outcomes["dead_letter"] -= len(letters)  # these events are counted already, as stored


def _outgoing(topic: str, encode: Encode, key: str, record: streams.Record) -> Outgoing:
    return Outgoing(
        topic, key.encode(), encode(record), None, partial(_truncated, topic, encode, key, record)
    )


def _truncated(topic: str, encode: Encode, key: str, record: streams.Record) -> Outgoing:
    return Outgoing(topic, key.encode(), encode(streams.truncate(record)))
