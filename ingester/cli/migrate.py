"""`ingester migrate`: brings the database's schema and rows up to date."""

import asyncio
from typing import Annotated

import typer

from ingester.cli.options import DATABASE, with_settings
from ingester.cli.rebuild import say_rebuilt, shown_progress
from ingester.operations import rebuild as rebuilding
from ingester.settings import Settings
from ingester.store import migrations
from ingester.store.connection import connected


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
            for name in await migrations.migrate(connection, insist=True):
                typer.echo(f"Applied {name}")
            version = await migrations.schema_version(connection)
            if rebuild and version == migrations.LATEST:  # a later release's rows are not ours to derive
                with shown_progress() as report:
                    rebuilt = await rebuilding.finish(connection, report)
                say_rebuilt(rebuilt)
            typer.echo(f"The schema is at version {version}.")

    asyncio.run(apply())
