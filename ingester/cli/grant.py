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
    namespace: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PATTERN",
            help="Limit it to these job and dataset namespaces; * is any text. May be repeated. "
            "Each grant replaces the limit of the one before.",
        ),
    ] = None,
    more: Annotated[list[str] | None, typer.Argument(hidden=True)] = None,
) -> None:
    """Let a role read schema `lineage`, and nothing else. Run it as the role that migrates."""
    if more and not namespace:
        raise typer.BadParameter("give one role; patterns follow --namespace")
    patterns = [*(namespace or []), *(more or [])]
    asyncio.run(grant_access(settings, role, worker=worker, namespaces=patterns))
    limit = f", in namespaces {printable(', '.join(patterns))}" if patterns else ""
    typer.echo(f"{printable(role)} can now read schema lineage{' and run workers' * worker}{limit}.")
