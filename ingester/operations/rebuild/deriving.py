"""Stores the events of some runs again, as a worker would, in place of their rows."""

import logging
from collections.abc import Sequence
from uuid import UUID

import asyncpg

from ingester import projector
from ingester.facets.stored import Unreadable
from ingester.operations.rebuild.rebuilder import Rebuilder
from ingester.operations.stored_events import StoredEvents
from ingester.settings.parsing import ParsingSettings
from ingester.store.database import is_the_datas_fault

log = logging.getLogger(__name__)

_MOST_QUEUED = 20_000  # events, before the projector gets its turn


class Deriver:
    def __init__(self, rebuilder: Rebuilder, masking: ParsingSettings | None) -> None:
        self._rebuilder = rebuilder
        self._connection = rebuilder.connection
        self._events = StoredEvents(rebuilder.connection, masking)
        self._queued = 0

    async def runs(self, ids: Sequence[UUID]) -> None:
        await self._derive_or_halve(ids, [])

    async def other_events(self, ids: Sequence[UUID]) -> None:
        await self._derive_or_halve([], ids)

    async def _derive_or_halve(self, runs: Sequence[UUID], others: Sequence[UUID]) -> None:
        if self._queued >= _MOST_QUEUED:
            await projector.catch_up(self._connection)
            self._queued = 0
        try:
            self._queued += await self._rebuilder.transaction(lambda: self._derive(runs, others))
            return
        except Unreadable as error:
            reason = str(error)
        except asyncpg.PostgresError as error:
            if not is_the_datas_fault(error):
                raise
            reason = f"SQLSTATE {error.sqlstate}"
        if middle := len(runs or others) // 2:
            await self._derive_or_halve(runs[:middle], others[:middle])
            await self._derive_or_halve(runs[middle:], others[middle:])
        else:
            what = "run" if runs else "event"
            log.warning("Cannot derive %s %s again (%s); its rows stay", what, *runs, *others, reason)
            await self._rebuilder.execute(
                ("SELECT store.skip_events(store.hold_events($1, $2))", runs, others)
            )

    async def _derive(self, runs: Sequence[UUID], others: Sequence[UUID]) -> int:
        done = await self._events.store_again(runs, others, is_rederived=True)
        await self._connection.execute("UPDATE store.rebuild SET events_done = events_done + $1", done)
        return done
