"""Applies the numbered files in `schemas/migrations`. Any number of workers may try at once."""

import logging
from pathlib import Path

import asyncpg

from ingester.observability.errors import UserError
from ingester.settings import label
from ingester.settings.resources import SCHEMAS
from ingester.store import sql
from ingester.store.connection import Connection, describe

log = logging.getLogger(__name__)

MIGRATIONS: dict[int, Path] = {
    int(path.name.partition("_")[0]): path for path in sorted((SCHEMAS / "migrations").glob("*.sql"))
}
LATEST = max(MIGRATIONS)
TABLES = sorted((SCHEMAS / "sql" / "tables").glob("*.sql"))
ROUTINES = sorted((SCHEMAS / "sql" / "routines").glob("*.sql"))
_OLDEST_POSTGRES = 14


async def schema_version(connection: Connection) -> int:
    """0 for an empty database."""
    if not await connection.fetchval(sql("has_migrations")):
        return 0
    return int(await connection.fetchval(sql("schema_version")))


async def require_current(connection: Connection) -> None:
    version = await _usable_version(connection)
    if version < LATEST:
        raise UserError(
            f"the database's schema is at version {version}, not {LATEST}; run `ingester migrate`"
        )


async def migrate(connection: Connection) -> list[str]:
    """Applies all that is missing, or nothing, and returns the names. With none, it needs no rights."""
    if await _usable_version(connection) == LATEST:
        return []
    await _check_server(connection)
    applied = []
    try:
        async with connection.transaction(isolation="read_committed"):
            await connection.execute(sql("begin_migration"))
            version = await _usable_version(connection)
            for number, path in MIGRATIONS.items():
                if number > version:
                    if version:
                        await connection.execute(path.read_text(encoding="utf-8"))
                    await connection.execute(sql("record_migration"), number, path.stem)
                    applied.append(path.stem)
            if not version:
                for path in (*TABLES, *ROUTINES):
                    await connection.execute(path.read_text(encoding="utf-8"))
    except (asyncpg.InsufficientPrivilegeError, asyncpg.ReadOnlySQLTransactionError) as error:
        raise UserError(
            f"{label('database_url')}: cannot migrate: {describe(error)}; "
            "run `ingester migrate` on the primary, as a role that may create schemas"
        ) from None
    if applied:
        log.info("Migrated the database to version %d", LATEST)
    return applied


async def _usable_version(connection: Connection) -> int:
    version = await schema_version(connection)
    if version > LATEST:
        raise UserError(
            f"the database's schema is at version {version}, newer than this release's {LATEST}; "
            "upgrade the ingester"
        )
    return version


async def _check_server(connection: Connection) -> None:
    if (major := connection.get_server_version().major) < _OLDEST_POSTGRES:
        raise UserError(
            f"{label('database_url')}: Postgres {_OLDEST_POSTGRES} or later is needed, not {major}"
        )
    if (encoding := await connection.fetchval("SHOW server_encoding")) != "UTF8":
        raise UserError(f"{label('database_url')}: the database's encoding must be UTF8, not {encoding}")
