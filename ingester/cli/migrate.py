"""`ingester migrate`: brings the database's schema and rows up to date."""

import asyncio
from datetime import timedelta
from typing import Annotated

import typer
from rich.filesize import decimal

from ingester.cli.options import DATABASE, with_settings
from ingester.cli.rebuild import finish
from ingester.cli.terminal import counted
from ingester.settings import Settings
from ingester.store import migrations, sql
from ingester.store.connection import Connection, connected

_RUNS_A_SECOND = 15_000, 1800  # migrated and projected, as measured in docs/how-to/upgrade.md


@with_settings(*DATABASE)
def migrate(
    settings: Settings,
    rebuild: Annotated[
        bool,
        typer.Option(help="Also derive rows by this release's rules, rather than leave it to the workers."),
    ] = True,
) -> None:
    """Create or upgrade the tables and views. Workers do this too, unless run with --no-migrate."""

    async def apply() -> None:
        async with connected(settings, writable=True) as connection:
            if 0 < await migrations.schema_version(connection) < migrations.LATEST:
                await _say_needs(connection)
            for name in await migrations.migrate(connection, insist=True):
                typer.echo(f"Applied {name}")
            version = await migrations.schema_version(connection)
            if rebuild:
                await finish(connection)
            typer.echo(f"The schema is at version {version}.")

    asyncio.run(apply())


async def _say_needs(connection: Connection) -> None:
    ((runs, size),) = await connection.fetch(sql("migrate/size"))
    locked, filling = (timedelta(seconds=1 + runs // rate) for rate in _RUNS_A_SECOND)
    typer.echo(
        f"Upgrading about {counted(runs, 'run')}. On two cores, workers and readers would wait {locked}, and "
        f"the catalog would fill in {filling} more; a rebuild adds to that. "
        f"Allow {decimal(size)} of free disk.",
        err=True,
    )
