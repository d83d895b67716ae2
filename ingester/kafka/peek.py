"""Reads what a group has yet to finish, without joining it or moving its offsets."""

import asyncio
import time
from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing

from confluent_kafka import OFFSET_STORED, Consumer, TopicPartition

from ingester.kafka.batches import as_message
from ingester.kafka.clients import CONSUMER_GUARANTEES, READ_LITTLE, create
from ingester.kafka.patience import PATIENT_MS, QUICK_MS
from ingester.model.events import Message
from ingester.settings import Settings

_POLL_EVERY = 0.01
_SILENCES = {QUICK_MS: 2.0, PATIENT_MS: 30.0}  # for each wait of a fetch, when to give it up


async def peek(
    settings: Settings, group: str, starts: Mapping[tuple[str, int], int | None]
) -> AsyncGenerator[Message, None]:
    """From each offset, or else the group's, to the partition's end. It stops short if Kafka is away."""
    unread = dict(starts)
    for wait_ms in _SILENCES:
        if unread:
            async with aclosing(_read(settings, group, unread, wait_ms)) as messages:
                async for message in messages:
                    yield message


async def _read(
    settings: Settings, group: str, unread: dict[tuple[str, int], int | None], wait_ms: int
) -> AsyncGenerator[Message, None]:
    """Leaves in `unread` what it did not come to."""
    tuning = {
        **READ_LITTLE,
        "queued.min.messages": 100,
        "fetch.queue.backoff.ms": 10,
        "fetch.wait.max.ms": wait_ms,
    }
    fixed = {**CONSUMER_GUARANTEES, "group.id": group, "enable.auto.commit": "false"}
    consumer = create(Consumer, settings, defaults=tuning, fixed=fixed)
    try:
        consumer.assign(
            [TopicPartition(*key, OFFSET_STORED if start is None else start) for key, start in unread.items()]
        )
        heard_at = time.monotonic()
        while unread and time.monotonic() - heard_at < _SILENCES[wait_ms]:
            if (record := consumer.poll(0)) is None:
                await asyncio.sleep(_POLL_EVERY)
                continue
            topic, partition = record.topic() or "", record.partition() or 0
            if record.error():  # as a rule, the end
                unread.pop((topic, partition), None)
            else:
                message = as_message(record, topic, partition, record.offset() or 0)
                if (topic, partition) in unread:
                    unread[topic, partition] = message.offset + 1
                yield message
                await asyncio.sleep(0)
            heard_at = time.monotonic()
    finally:
        await asyncio.to_thread(consumer.close)
