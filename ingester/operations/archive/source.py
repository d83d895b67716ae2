"""Reads views of schema `lineage` as Arrow tables, a bounded number of rows at a time."""

from collections.abc import AsyncIterator, Collection, Iterator, Sequence
from contextlib import asynccontextmanager
from datetime import datetime
from typing import Any, Self
from uuid import UUID

import asyncpg
import pyarrow as pa

from ingester.archive.catalog import TIMES
from ingester.observability.errors import UserError
from ingester.store import sql
from ingester.store.connection import Connection
from ingester.store.packs import PACK_SIZE

PORTION = 25_000  # runs that are read in one snapshot
_ROWS = 2000
_PACKS = 32
_TIME = pa.timestamp("us", "UTC")
# Iceberg has no intervals, and engines disagree on UUIDs and JSON. What is not here becomes text.
_TYPES = {
    "timestamp with time zone": ("{}", _TIME),
    "interval": ("extract(epoch FROM {})::float8", pa.float64()),
    "double precision": ("{}", pa.float64()),
    "bigint": ("{}", pa.int64()),
    "integer": ("{}", pa.int32()),
    "boolean": ("{}", pa.bool_()),
    "text[]": ("{}", pa.large_list(pa.large_string())),
}
_TEXT = "{}::text", pa.large_string()
_ADDED = {"first_event_at": "The time of the run's earliest event.", "copied_at": "When this copy was made."}


async def uncopied(
    connection: Connection, what: str, cutoff: datetime, size: int
) -> AsyncIterator[list[str]]:
    """The ids of old `runs` or `other_events` that are not known to be in the archive."""
    time, id = "-infinity", str(UUID(int=0))
    while rows := await connection.fetch(sql(f"archive/next_{what}"), cutoff, time, id, size):
        (id, time), ids = rows[-1], [row[0] for row in rows]
        del rows
        yield ids


class Source:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.schemas: dict[str, pa.Schema] = {}  # each view's columns, then the table's time if it lacks that
        self._columns: dict[str, str] = {}

    async def describe(self) -> Self:
        if not await self._connection.fetchval("SELECT store.is_unlimited()"):
            raise UserError("this role may not read every namespace, so its archive would lack rows")
        for view, time in TIMES.items():
            fields, columns = [], []
            for name, kind, comment in await self._connection.fetch(sql("archive/columns"), view):
                expression, type = _TYPES.get(kind, _TEXT)
                fields.append(pa.field(name, type, metadata={"doc": comment or ""}))
                columns.append("NULL" if name == "payload" else expression.format(f'v."{name}"'))
            if time not in (each.name for each in fields):
                fields.append(pa.field(time, _TIME, metadata={"doc": _ADDED[time]}))
            self.schemas[view], self._columns[view] = pa.schema(fields), ", ".join(columns)
        return self

    @asynccontextmanager
    async def snapshot(self) -> AsyncIterator[None]:
        """All reads go inside one. It takes no lock that a worker would wait for."""
        async with self._connection.transaction(isolation="repeatable_read", readonly=True):
            await self._connection.execute(
                "SET LOCAL jit = off; SET LOCAL work_mem = '64MB'; "
                "SET LOCAL idle_in_transaction_session_timeout = '10min'"
            )
            yield

    async def of_runs(self, view: str, ids: Sequence[str]) -> AsyncIterator[pa.Table]:
        query = sql("archive/runs" if view == "runs" else "archive/uses")
        async for rows in self._rows(query.format(columns=self._columns[view], view=view), ids):
            yield self._table(view, [*zip(*rows, strict=True)])

    async def edges(self, view: str, now: datetime) -> AsyncIterator[pa.Table]:
        query = f"SELECT {self._columns[view]}, $1::timestamptz FROM lineage.{view} v WHERE is_current"
        async for rows in self._rows(query, now):
            yield self._table(view, [*zip(*rows, strict=True)])

    async def events(self, key: str, ids: Sequence[str], but: Collection[str]) -> AsyncIterator[pa.Table]:
        """Those whose `key`, which is id or run_id, is among `ids`, but for some. Payloads are as stored."""
        names = self.schemas["events"].names
        id, payload = names.index("event_id"), names.index("payload")
        async for rows in self._rows(
            sql("archive/events").format(columns=self._columns["events"], key=key), ids
        ):
            for some, pack_ids in _by_packs([row for row in rows if row[id] not in but] if but else rows):
                found = await self._connection.fetch(sql("archive/packs"), pack_ids)
                packs = {row[0]: row[1] for row in found}
                *columns, firsts, starts, lengths = zip(*some, strict=True)
                columns[payload] = tuple(map(_cut, [packs] * len(some), firsts, starts, lengths))
                yield self._table("events", columns)

    async def _rows(self, query: str, *arguments: object) -> AsyncIterator[list[asyncpg.Record]]:
        """A named cursor, since other statements come between its reads."""
        statement = await self._connection.prepare(query, name="")
        cursor = await statement.cursor(*arguments)
        while rows := await cursor.fetch(_ROWS):
            yield rows

    def _table(self, view: str, columns: Sequence[Sequence[Any]]) -> pa.Table:
        schema = self.schemas[view]
        arrays = [pa.array(values, field.type) for values, field in zip(columns, schema, strict=True)]
        return pa.Table.from_arrays(arrays, schema=schema)


def _by_packs(rows: list[asyncpg.Record]) -> Iterator[tuple[list[asyncpg.Record], set[int]]]:
    """A few at a time, with the packs that they lie in. A row ends with its first pack, start and length."""
    first = 0
    packs: set[int] = set()
    for place, row in enumerate(rows):
        if row[-3] not in packs and len(packs) >= _PACKS:
            yield rows[first:place], packs
            first, packs = place, set()
        packs.update(range(row[-3], row[-3] + (row[-2] + row[-1] - 1) // PACK_SIZE + 1))
    if packs:
        yield rows[first:], packs


def _cut(packs: dict[int, bytes], first: int, start: int, length: int) -> bytes:
    """The twin of `store.read_bytes`, which would decompress a pack again for each of its events."""
    end = start + length
    last = first + (end - 1) // PACK_SIZE
    whole = packs[first] if first == last else b"".join(packs[id] for id in range(first, last + 1))
    if len(whole) < end:
        raise UserError(f"pack {first} is shorter than its events; the database is damaged")
    return whole[start:end]
