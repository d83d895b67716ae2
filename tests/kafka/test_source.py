"""Every message is handed over once and in order, in batches and fetches of a bounded size."""

import asyncio
from contextlib import asynccontextmanager

import pytest
from confluent_kafka import Producer, TopicPartition

from ingester.kafka import fetcher
from ingester.kafka.source import Source
from tests.support.waiting import eventually

MIB = 2**20


def send(rig, values, compression="none"):
    rig.admin.ensure_topics([rig.topic("events")])
    properties = {"message.max.bytes": 32 * MIB, "compression.type": compression, "batch.size": 4096}
    producer = Producer({"bootstrap.servers": rig.brokers, "enable.idempotence": True, **properties})
    for value in values:
        producer.produce(rig.topic("events"), value, partition=0)
    assert producer.flush(120) == 0


@asynccontextmanager
async def reading(rig, **settings):
    source = Source(rig.settings(**settings), rig.admin, rig.prefix)
    try:
        yield source, source.batches()
    finally:
        await source.close(60)


async def read(source, batches, count):
    """The offsets and the size of each batch, until this many messages are read and acknowledged."""
    found = []
    while sum(len(offsets) for offsets, _ in found) < count:
        batch = await asyncio.wait_for(anext(batches), 120)
        found.append(([message.offset for message in batch.messages], batch.size))
        source.acknowledge(batch)
    return found


def offsets_of(found):
    return [offset for offsets, _ in found for offset in offsets]


async def test_fetches_widen_for_ordinary_events_alone_and_nothing_is_skipped_or_repeated(rig):
    small, large = [b"s" * 500] * 1000, [b"L" * 8 * MIB] * 16
    async with reading(rig) as (source, batches):
        seen, widths = [], []
        for values in (large[:2], small, large, small):
            send(rig, values, "zstd")
            seen += offsets_of(await read(source, batches, len(values)))
            widths.append(source._fetcher.width)

    assert seen == list(range(2018))
    assert widths == [fetcher.NARROW, fetcher.WIDE, fetcher.NARROW, fetcher.WIDE]
    assert rig.lag() == 0


async def test_a_batch_closes_at_its_limit_however_much_one_fetch_brings(rig):
    send(rig, [b"s"] * 20 + [b"L" * MIB] * 30, "zstd")
    async with reading(rig, batch_bytes=2 * MIB) as (source, batches):
        found = await read(source, batches, 50)

    assert offsets_of(found) == list(range(50))
    assert max(size for _, size in found) < 3 * MIB


async def test_a_size_limit_meant_for_the_producer_does_not_trouble_the_consumer(rig):
    send(rig, [b"one"])
    async with reading(rig, kafka={"message.max.bytes": str(30 * MIB)}) as (source, batches):
        assert offsets_of(await read(source, batches, 1)) == [0]


@pytest.mark.parametrize("acknowledged", [True, False])
async def test_only_what_is_acknowledged_is_committed(rig, acknowledged):
    send(rig, [b"one"])
    async with reading(rig) as (source, batches):
        while not (batch := await asyncio.wait_for(anext(batches), 120)).messages:
            source.acknowledge(batch)
        if acknowledged:
            source.acknowledge(batch)

    assert rig.lag() == (0 if acknowledged else 1)


async def test_offsets_that_kafka_deleted_unread_are_reported(rig, caplog):
    send(rig, [b"read"] * 2)
    async with reading(rig) as (source, batches):
        await read(source, batches, 2)
    send(rig, [b"deleted"] * 3 + [b"kept"])
    (deletion,) = rig.admin.client.delete_records([TopicPartition(rig.topic("events"), 0, 5)]).values()
    deletion.result()

    async with reading(rig) as (source, batches):
        assert offsets_of(await read(source, batches, 1)) == [5]
        await eventually(lambda: rig.lag() == 0, "the commit")
    assert f"Kafka deleted 3 offsets of {rig.topic('events')}[0], from 2 on" in caplog.text
