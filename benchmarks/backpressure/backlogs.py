"""The backlogs, each hard on memory in its own way."""

import itertools
import random
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import msgspec
from confluent_kafka import KafkaError, Message, Producer

from benchmarks.report import MB, Failed
from benchmarks.rig import Rig
from benchmarks.workload import generate, marker

PARTITIONS = 4
_LARGE = 20 * MB


@dataclass(frozen=True)
class Backlog:
    title: str
    events: Callable[[], Iterator[bytes]]  # distinct, and without end
    size: int
    compression: str = "none"


def load(rig: Rig, topic: str, backlog: Backlog, scale: float) -> tuple[int, int, int]:
    """Returns the count of events, their bytes, and their bytes on the broker's disk."""
    errors: list[KafkaError] = []

    def note(error: KafkaError, _: Message) -> None:
        errors.append(error)

    producer = Producer(
        {
            "bootstrap.servers": rig.broker.address,
            "enable.idempotence": True,
            "compression.type": backlog.compression,
            "linger.ms": 200,
            "message.max.bytes": 40 * MB,
            "queue.buffering.max.kbytes": 128 * 1024,
            "delivery.report.only.error": True,
            "on_delivery": note,
            "log_level": 2,
        }
    )
    count = size = 0
    for event in backlog.events():
        while True:
            try:
                producer.produce(topic, event, partition=count % PARTITIONS)
                break
            except BufferError:
                producer.poll(0.05)
        count, size = count + 1, size + len(event)
        if size >= backlog.size * scale:
            break
    if producer.flush(600) or errors:
        raise Failed(f"Kafka did not take every event: {errors[0] if errors else 'timed out'}")
    return count, size, sum(each.stat().st_size for each in rig.kafka.data.glob(f"{topic}-*/*.log"))


def _ordinary() -> Iterator[bytes]:
    """Making each afresh would take longer than ingesting it, so they repeat under a new producer."""
    some = list(itertools.islice(generate(), 1000))
    for number in itertools.count():
        yield from (each.replace(b'"producer":"', b'"producer":"v%d+' % number, 1) for each in some)


def _event(number: int, **fields: Any) -> bytes:
    return msgspec.json.encode(msgspec.json.decode(marker(uuid.UUID(int=number))) | fields)


def _with_plans(noise_bytes: int) -> Iterator[bytes]:
    """Like a Spark event with its logical plan. Only the noise resists compression."""
    rng = random.Random(1)
    for number in itertools.count():
        plan = {"plan": f"{number} {rng.randbytes(noise_bytes).hex()}".ljust(_LARGE, "x")}
        yield _event(number, run={"runId": uuid.UUID(int=number), "facets": {"spark.logicalPlan": plan}})


def _with_columns() -> Iterator[bytes]:
    for number in itertools.count():
        fields = {
            f"column_{each}": {
                "inputFields": [
                    {"namespace": "warehouse", "name": f"source_{number}_{source}", "field": f"column_{each}"}
                    for source in range(10)
                ]
            }
            for each in range(_LARGE // 740)
        }
        target = {"namespace": "warehouse", "name": "wide", "facets": {"columnLineage": {"fields": fields}}}
        yield _event(number, outputs=[target])


def _with_datasets(count: int, dataset_name: int, job_name: int) -> Iterator[bytes]:
    inputs = [
        {"namespace": "s3://lake", "name": f"{each}/".ljust(dataset_name, "p")} for each in range(count)
    ]
    for number in itertools.count():
        yield _event(number, inputs=inputs, job={"namespace": "spark", "name": "j" * job_name})


def _ordinary_then_plans() -> Iterator[bytes]:
    """By the time it meets the large events, the worker is asking for its largest responses."""
    return itertools.chain(itertools.islice(generate(), 5000), _with_plans(18_000))


OUTAGE = Backlog("Ordinary events, Postgres away", _ordinary, 2000 * MB)
BACKLOGS = {
    "plans": Backlog("20 MB events: one long text", lambda: _with_plans(_LARGE // 2), 1600 * MB),
    "columns": Backlog("20 MB events: 270,000 column edges", _with_columns, 120 * MB),
    "datasets": Backlog("20 MB events: 50,000 inputs", lambda: _with_datasets(50_000, 365, 20), 120 * MB),
    "gzip": Backlog("20 MB events, gzip", lambda: _with_plans(0), 1600 * MB, "gzip"),
    "zstd": Backlog("20 MB events, zstd", lambda: _with_plans(0), 1600 * MB, "zstd"),
    "mixed": Backlog("5,000 ordinary events, then 20 MB ones, zstd", _ordinary_then_plans, 1600 * MB, "zstd"),
    "small-gzip": Backlog("Ordinary events, gzip", generate, 200 * MB, "gzip"),
    "small-zstd": Backlog("Ordinary events, zstd", generate, 200 * MB, "zstd"),
    "names": Backlog(
        "A 50 KB job name in 5,000 stream records an event", lambda: _with_datasets(5000, 8, 50_000), 2 * MB
    ),
}
