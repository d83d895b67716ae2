"""Stored events become the records of the derived streams."""

from functools import partial

import msgspec

from ingester.agents.batch import Batch, in_turns
from ingester.events import streams
from ingester.kafka.publisher import Outgoing
from ingester.store.database import Database
from ingester.store.runs import run_records

_encode = msgspec.json.Encoder().encode


async def split(database: Database, topics: dict[str, str], batch: Batch) -> None:
    """`topics` maps each stream that is wanted to its topic."""
    events = [arrival.event for arrival in batch.arrivals]
    if topic := topics.get("runs"):
        batch.records += [_outgoing(topic, run.run_id, run) for run in await run_records(database, events)]
    async for some in in_turns(events):
        batch.records += [
            _outgoing(topics[stream], key, record)
            for event in some
            for stream, key, record in streams.split(event)
            if stream in topics
        ]


def _outgoing(topic: str, key: str, record: streams.Record) -> Outgoing:
    return Outgoing(topic, key.encode(), _encode(record), None, partial(_truncated, topic, key, record))


def _truncated(topic: str, key: str, record: streams.Record) -> Outgoing:
    return Outgoing(topic, key.encode(), _encode(streams.truncate(record)))
