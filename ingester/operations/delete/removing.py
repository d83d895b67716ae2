"""Takes events out of the log and the facts of their runs, and in the end the names that only they gave."""

import asyncio
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from uuid import UUID

from ingester import projector
from ingester.facets.content import mentioned
from ingester.facets.stored import Unreadable
from ingester.model.merge import Changes
from ingester.operations.delete.transactions import transaction
from ingester.operations.stored_events import StoredEvents
from ingester.store import sql
from ingester.store.connection import Connection

EVENTS_A_STEP = 1000
_RUNS_A_STEP = 100
_REMOVE = "SELECT store.remove_events($1, $2, $3)"
_DONE = "DELETE FROM store.traces WHERE kind = $1 AND id = ANY ($2)"


async def remove_events(connection: Connection, ids: Sequence[UUID], report: Callable[[int], None]) -> None:
    stored = StoredEvents(connection)
    for start in range(0, len(ids), EVENTS_A_STEP):
        left = ids[start : start + EVENTS_A_STEP]
        names = await _names_in(stored, left)
        while True:
            began = time.monotonic()
            remove = partial(connection.fetchval, _REMOVE, left, *names)
            left = await transaction(connection, remove, projects=True)
            if await connection.fetchval("SELECT EXISTS (SELECT FROM store.queue WHERE urgency = 'batch')"):
                await asyncio.sleep(min(time.monotonic() - began, 1))  # the workers' turn
            if not left:
                break
            await projector.catch_up(connection)
        report(min(start + EVENTS_A_STEP, len(ids)))


async def _names_in(stored: StoredEvents, ids: Sequence[UUID]) -> tuple[list[str], list[str]]:
    """The datasets that the events name, and those that their facets mention."""
    named: set[str] = set()
    others: set[str] = set()
    async for portion in stored.portions(ids):
        arrivals = []
        for row in portion:
            with suppress(Unreadable):  # that must not keep it from being deleted
                arrivals.append(stored.arrival(row))
        changes = Changes(arrivals)
        named.update(changes.datasets)
        others.update(id for each in changes.history.contents.values() for id, _, _ in mentioned(each.facet))
    return list(named), list(others)


async def derive_runs(connection: Connection, ids: list[UUID]) -> None:
    """Stores again, as a worker would, the events that these runs still have."""
    stored = StoredEvents(connection)

    async def derive(runs: list[UUID]) -> None:
        await connection.execute(_DONE, "run", runs)
        await connection.execute("SELECT store.queue_with_relatives($1)", runs)
        await stored.store_again(runs, [], is_rederived=False)

    for start in range(0, len(ids), _RUNS_A_STEP):
        await transaction(connection, partial(derive, ids[start : start + _RUNS_A_STEP]))


async def remove_names(connection: Connection, ids: list[UUID]) -> None:
    async def remove() -> None:
        await connection.execute("SELECT store.delete_unused_names($1)", ids)
        await connection.execute(_DONE, "name", ids)

    await transaction(connection, remove, projects=True)


async def remove_contents(connection: Connection, ids: list[UUID]) -> None:
    await transaction(connection, partial(connection.execute, sql("delete/contents"), ids), projects=True)
