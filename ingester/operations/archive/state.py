"""What the database knows of its archive, and whose turn it is to change that."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import datetime
from typing import TYPE_CHECKING

import asyncpg

from ingester.archive import require_extra
from ingester.observability.errors import UserError
from ingester.settings import Settings, label
from ingester.store import sql
from ingester.store.connection import Connection, connected
from ingester.store.migrations import require_current

if TYPE_CHECKING:
    from ingester.archive.catalog import Archive

log = logging.getLogger(__name__)

_LOCK = (
    "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = 0; "
    "SET LOCAL lock_timeout = 0; SET LOCAL statement_timeout = 0; LOCK store.archive_lock IN EXCLUSIVE MODE"
)
_IF_GONE = "if that one is gone for good, run `ingester archive forget`"


@asynccontextmanager
async def turn(settings: Settings, connection: Connection) -> AsyncIterator[Connection]:
    """Waits for whoever else changes the archive. The turn lasts as long as the connection that it gives."""
    await require_current(connection)
    async with connected(settings, beside=connection) as holder:
        try:
            await holder.execute(f"{_LOCK} NOWAIT")
        except asyncpg.LockNotAvailableError:
            log.warning("Waiting for another command that changes the archive")
            await holder.execute(f"ROLLBACK; {_LOCK}")
        yield holder


async def known(connection: Connection) -> asyncpg.Record | None:
    return await connection.fetchrow("SELECT * FROM store.archive")


async def note(connection: Connection, archive: "Archive") -> None:
    await connection.execute(sql("archive/note_place"), archive.place, archive.id, archive.versions)


def opened(settings: Settings) -> "Archive":
    require_extra()
    from ingester.archive.catalog import Archive

    return Archive(settings)


async def own_archive(connection: Connection, settings: Settings) -> "Archive":
    """Refuses any but the one that this database has archived to, such as a volume that is not mounted."""
    state = await known(connection)
    if state and state["table_id"] and not settings.archive:
        raise UserError(
            f"{label('archive')} is not set, but this database has an archive in {state['place']}; {_IF_GONE}"
        )
    archive = opened(settings)
    if state and state["table_id"] not in (None, archive.id):
        raise UserError(
            f"namespace {settings.archive_namespace} of {archive.place} does not have the tables that this "
            f"database has archived to, in {state['place']}; {_IF_GONE}"
        )
    if state and state["table_id"]:
        for name, noted, version in zip(archive.tables, state["versions"], archive.versions, strict=False):
            if version < noted:
                raise UserError(
                    f"table {name} in {archive.place} has gone back from commit {noted} to {version}, "
                    "so it may lack what was pruned; bring its later snapshot back, or run `ingester archive "
                    "forget` to give that up, after which its files are removed"
                )
    return archive


async def refusal(connection: Connection, settings: Settings, cutoff: datetime) -> str | None:
    """Why a plain prune may not begin."""
    has_archive = settings.archive or await known(connection)
    if has_archive and (lacking := await connection.fetchval(sql("archive/lacking"), cutoff)):
        return (
            f"the archive may lack {lacking:,} of the events before the cutoff, so nothing is pruned; use "
            "`ingester archive run`, or add --unarchived-too to destroy them"
        )
    return None


async def require_archived(connection: Connection, settings: Settings, cutoff: datetime) -> None:
    """For a plain prune. Its steps then spare whatever arrives after this check."""
    if settings.archive:
        await connection.execute(
            "INSERT INTO store.archive (place) VALUES ($1) ON CONFLICT DO NOTHING", settings.archive
        )
    if why := await refusal(connection, settings, cutoff):
        raise UserError(why)


async def forget(settings: Settings) -> str | None:
    """Returns where the archive was. Nothing in it is changed."""
    async with connected(settings, writable=True) as connection, turn(settings, connection):
        async with connection.transaction():
            await connection.execute("DELETE FROM store.archived")
            place: str | None = await connection.fetchval("DELETE FROM store.archive RETURNING place")
        return place
