"""Reads events back from the log, and stores them again as a worker would, in place of their rows."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from typing import Any
from uuid import UUID

import asyncpg

from ingester.facets.stored import StoredParser
from ingester.model.events import Arrival, Message
from ingester.model.merge import Changes
from ingester.settings.parsing import MIB, ParsingSettings
from ingester.store import call
from ingester.store.connection import Connection
from ingester.store.rows import Arguments, as_sent, batch_rows

_PORTION_EVENTS, _PORTION_BYTES = 2000, 8 * MIB
_READ = "SELECT id::text AS event, * FROM store.stored_events($1, $2)"


class StoredEvents:
    def __init__(self, connection: Connection, masking: ParsingSettings | None = None) -> None:
        self._connection = connection
        self._as_stored = StoredParser()
        self._masking = StoredParser(masking) if masking else None

    async def portions(self, ids: Sequence[Any]) -> AsyncIterator[list[asyncpg.Record]]:
        """Leaves out those that are gone."""
        done = 0
        while portion := ids[done : done + _PORTION_EVENTS]:
            rows = await self._connection.fetch(_READ, portion, _PORTION_BYTES)
            done += len(rows)
            if rows := [row for row in rows if row["received_at"]]:
                yield rows

    def arrival(self, stored: asyncpg.Record | tuple[Any, ...]) -> Arrival:
        """Raises `Unreadable`."""
        id, _, received_at, topic, partition, offset, warnings, payload = stored
        id, payload = id.replace("-", ""), payload or b""
        event = (self._masking or self._as_stored).event(payload, warnings or ())
        # The first release hashed some numbers as they were spelled, so a payload may not give its id.
        if event.id != id and (not self._masking or event.id == self._as_stored.event(payload).id):
            event.id, event.sort_key = id, event.sort_key.removesuffix(event.id) + id
        return Arrival(event, Message(topic, partition, offset, None, None), received_at)

    async def store_again(self, runs: Sequence[UUID], others: Sequence[UUID], *, is_rederived: bool) -> int:
        """Takes runs, and events that have none. Call it in a transaction. Returns how many events."""
        connection = self._connection
        ids = await connection.fetchval("SELECT store.hold_events($1, $2)", runs, others)
        await connection.execute("SELECT store.delete_runs($1)", runs)
        async for stored in self.portions(ids):
            rows = await asyncio.to_thread(self._rows, stored) | {"is_rederived": is_rederived}
            await connection.execute("SELECT store.delete_events('{}', $1)", [row["id"] for row in stored])
            await connection.execute(f"SELECT FROM {call('write_batch', rows)}", *as_sent(rows))
        return len(ids)

    def _rows(self, stored: list[asyncpg.Record]) -> Arguments:
        return batch_rows(Changes(map(self.arrival, stored)))
