"""`ingester grant`: gives a Postgres role what an analyst or a worker needs."""

import asyncio
from typing import Annotated

import typer

from ingester.cli.options import DATABASE, with_settings
from ingester.cli.terminal import printable
from ingester.observability.errors import UserError
from ingester.settings import Settings
from ingester.store import sql
from ingester.store.connection import connected
from ingester.store.migrations import require_current


@with_settings(*DATABASE)
def grant(
    settings: Settings,
    role: Annotated[str, typer.Argument(help="A role that exists.")],
    worker: Annotated[
        bool, typer.Option("--worker", help="Also let it write rows, though not migrate.")
    ] = False,
) -> None:
    """Let a role read schema `lineage`, and nothing else. Run it as the role that migrates."""

    async def work() -> None:
        async with connected(settings) as connection:
            await require_current(connection)
            ((exists, is_owner),) = await connection.fetch(sql("may_grant"), role)
            if not exists:
                raise UserError(f"there is no role '{role}'; make it with CREATE ROLE")
            if not is_owner:  # Postgres would only warn, and the default privileges would be the wrong role's
                raise UserError("only the role that ran `ingester migrate` can grant, and not to itself")
            await connection.execute("CALL store.grant_access($1, $2)", role, worker)

    asyncio.run(work())
    typer.echo(f"{printable(role)} can now read schema lineage{' and run workers' * worker}.")
