"""`ingester rebuild`: derives every row again from the stored events."""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from ingester import projector
from ingester.cli.options import ARCHIVE, DATABASE, with_settings
from ingester.cli.terminal import counted, err, progress_bar
from ingester.observability.errors import UserError
from ingester.operations import rebuild as rebuilding
from ingester.operations.archive.reach import reaching_archive
from ingester.operations.rebuild import Pending, Rebuilt
from ingester.settings import Settings, label
from ingester.store.connection import Connection, connected

_SECONDS_BETWEEN_LINES = 10


@with_settings(*DATABASE, *ARCHIVE, "mask_keys", "mask_extra_keys", "mask_except_keys")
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

    async def work() -> None:
        async with connected(settings, writable=True) as connection:
            if mask:  # until the rebuild has ended, nothing more is archived
                async with reaching_archive(connection, settings) as archive:
                    await rebuilding.start(connection, settings)
                    with err.status("Masking the archive"):
                        if masked := await archive.mask(settings):
                            typer.echo(f"Masked {counted(masked, 'event')} in the archive.")
            else:
                await rebuilding.start(connection)
            await finish(connection, settings if mask else None)

    asyncio.run(work())
    typer.echo("All rows are up to date.")


async def finish(connection: Connection, masking: Settings | None = None) -> None:
    """Brings the facts and then the catalog up to date, and shows how far it is."""
    most = 0

    def deriving(left: Pending) -> None:
        total = left.events_done + left.events_left
        step = left.step or "waiting"
        show(
            f"Rebuilding: {step}, {left.events_done:,} of {counted(total, 'event')}", left.events_done, total
        )

    def projecting(left: projector.Backlog) -> None:
        nonlocal most
        most = max(most, left.subjects)
        show(
            f"Filling the catalog: {left.subjects:,} runs, jobs and datasets to go",
            most - left.subjects,
            most,
        )

    with shown_progress() as show:
        rebuilt = await rebuilding.finish(connection, deriving, masking, projecting)
    _say_rebuilt(rebuilt)


@contextmanager
def shown_progress() -> Iterator[Callable[[str, int, int | None], None]]:
    """A bar on a terminal, and else a line now and then."""
    next_line = 0.0

    def show(text: str, done: int, total: int | None) -> None:
        nonlocal next_line
        bar.update(task, description=text, completed=done, total=total, visible=True)
        if not err.is_terminal and time.monotonic() >= next_line:
            next_line = time.monotonic() + _SECONDS_BETWEEN_LINES
            typer.echo(text, err=True)

    with progress_bar() as bar:
        task = bar.add_task("", visible=False)
        yield show


def _say_rebuilt(rebuilt: Rebuilt | None) -> None:
    if rebuilt:
        typer.echo(f"Derived the rows of {counted(rebuilt.events - rebuilt.skipped, 'event')} again.")
    if rebuilt and rebuilt.skipped:
        raise UserError(
            f"the rows of {counted(rebuilt.skipped, 'event')} could not be derived again, and stay as they "
            "were; the log names their runs"
        )
