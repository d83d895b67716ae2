"""Gives a Postgres role what an analyst or a worker needs."""

from ingester.observability.errors import UserError
from ingester.settings import Settings
from ingester.store import sql
from ingester.store.connection import connected
from ingester.store.migrations import require_current


async def grant_access(
    settings: Settings, role: str, *, worker: bool = False, namespaces: list[str] | None = None
) -> None:
    """`namespaces` take the place of the role's earlier limit, and None lifts it."""
    if worker and namespaces:
        raise UserError("a worker reads and writes every namespace; leave out --worker or --namespace")
    async with connected(settings) as connection:
        await require_current(connection)
        ((exists, is_owner),) = await connection.fetch(sql("may_grant"), role)
        if not exists:
            raise UserError(f"there is no role '{role}'; make it with CREATE ROLE")
        if not is_owner:  # Postgres would only warn, and the default privileges would be the wrong role's
            raise UserError("only the role that ran `ingester migrate` can grant, and not to itself")
        if namespaces and (wider := await connection.fetchval(sql("wider_rights"), role)):
            how = "its rights on schema store" if wider == role else f"role '{wider}'"
            raise UserError(f"'{role}' could still read everything, through {how}; revoke that first")
        async with connection.transaction():
            await connection.execute("CALL store.grant_access($1, $2)", role, worker)
            await connection.execute("CALL store.limit_role($1, $2)", role, namespaces or None)
