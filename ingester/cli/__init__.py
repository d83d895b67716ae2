"""The `ingester` command."""

import logging
import sys
from importlib.metadata import version
from typing import Annotated

import asyncpg
import typer
from confluent_kafka import KafkaException

from ingester.cli import (
    annotations,
    archive,
    changes,
    check,
    delete,
    demo,
    dlq,
    export,
    failures,
    gaps,
    gateway,
    grant,
    impact,
    incidents,
    lineage,
    local,
    migrate,
    names,
    prune,
    rebuild,
    rewind,
    run,
    search,
    send,
    serve,
    show,
    status,
    token,
)
from ingester.cli.help import Root
from ingester.cli.terminal import printable
from ingester.observability.errors import UserError
from ingester.observability.logs import configure_logging
from ingester.store.connection import describe

app = typer.Typer(
    cls=Root,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # its tables squeeze long flags' help into a few columns
)
app.command()(demo.demo)
app.command()(run.run)
app.command()(send.send)
app.command()(check.check)
app.command()(lineage.lineage)
app.command()(impact.impact)
app.command()(search.search)
app.command()(show.show)
app.command()(failures.failures)
app.command()(changes.changes)
app.command()(export.export)
app.command()(migrate.migrate)
app.command()(rebuild.rebuild)
app.command()(status.status)
app.command()(rewind.rewind)
app.command()(prune.prune)
app.command()(delete.delete)
app.command(cls=grant.Command)(grant.grant)
app.command()(serve.serve)
app.command()(gateway.gateway)
app.command(cls=token.Command)(token.token)
app.add_typer(incidents.app, name="incidents")
app.add_typer(names.app, name="names")
app.add_typer(archive.app, name="archive")
app.add_typer(annotations.app, name="annotations")
app.add_typer(dlq.app, name="dlq")
app.add_typer(gaps.app, name="gaps")
app.add_typer(local.app, name="local")


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(version("lineage-ingester"))
        raise typer.Exit


@app.callback()
def root(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Turns OpenLineage events in Kafka into Postgres rows, losing none, in any order."""


def main() -> None:
    configure_logging("warning")  # until the settings are read, so that no traceback is ever shown raw
    try:
        app(prog_name="ingester")
    except UserError as error:
        _fail(str(error))
    except KafkaException as error:
        _fail(f"Kafka: {error.args[0].str()}")
    except (asyncpg.PostgresError, asyncpg.InterfaceError) as error:
        _fail(f"Postgres: {describe(error)}")
    except Exception:
        logging.getLogger(__name__).exception("This is a bug in the ingester")
        sys.exit(70)


def _fail(problem: str) -> None:
    typer.echo(f"error: {printable(problem)}", err=True)
    sys.exit(1)
