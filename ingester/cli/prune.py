"""`ingester prune`: removes old history."""

import asyncio
import re
from collections import Counter
from datetime import UTC, datetime
from typing import Annotated

import typer

from ingester.cli.moments import moment
from ingester.cli.options import DATABASE, AsJson, with_settings
from ingester.cli.terminal import err, out, print_json, table
from ingester.observability.errors import UserError
from ingester.operations import prune as pruning
from ingester.operations.archive.state import refusal, require_archived
from ingester.settings import Settings
from ingester.store.connection import Connection, connected
from ingester.store.migrations import require_current

_SHOWN = {
    "runs": "runs, with their events",
    "other_events": "job and dataset events",
    "dead_letters": "dead letters",
    "job_edges": "job edges",
    "jobs": "jobs",
    "datasets": "datasets",
}


def _cutoff(text: str) -> datetime:
    if re.fullmatch(r"\d+m", text):
        raise typer.BadParameter("m would mean minutes, not months; give hours, days or weeks, such as 90d")
    return moment(text)


OlderThan = Annotated[
    datetime,
    typer.Option(parser=_cutoff, metavar="TIME|AGE", help="The cutoff: an age such as 90d, or a time."),
]


@with_settings(*DATABASE, "archive")
def prune(
    settings: Settings,
    older_than: OlderThan,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only count what is older.")] = False,
    as_json: AsJson = False,
    unarchived_too: Annotated[
        bool, typer.Option("--unarchived-too", help="Also destroy what the archive lacks, if there is one.")
    ] = False,
) -> None:
    """Remove old runs, dead letters and edges, and what only they used. Workers keep running meanwhile."""
    require_past(older_than)

    async def work() -> dict[str, int]:
        async with connected(settings) as connection:
            await require_current(connection)
            if dry_run:
                if not unarchived_too and (why := await refusal(connection, settings, older_than)):
                    err.print(f"warning: {why}", soft_wrap=True)
                return await pruning.estimate(connection, older_than)
            if not unarchived_too:
                await require_archived(connection, settings, older_than)
            return await remove(connection, older_than, unarchived_too=unarchived_too)

    counts = asyncio.run(work())
    if as_json:
        print_json({"cutoff": older_than, "dry_run": dry_run, **counts})
        return
    show(counts, older_than, "would remove" if dry_run else "removed")
    if dry_run:
        out.print("Edges, jobs and datasets that are still in use would stay.")


def require_past(cutoff: datetime) -> None:
    if cutoff > datetime.now(UTC):
        raise UserError("--older-than is in the future, which would remove everything")


async def remove(connection: Connection, cutoff: datetime, *, unarchived_too: bool = False) -> dict[str, int]:
    removed: Counter[str] = Counter()
    with err.status("Pruning") as status:
        async for what, count in pruning.prune(connection, cutoff, unarchived_too=unarchived_too):
            removed[what] += count
            status.update(f"Removed {removed[what]:,} {what.replace('_', ' ')}")
    return {what: removed[what] for what in _SHOWN}


def show(counts: dict[str, int], cutoff: datetime, heading: str) -> None:
    rows = [(_SHOWN[what], f"{count:,}") for what, count in counts.items()]
    out.print(table([f"before {cutoff:%Y-%m-%d %H:%M}Z", heading], rows))
