"""`ingester grant`: gives a Postgres role what an analyst or a worker needs."""

import asyncio
from typing import Annotated

import typer

from ingester.cli.options import DATABASE, with_settings
from ingester.cli.several import several_after
from ingester.cli.terminal import printable
from ingester.operations.grant import grant_access
from ingester.settings import Settings

Command = several_after("--namespace")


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
            help="Limit it to these job and dataset namespaces; * is any text. "
            "Each grant replaces the limit of the one before.",
        ),
    ] = None,
    all_namespaces: Annotated[
        bool, typer.Option("--all-namespaces", help="Lift its limit. A new role has none anyway.")
    ] = False,
) -> None:
    """Let a role read schema `lineage`, and nothing else. Run it as the role that migrates."""
    asyncio.run(grant_access(settings, role, worker=worker, namespaces=namespace, lift=all_namespaces))
    limit = f", in namespaces {printable(', '.join(namespace))}" if namespace else ""
    typer.echo(f"{printable(role)} can now read schema lineage{' and run workers' * worker}{limit}.")
