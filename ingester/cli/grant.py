"""`ingester grant`: gives a Postgres role what an analyst or a worker needs."""

import asyncio
from typing import Annotated

import typer

from ingester.cli.options import DATABASE, with_settings
from ingester.cli.terminal import printable
from ingester.operations.grant import grant_access
from ingester.settings import Settings


@with_settings(*DATABASE)
def grant(
    settings: Settings,
    role: Annotated[str, typer.Argument(help="A role that exists.")],
    worker: Annotated[
        bool, typer.Option("--worker", help="Also let it write rows, though not migrate.")
    ] = False,
) -> None:
    """Let a role read schema `lineage`, and nothing else. Run it as the role that migrates."""
    asyncio.run(grant_access(settings, role, worker=worker))
    typer.echo(f"{printable(role)} can now read schema lineage{' and run workers' * worker}.")
