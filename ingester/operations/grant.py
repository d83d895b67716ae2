"""Gives a Postgres role what an analyst or a worker needs."""

import asyncio
import logging

import asyncpg

from ingester.observability.errors import UserError
from ingester.settings import Settings
from ingester.store import sql
from ingester.store.connection import Connection, connected
from ingester.store.migrations import require_current

log = logging.getLogger(__name__)

_REST = 2  # seconds between tries, in which readers go on


async def grant_access(
    settings: Settings,
    role: str,
    *,
    worker: bool = False,
    namespaces: list[str] | None = None,
    lift: bool = False,
) -> None:
    """`namespaces` take the place of the role's earlier limit. To leave it with none takes `lift`."""
    if worker and namespaces:
        raise UserError("a worker reads and writes every namespace; leave out --worker or --namespace")
    if lift and namespaces:
        raise UserError("give --namespace or --all-namespaces, not both")
    async with connected(settings) as connection:
        await require_current(connection)
        ((exists, is_owner),) = await connection.fetch(sql("grant/may_grant"), role)
        if not exists:
            raise UserError(f"there is no role '{role}'; make it with CREATE ROLE")
        if not is_owner:  # Postgres would only warn, and the default privileges would be the wrong role's
            raise UserError("only the role that ran `ingester migrate` can grant, and not to itself")
        while True:
            try:
                async with connection.transaction(isolation="read_committed"):
                    await connection.execute(sql("grant/begin"))
                    if namespaces:
                        await _require_limit_holds(connection, role)
                    else:
                        await _require_no_limit(connection, role, lift)
                    await connection.execute("CALL store.grant_access($1, $2)", role, worker)
                    await connection.execute("CALL store.limit_role($1, $2)", role, namespaces or None)
                return
            except (asyncpg.LockNotAvailableError, asyncpg.DeadlockDetectedError):
                holders = await connection.fetchval(sql("migrate/lock_holders"))
                log.warning("Waiting to grant: Postgres processes %s use the views", holders or "unknown")
                await asyncio.sleep(_REST)


async def _require_limit_holds(connection: Connection, role: str) -> None:
    if wider := await connection.fetchval(sql("grant/wider_rights"), role):
        how = "its rights on schema store" if wider == role else f"role '{wider}'"
        raise UserError(f"'{role}' could still read everything, through {how}; revoke that first")


async def _require_no_limit(connection: Connection, role: str, lift: bool) -> None:
    if group := await connection.fetchval(sql("grant/inherited_limit"), role):
        raise UserError(
            f"'{role}' has the limit of role '{group}'; to let it read everything, revoke that "
            "membership or make it NOINHERIT"
        )
    if not lift and await connection.fetchval(sql("grant/is_restricted"), role):
        raise UserError(
            f"'{role}' may not read everything today; give --namespace, or --all-namespaces to lift its limit"
        )
