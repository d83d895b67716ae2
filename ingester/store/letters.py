"""Finds and reads stored dead letters."""

from collections.abc import AsyncIterator, Sequence
from datetime import datetime
from typing import NamedTuple

from ingester.model.events import Headers
from ingester.settings.parsing import MIB
from ingester.store import sql
from ingester.store.connection import Connection

_CHUNK_BYTES = 8 * MIB
_CHUNK_LETTERS = 1000


class Filter(NamedTuple):
    reasons: list[str] | None = None
    topic: str | None = None
    target: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    replayed: bool | None = None
    id_prefixes: list[str] | None = None


class Summary(NamedTuple):
    id: str
    reason: str
    detail: str
    kafka_topic: str
    kafka_partition: int
    kafka_offset: int
    element: int | None
    target: str | None
    received_at: datetime
    replayed_at: datetime | None
    bytes: int


class Contents(NamedTuple):
    summary: Summary
    key: bytes | None
    value: bytes
    headers: Headers


class ReasonCount(NamedTuple):
    reason: str
    letters: int
    replayed: int
    latest: datetime


async def count_by_reason(connection: Connection, wanted: Filter) -> list[ReasonCount]:
    statement = (
        f"SELECT reason, count(*), count(replayed_at), max(received_at) FROM ({sql('letters')}) AS found "
        "GROUP BY 1 ORDER BY 2 DESC, 1"
    )
    return [ReasonCount(*row) for row in await connection.fetch(statement, *wanted)]


async def find(connection: Connection, wanted: Filter, *, newest: int | None = None) -> list[Summary]:
    """In the order of their arrival."""
    order = "received_at DESC, kafka_topic DESC, kafka_partition DESC, kafka_offset DESC, element DESC"
    rows = await connection.fetch(f"{sql('letters')} ORDER BY {order} LIMIT $8", *wanted, newest)
    return [Summary(*row) for row in reversed(rows)]


async def read(connection: Connection, letters: Sequence[Summary]) -> AsyncIterator[list[Contents]]:
    """A few megabytes at a time, in the order given, less any that were pruned meanwhile."""
    chunk: list[Summary] = []
    size = 0
    for place, letter in enumerate(letters, 1):
        chunk.append(letter)
        size += letter.bytes
        if size >= _CHUNK_BYTES or len(chunk) == _CHUNK_LETTERS or place == len(letters):
            rows = await connection.fetch(sql("letter_contents"), [each.id for each in chunk])
            found = {id: (key, value, list(zip(*headers, strict=True))) for id, key, value, *headers in rows}
            yield [Contents(each, *found[each.id]) for each in chunk if each.id in found]
            chunk, size = [], 0


async def mark_replayed(connection: Connection, ids: list[str]) -> None:
    await connection.execute(sql("mark_replayed"), ids)
