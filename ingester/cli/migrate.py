"""`ingester migrate`: brings the database's schema up to date."""

import asyncio

import typer

from ingester.cli.options import DATABASE, with_settings
from ingester.settings import Settings
from ingester.store import migrations
from ingester.store.connection import connected


@with_settings(*DATABASE)
def migrate(settings: Settings) -> None:
    """Create or upgrade the tables and views. Workers do this too, unless run with --no-migrate."""

    async def apply() -> list[str]:
        async with connected(settings) as connection:
            return await migrations.migrate(connection)

    for name in asyncio.run(apply()):
        typer.echo(f"Applied {name}")
    typer.echo(f"The schema is at version {migrations.LATEST}.")
