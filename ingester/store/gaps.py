"""Offsets that Kafka lost unread, kept until a person has acknowledged them."""

from datetime import datetime
from typing import NamedTuple

from ingester.store import sql
from ingester.store.connection import Connection


class StoredGap(NamedTuple):
    gap_id: int
    found_at: datetime
    consumer_group: str
    kafka_topic: str
    kafka_partition: int
    reason: str
    first_offset: int
    offsets: int | None
    acknowledged_at: datetime | None
    note: str | None


async def find(connection: Connection, *, acknowledged_too: bool = False) -> list[StoredGap]:
    return [StoredGap(**row) for row in await connection.fetch(sql("gaps"), acknowledged_too)]


async def acknowledge(connection: Connection, ids: list[int] | None, note: str | None) -> list[int]:
    """None is all that are open. Returns those that were found."""
    return sorted(row["id"] for row in await connection.fetch(sql("acknowledge_gaps"), ids, note))
