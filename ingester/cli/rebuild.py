"""`ingester rebuild`: derives every row again from the stored events."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from ingester.cli.options import DATABASE, with_settings
from ingester.cli.terminal import counted, err, progress_bar
from ingester.observability.errors import UserError
from ingester.operations import rebuild as rebuilding
from ingester.operations.rebuild import Pending, Rebuilt, Report
from ingester.settings import Settings, label
from ingester.store.connection import connected

_SECONDS_BETWEEN_LINES = 10


@with_settings(*DATABASE, "mask_keys", "mask_extra_keys", "mask_except_keys")
def rebuild(
    settings: Settings,
    mask: Annotated[
        bool,
        typer.Option(
            "--mask", help="Also mask the secrets in stored events, for good. Such an event gets a new id."
        ),
    ] = False,
) -> None:
    """Derive every row again from the stored events. Workers keep running, and a rerun resumes."""
    if mask and not settings.mask:
        raise UserError(
            f"--mask is of no use while {label('mask')} is off; workers would store secrets again"
        )

    async def work(report: Report) -> Rebuilt | None:
        async with connected(settings, writable=True) as connection:
            await rebuilding.start(connection, masks=mask)
            return await rebuilding.finish(connection, report, settings if mask else None)

    with shown_progress() as report:
        rebuilt = asyncio.run(work(report))
    say_rebuilt(rebuilt)
    typer.echo("All rows are up to date.")


@contextmanager
def shown_progress() -> Iterator[Report]:
    """A bar on a terminal, and else a line now and then."""
    next_line = 0.0

    def report(left: Pending) -> None:
        nonlocal next_line
        total = left.events_done + left.events_left
        text = f"Rebuilding: {left.step or 'waiting'}, {left.events_done:,} of {counted(total, 'event')}"
        bar.update(task, description=text, completed=left.events_done, total=total, visible=True)
        if not err.is_terminal and time.monotonic() >= next_line:
            next_line = time.monotonic() + _SECONDS_BETWEEN_LINES
            typer.echo(text, err=True)

    with progress_bar() as bar:
        task = bar.add_task("", visible=False)
        yield report


def say_rebuilt(rebuilt: Rebuilt | None) -> None:
    if rebuilt:
        typer.echo(f"Derived the rows of {counted(rebuilt.events - rebuilt.skipped, 'event')} again.")
    if rebuilt and rebuilt.skipped:
        raise UserError(
            f"the rows of {counted(rebuilt.skipped, 'event')} could not be derived again, and stay as they "
            "were; the log names their runs"
        )
