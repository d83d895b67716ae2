"""`ingester export`: stored events as JSON Lines, which `ingester send` takes."""

import os
import sys
from datetime import datetime
from typing import Annotated
from uuid import UUID

import typer

from ingester.cli.moments import moment_option
from ingester.cli.options import DATABASE, with_settings
from ingester.cli.querying import query, text
from ingester.cli.terminal import counted, err, escape_controls
from ingester.observability.errors import UserError
from ingester.queries.export import Filter, copy_events
from ingester.settings import Settings


@with_settings(*DATABASE)
def export(
    settings: Settings,
    since: Annotated[datetime | None, moment_option("Only events from then on, by eventTime.")] = None,
    until: Annotated[datetime | None, moment_option("Only events before then.")] = None,
    jobs: Annotated[
        list[str] | None, typer.Option("--job", help="Only the job with this name; may be repeated.")
    ] = None,
    namespace: Annotated[str | None, typer.Option(help="Only jobs in this namespace.", callback=text)] = None,
    runs: Annotated[list[UUID] | None, typer.Option("--run", help="Only this run; may be repeated.")] = None,
) -> None:
    """Write stored events as JSON Lines, oldest first, from one snapshot."""
    for job in jobs or ():
        text(job)
    wanted = Filter(since, until, jobs or None, namespace, runs or None)
    count = query(settings, lambda snapshot: copy_events(snapshot, wanted, _write))
    err.print(f"Exported {counted(count, 'event')}.")


def _write(lines: bytes) -> None:
    try:
        sys.stdout.buffer.write(escape_controls(lines))
        sys.stdout.buffer.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python tries again as it exits
        if isinstance(error, BrokenPipeError):
            raise typer.Exit(1) from None
        raise UserError(f"the export is incomplete: {error.strerror}") from None
