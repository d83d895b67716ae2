"""Removes events for good, and all that only they gave, beside workers and readers.

First the events leave the log, a few at a time. Then what they had a part in is derived again from the events
that stay. All that is left to do is noted in Postgres, so any later delete finishes one that was interrupted.
"""

from collections.abc import Callable, Sequence
from functools import partial
from uuid import UUID

from ingester import projector
from ingester.operations.delete import letters, removing, repairing
from ingester.operations.delete.transactions import traces, transaction
from ingester.settings.parsing import ParsingSettings
from ingester.store import sql
from ingester.store.connection import Connection

Report = Callable[[str], None]

_FORGET = "DELETE FROM store.deleted_events WHERE id = ANY ($1) AND NOT EXISTS (SELECT FROM store.traces)"


async def is_unfinished(connection: Connection) -> bool:
    return bool(await connection.fetchval("SELECT EXISTS (SELECT FROM store.deleted_events)"))


async def delete(
    connection: Connection, ids: Sequence[UUID], settings: ParsingSettings, report: Report = lambda _: None
) -> None:
    """`ids` are those of events. `settings` are the workers', by which a dead letter is told to be one."""
    await removing.remove_events(connection, ids, lambda done: report(f"Removed {done:,} events"))
    while gone := await connection.fetchval("SELECT array_agg(id) FROM store.deleted_events"):
        await _repair(connection, report)
        await _erase_copies(connection, gone, settings, report)
        await transaction(connection, partial(_finish, connection, gone), projects=True)


async def _finish(connection: Connection, ids: list[UUID]) -> None:
    await connection.execute(sql("delete/incidents"))
    await connection.execute(_FORGET, ids)


async def _erase_copies(
    connection: Connection, ids: list[UUID], settings: ParsingSettings, report: Report
) -> None:
    """Everywhere that the bytes of these events lie. It is called again if it is interrupted."""
    report("Blanking their bytes")
    while await transaction(connection, lambda: connection.fetchval("SELECT store.scrub_packs(100)")):
        pass
    await connection.execute("SELECT store.forget_statements()")
    await letters.delete_letters(connection, ids, settings)


async def _repair(connection: Connection, report: Report) -> None:
    """The projector follows each step, since the next removes what the catalog may have referred to."""
    while True:
        await projector.catch_up(connection)
        if runs := await traces(connection, "run"):
            report("Deriving runs again")
            await removing.derive_runs(connection, runs)
        elif any(owners := [await traces(connection, kind) for kind in ("job", "dataset")]):
            report("Deriving jobs and datasets again")
            await repairing.repair(connection, *owners)
        elif names := await traces(connection, "name"):
            await removing.remove_names(connection, names)
        elif contents := await traces(connection, "content"):
            await removing.remove_contents(connection, contents)
        else:
            return
