"""`ingester archive`: old history in Iceberg tables. pyiceberg is optional, so it is imported late."""

import asyncio
from collections import Counter
from datetime import UTC, datetime
from typing import Annotated, Any

import typer
from rich.filesize import decimal

from ingester.archive import require_extra
from ingester.cli import prune
from ingester.cli.moments import moment_option
from ingester.cli.options import ARCHIVE, DATABASE, KAFKA, NEW_TOPICS, AsJson, with_settings
from ingester.cli.terminal import counted, err, out, print_json, printable, table
from ingester.files import Fault
from ingester.observability.errors import UserError
from ingester.operations.archive import state
from ingester.settings import Settings
from ingester.store.connection import connected

app = typer.Typer(
    no_args_is_help=True, help="Keep old history in Iceberg tables, which other engines can read."
)


@app.command()
@with_settings(*DATABASE, *ARCHIVE)
def run(settings: Settings, older_than: prune.OlderThan, as_json: AsJson = False) -> None:
    """Copy old history to the archive, check it, and then prune. Workers keep running meanwhile."""
    prune.require_past(older_than)
    require_extra()
    from ingester.operations.archive.copying import copy

    async def work() -> tuple[dict[str, int], dict[str, int]]:
        async with connected(settings, writable=True) as connection, state.turn(settings, connection) as turn:
            with err.status("Archiving") as status:

                def report(written: Counter[str]) -> None:
                    status.update(f"Archived {counted(written['events'], 'event')}")

                written = await copy(connection, turn, settings, older_than, report)
            return written, await prune.remove(connection, older_than)

    written, removed = asyncio.run(work())
    if as_json:
        print_json({"cutoff": older_than, "written": written, "removed": removed})
        return
    out.print(table(["table", "rows written"], [(name, f"{count:,}") for name, count in written.items()]))
    prune.show(removed, older_than, "removed from Postgres")


@app.command()
@with_settings(*KAFKA, *NEW_TOPICS, *ARCHIVE)
def restore(
    settings: Settings,
    since: Annotated[datetime, moment_option("Events of this time or later.")],
    until: Annotated[datetime | None, moment_option("And before this time.")] = None,
) -> None:
    """Send archived events to Kafka again, with the same ids. Exits 1 if any is left out."""
    if until and until <= since:
        raise UserError("--until must be after --since")
    require_extra()
    from ingester.operations.archive import restore as restoring

    faults = 0

    def report_fault(fault: Fault) -> None:
        nonlocal faults
        faults += 1
        typer.echo(printable(f"{fault.place}: {fault.detail}"), err=True)

    with err.status("Restoring") as status:
        sent = restoring.restore(
            settings,
            since,
            until or datetime.max.replace(tzinfo=UTC),
            lambda sent: status.update(f"Sent {counted(sent, 'event')}"),
            report_fault,
        )
    left_out = f"; {faults:,} too large, not sent" if faults else ""
    typer.echo(f"Sent {counted(sent, 'event')} to {settings.source_topics[0]}{left_out}.")
    if faults:
        raise typer.Exit(1)


@app.command()
@with_settings(*DATABASE, *ARCHIVE)
def status(settings: Settings, as_json: AsJson = False) -> None:
    """Show what is in the archive, and what in Postgres."""
    require_extra()
    from ingester.operations.archive import status as surveying

    found = asyncio.run(surveying.status(settings))
    if as_json:
        print_json(found)
        return
    place = printable(f"{found['place']}, namespace {found['namespace']}")
    out.print(f"Archive: {place}" if found["tables"] else f"No archive yet in {place}.", soft_wrap=True)
    if rows := [
        (t["table"], f"{t['rows']:,}", f"{t['files']:,}", decimal(t["bytes"]), t["first_day"], t["last_day"])
        for t in found["tables"]
    ]:
        out.print(table(["table", "rows", "files", "size", "first day", "last day"], rows))
    if found["postgres"]:
        _show_postgres(**found["postgres"])


@app.command()
@with_settings(*DATABASE)
def forget(settings: Settings) -> None:
    """Make the database forget its archive, to begin another or do without. No file is removed."""
    place = asyncio.run(state.forget(settings))
    typer.echo(
        f"Forgot the archive in {printable(place)}; `delete` and `rebuild --mask` no longer reach it."
        if place
        else "This database has no archive."
    )


def _show_postgres(**it: Any) -> None:
    span = f", from {_when(it['first_event_at'])} to {_when(it['last_event_at'])}" if it["events"] else ""
    out.print(f"Postgres: {counted(it['events'], 'event')}{span}.")
    if it["events_in_both"]:
        out.print(f"The archive has {it['events_in_both']:,} of those too; current answers may rest on them.")
    if it["cutoff"]:
        out.print(f"Last archived at {_when(it['last_run_at'])}, up to {_when(it['cutoff'])}.")
    if it["events_to_archive"]:
        out.print(f"Older than that, and left for the next run: {counted(it['events_to_archive'], 'event')}.")
    if it["is_deleting"]:
        out.print("A delete has not finished in the archive. `ingester archive run` finishes it.")


def _when(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M}Z"
