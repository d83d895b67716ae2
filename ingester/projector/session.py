"""One pass's transaction: named statements, and replacing rows by difference."""

import re
import time
from collections.abc import AsyncIterator, Iterable, Sized
from contextlib import asynccontextmanager
from functools import cache
from operator import itemgetter
from pathlib import Path
from typing import Any, Generic, TypeVar

import asyncpg

from ingester.rules.basics import GRACE, HOUR, Time
from ingester.store.connection import Connection

R = TypeVar("R", bound=tuple[Any, ...])

_RAW = {"uuid": "bytea", "timestamptz": "int8"}  # each with a type that is the same on the wire
_row_arrays: list[str] = []  # a null for each `Table`


@cache
def sql(name: str) -> str:
    """`runs.uses` is what follows `-- name: uses` in `sql/runs.sql`."""
    subject, statement = name.split(".")
    text = (Path(__file__).parent / "sql" / f"{subject}.sql").read_text(encoding="utf-8")
    parts = re.split(r"(?m)^-- name: (\w+)\n", text)
    return parts[parts.index(statement) + 1]


async def use_raw_values(connection: Connection) -> None:
    """Ids as bytes and times as integers: quick, and the years 1 and 9999 do not become infinities."""
    for name, codec in _RAW.items():
        await connection.set_builtin_type_codec(name, schema="pg_catalog", codec_name=codec, format="binary")


async def prepare_for_passes(connection: Connection) -> None:
    await use_raw_values(connection)
    # The driver takes 10 ms to learn one type of row, and little more for all.
    # Behind a pooler, the settings that it changes for that must stay in one transaction.
    async with connection.transaction():
        await connection.fetch(f"SELECT {', '.join(_row_arrays)}")


@asynccontextmanager
async def raw_values(connection: Connection) -> AsyncIterator[None]:
    await use_raw_values(connection)
    try:
        yield
    finally:
        if not connection.is_closed():
            for name in _RAW:
                await connection.reset_type_codec(name, schema="pg_catalog")


class Table(Generic[R]):
    """A table of schema `store`. The row's fields are its columns in order, the primary key first."""

    def __init__(self, name: str, row: type[R], key: int = 1) -> None:
        self.name, self.row, self.key = name, row, key
        self.columns: tuple[str, ...] = row._fields  # type: ignore[attr-defined]
        self.key_of = itemgetter(*range(key))
        _row_arrays.append(f"NULL::store.{name}[]")
        columns = self.columns
        keys, others = ", ".join(columns[:key]), columns[key:]
        given = f"unnest($1::store.{name}[])"
        changes = ", ".join(f"{column} = excluded.{column}" for column in others)
        action = f"UPDATE SET {changes}" if others else "NOTHING"
        self.upsert = f"INSERT INTO store.{name} SELECT * FROM {given} ON CONFLICT ({keys}) DO {action}"
        same = " AND ".join(f"old.{column} = gone.{column}" for column in columns[:key])
        self.delete = f"DELETE FROM store.{name} old USING {given} gone WHERE {same}"


class Session:
    """A statement whose first argument is empty is not sent."""

    def __init__(self, connection: Connection, now: Time) -> None:
        self.connection = connection
        self.now = now
        self.horizon = now + GRACE  # later events count for nothing yet
        self._heard_at = time.monotonic()

    def next_look(self, latest: Time) -> Time:
        """When a subject's latest event is due, or in an hour, since earlier ones may be due by then."""
        return min(latest - GRACE, self.now + HOUR)

    async def keep_alive(self) -> None:
        """Call it during long work, or Postgres takes the projector for frozen."""
        if time.monotonic() > self._heard_at + 1:
            await self.connection.execute("SELECT")
            self._heard_at = time.monotonic()

    async def fetch(self, name: str, keys: Sized, *arguments: Any) -> list[asyncpg.Record]:
        return await self.connection.fetch(sql(name), keys, *arguments) if keys else []

    async def execute(self, name: str, keys: Sized, *arguments: Any) -> None:
        await self.fetch(name, keys, *arguments)

    async def rows(self, shape: type[R], name: str, keys: Sized, *arguments: Any) -> list[R]:
        return [tuple.__new__(shape, row) for row in await self.fetch(name, keys, *arguments)]

    async def stored(self, table: Table[R], column: str, ids: Iterable[bytes]) -> list[R]:
        """The rows that have one of these ids in a column."""
        if not (ids := list(ids)):
            return []
        rows = await self.connection.fetch(f"SELECT * FROM store.{table.name} WHERE {column} = ANY ($1)", ids)
        return [tuple.__new__(table.row, row) for row in rows]

    async def sync(self, table: Table[R], old: Iterable[R], new: Iterable[R]) -> list[R]:
        """Puts the new rows in place of the old, writing only what differs. Returns both sides of that."""
        was, now = ({table.key_of(row): row for row in side} for side in (old, new))
        gone = [row for key, row in was.items() if key not in now]
        keys = sorted([key for key, row in now.items() if was.get(key) != row])
        changed = [now[key] for key in keys]
        for statement, rows in ((table.delete, gone), (table.upsert, changed)):
            if rows:
                await self.connection.execute(statement, rows)
        return [*gone, *changed, *filter(None, map(was.get, keys))]


def columns(rows: Iterable[tuple[Any, ...]], width: int) -> list[list[Any]]:
    """For `unnest`."""
    return [list(column) for column in zip(*rows, strict=True)] or [[] for _ in range(width)]
