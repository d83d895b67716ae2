"""Reads stored events back. COPY sends no faster than we take them, so memory holds little but one event."""

from collections.abc import Callable
from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

import asyncpg
import msgspec

from ingester.queries.pool import Snapshot, sql

# JSON holds no bare control character, so nothing is ever quoted.
_UNQUOTED: dict[str, Any] = {"format": "csv", "quote": "\x01", "delimiter": "\x02"}


class Filter(NamedTuple):
    since: datetime | None = None
    until: datetime | None = None
    jobs: list[str] | None = None
    namespace: str | None = None
    runs: list[UUID] | None = None


async def copy_events(snapshot: Snapshot, wanted: Filter, write: Callable[[bytes], object]) -> int:
    """Gives `write` whole lines, oldest first, and returns how many."""
    pending = bytearray()

    async def take(data: bytes) -> None:
        pending.extend(data)
        if b"\n" in data:
            *lines, pending[:] = pending.split(b"\n")
            # Postgres's spaces could take an event past the size limit. Numbers are not parsed.
            write(b"".join(msgspec.json.format(line, indent=-1) + b"\n" for line in lines))

    statement = await snapshot.connection.fetchval(sql("export"), *wanted)
    try:
        status = await snapshot.connection.copy_from_query(statement, output=take, **_UNQUOTED)
    except Exception as error:
        if not isinstance(error, asyncpg.PostgresError):
            # asyncpg now cancels the COPY. If that has ended already, it waits for the answer for ever.
            snapshot.connection.terminate()
        raise
    return int(status.removeprefix("COPY "))
