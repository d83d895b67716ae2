"""A topic's size limit holds after compression, and a record past it costs only itself."""

import asyncio
import json
import random
import secrets
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from ingester.kafka.outgoing import Outgoing
from ingester.kafka.publisher import Publisher
from tests.http.gateway.support import BATCH, Gateway
from tests.support.events import dataset, encode, facet, run_event

KAFKAS_DEFAULT = 1_048_588


def wide(run):
    """Over 2 MB."""
    fields = [
        {"name": f"feature_{n}_{n * 7919 % 10007}", "type": "decimal(18,4)", "description": f"Measure {n}"}
        for n in range(28_000)
    ]
    event = run_event(run=run, outputs=[dataset("features", facets={"schema": facet(fields=fields)})])
    assert len(encode(event)) > 2 * KAFKAS_DEFAULT
    return event


def noisy(run):
    return run_event(run=run, padding=secrets.token_hex(1_200_000))


def padded(size, noise):
    return random.randbytes(noise).ljust(size)


async def refused(rig, values, limit, **settings):
    """The places of those that are too large."""
    records = [Outgoing(rig.topic("events"), b"key", value) for value in values]
    with closing(Publisher(rig.settings(**settings), {rig.topic("events"): limit})) as publisher:
        failures = await publisher.deliver(records)
    assert all(each.too_large for each in failures)
    return sorted(values.index(each.record.value) for each in failures)


def published(rig):
    return [message.value() for message in rig.messages("events")]


@pytest.fixture
def default_topic(rig):
    rig.create_topic("events", {"max.message.bytes": str(KAFKAS_DEFAULT)})


def test_the_gateway_takes_what_fits_compressed(rig, default_topic):
    gateway = Gateway(rig, gateway_timeout=30)
    batch = [run_event(run=1), wide(2), noisy(3), wide(4), run_event(run=5)]
    answer = gateway.post(batch, BATCH)
    assert [each["index"] for each in answer.body["failed_events"]] == [2]
    assert rig.records("events") == batch[:2] + batch[3:]

    with ThreadPoolExecutor(len(batch)) as threads:
        assert [each.status for each in threads.map(gateway.post, batch)] == [200, 200, 413, 200, 200]


@pytest.mark.parametrize("flags", [(), ("--raw",)])
def test_send_takes_what_fits_compressed_and_keeps_the_order(rig, default_topic, flags):
    events = [run_event(run=1), wide(2), run_event(run=3), noisy(4), wide(5)]
    result = rig.command("send", *flags, input="\n".join(map(json.dumps, events)))
    assert "<stdin>:4: too large for" in result.stderr
    assert rig.records("events") == events[:3] + events[4:]


def test_streams_letters_and_replays_go_whole_if_they_fit_compressed(rig, default_topic):
    event, bad = wide(1), encode(wide(2) | {"eventTime": "soon"})
    assert asyncio.run(refused(rig, [encode(event), bad], KAFKAS_DEFAULT)) == []

    assert rig.ingest(topic_max_bytes=KAFKAS_DEFAULT) == {"stored": 1, "dead_letter": 1}
    assert [each["facets"] for each in rig.records("facets.output")] == [event["outputs"][0]["facets"]]
    assert [each.value() for each in rig.messages("dead-letters")] == [bad]
    assert rig.command("dlq", "replay").returncode == 0
    assert published(rig) == [encode(event), bad, bad]


async def test_large_records_that_fit_only_one_by_one_do_not_sink_each_other(rig):
    rig.create_topic("events", {"max.message.bytes": "50000"})
    values = [each for n in range(5) for each in (b"%d" % n, padded(90_000, 40_000), padded(90_000, 45_000))]
    assert (
        await refused(rig, values, 50_000, kafka={"batch.size": "900000", "compression.codec": "zstd"}) == []
    )
    assert published(rig) == values


async def test_nothing_past_the_limit_is_sent_to_a_broker_that_might_hang_up(rig):
    """This topic would take it all, so what it lacks was never sent."""
    rig.create_topic("events", {})
    values = [padded(900_000, noise) for noise in (45_000, 50_000, 900_000)]
    assert await refused(rig, values, 50_000) == [1, 2]
    assert await refused(rig, values, 50_000, kafka={"compression.type": "none"}) == [0, 1, 2]
    assert published(rig) == values[:1]


async def test_what_passes_the_check_passes_the_broker(rig):
    rig.create_topic("events", {"max.message.bytes": "20000"})
    records = [
        Outgoing(rig.topic("events"), padded(500, 500), padded(60_000, noise), [("h", padded(500, 500))] * 3)
        for noise in range(15_000, 20_000, 50)
    ]
    with closing(Publisher(rig.settings(), {rig.topic("events"): 20_000})) as publisher:
        failures = await publisher.deliver(records)
    assert [each.record for each in failures] == [each for each in records if not each.fits_gzipped(20_000)]
    assert 0 < len(failures) < len(records)


@pytest.mark.parametrize(
    ("config", "too_large"),
    [
        ({"max.message.bytes": "20000"}, [1]),
        ({"max.message.bytes": "50000", "compression.type": "uncompressed"}, [3]),
    ],
)
async def test_a_refusal_by_the_broker_costs_no_neighbour(rig, config, too_large):
    """The limit is lower than we were told, or the topic undoes the compression."""
    rig.create_topic("events", config)
    values = [b"first", padded(30_000, 30_000), b"between", padded(90_000, 100), padded(15_000, 15_000)]
    assert await refused(rig, values, 50_000) == too_large
    assert sorted(published(rig)) == sorted(v for place, v in enumerate(values) if place not in too_large)
