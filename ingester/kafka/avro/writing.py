"""Writes events and stream records as Avro."""

from collections.abc import Callable, Mapping
from datetime import datetime
from functools import partial
from typing import Any

from msgspec import Raw, Struct
from msgspec.json import decode
from msgspec.structs import asdict

from ingester.kafka.avro.registry import Registry
from ingester.kafka.avro.schemas import CONFLUENT, published


async def writer(name: str, topic: str, registry: Registry | None) -> Callable[[Mapping[str, Any]], bytes]:
    """Confluent's framing if there is a registry, else Avro's own single-object encoding."""
    schema = published(name)
    header = CONFLUENT + (await registry.id_of(topic, schema.text)).to_bytes(4) if registry else schema.header
    return partial(schema.write, header)


def from_stream_record(record: Struct) -> dict[str, Any]:
    fields = asdict(record)
    for name, value in fields.items():
        if isinstance(value, Raw):
            bodies = decode(value, type=dict[str, Raw])
            fields[name] = {facet: bytes(body).decode() for facet, body in bodies.items()}
        elif name == "event_time":
            fields[name] = datetime.fromisoformat(value)
    return fields
