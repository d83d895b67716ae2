"""Reads what a group has yet to finish, without joining it or moving its offsets."""

import asyncio
import time
from collections.abc import AsyncGenerator, Mapping

from confluent_kafka import OFFSET_STORED, Consumer, TopicPartition

from ingester.kafka.batches import as_message
from ingester.kafka.clients import CONSUMER_GUARANTEES, READ_LITTLE, create
from ingester.model.events import Message
from ingester.settings import Settings

_POLL_EVERY = 0.01
_SILENCE = 30.0


async def peek(
    settings: Settings, group: str, starts: Mapping[tuple[str, int], int | None]
) -> AsyncGenerator[Message, None]:
    """From each offset, or else the group's, to the partition's end. It stops short if Kafka is away."""
    tuning = {**READ_LITTLE, "queued.min.messages": 100, "fetch.queue.backoff.ms": 10}
    fixed = {**CONSUMER_GUARANTEES, "group.id": group, "enable.auto.commit": "false"}
    consumer = create(Consumer, settings, defaults=tuning, fixed=fixed)
    try:
        consumer.assign(
            [TopicPartition(*key, OFFSET_STORED if start is None else start) for key, start in starts.items()]
        )
        unread, heard_at = set(starts), time.monotonic()
        while unread and time.monotonic() - heard_at < _SILENCE:
            if (record := consumer.poll(0)) is None:
                await asyncio.sleep(_POLL_EVERY)
                continue
            topic, partition = record.topic() or "", record.partition() or 0
            if record.error():  # as a rule, the end
                unread.discard((topic, partition))
            else:
                yield as_message(record, topic, partition, record.offset() or 0)
                await asyncio.sleep(0)
            heard_at = time.monotonic()
    finally:
        await asyncio.to_thread(consumer.close)
