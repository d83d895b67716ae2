"""What `ingester demo` shows once the events are in."""

import shlex
import shutil
import sys
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import urlsplit

from rich.text import Text

from ingester.cli.changes import print_changes
from ingester.cli.incidents import print_incidents
from ingester.cli.terminal import counted, out, printable, table
from ingester.cli.tree import print_tree
from ingester.local.page import Page
from ingester.local.servers import LocalServers
from ingester.queries import incidents
from ingester.queries.changes import column_changes, edge_changes
from ingester.queries.graph import Node, Scope, walk
from ingester.queries.pool import Snapshot
from ingester.settings import Settings
from ingester.store import letters, sql
from ingester.store.connection import Connection, connected

_RUNS_SHOWN = 10
_DEPTH_SHOWN = 3
_CHANGES_SHOWN = 5
_INCIDENTS_SHOWN = 5
_STATE_STYLES = {"COMPLETE": "green", "FAIL": "bold red", "ABORT": "red"}


async def show_results(settings: Settings, outcomes: Counter[str]) -> None:
    ignored = f", {outcomes['ignored']:,} ignored" if outcomes["ignored"] else ""
    _heading(
        f"{outcomes['stored']:,} stored, {counted(outcomes['duplicate'], 'duplicate')}, "
        f"{counted(outcomes['dead_letter'], 'dead letter')}{ignored}"
    )
    async with connected(settings) as connection:
        ((runs, jobs, datasets),) = await connection.fetch(sql("overview_counts"))
        _say(
            f"Postgres holds {counted(runs, 'run')}, {counted(jobs, 'job')}, {counted(datasets, 'dataset')}."
        )
        if runs:
            await _show_runs(connection, runs)
        await _show_lineage(connection)
        await _show_changes(Snapshot(connection))
        if outcomes["dead_letter"]:
            await _show_letter(connection)
        await _show_incidents(Snapshot(connection))


def show_next_steps(servers: LocalServers, *, kept: bool) -> None:
    command = _command()
    _heading("Try next")
    if not kept:
        _step("See your own events here", f"{command} demo FILE...")
        _step("Validate them, with no server", f"{command} check FILE...")
        _step("Keep the servers up, and explore in a browser or with SQL", f"{command} demo --keep")
        return
    _step("See incidents and lineage in your browser", Page(servers.postgres).url)
    _step("Query schema lineage; start with: SELECT * FROM lineage.runs;", _psql(servers))
    if not servers.fallback_reason:
        _step("Point this shell at the servers", f'eval "$({command} local env)"')
        _step("Draw a dataset's or a column's lineage", f"{command} lineage NAME")
        _step("See what is broken, what that affects, and whose it is", f"{command} incidents")
        _step("Keep a worker running, so that the list stays current", f"{command} run")
        _step("See which columns and edges came or went", f"{command} changes")
        _step("Add events", f"{command} send FILE... && {command} run --until-idle")
        _step("See what could not be stored", f"{command} dlq list")
    _step("Stop the servers; the data stays", f"{command} local down")


async def _show_runs(connection: Connection, total: int) -> None:
    rows = [
        (
            run["job_name"],
            Text(run["state"], _STATE_STYLES.get(run["state"], "yellow")),
            run["started_at"].isoformat(" ", "minutes")[:16],
            _duration(run["duration"]),
            "" if run["rows_written"] is None else f"{run['rows_written']:,}",
        )
        for run in await connection.fetch(sql("overview_runs"), _RUNS_SHOWN)
    ]
    _heading("Runs" if len(rows) == total else f"Runs ({len(rows)} of {total:,})")
    runs = table(["Job", "State", "Started (UTC)", "Took", "Rows out"], rows)
    runs.show_edge = False
    for column in runs.columns[1:]:
        column.no_wrap = True
    out.print(runs)


async def _show_lineage(connection: Connection) -> None:
    for namespace, name in await connection.fetch(sql("overview_dataset")):
        for upward in (True, False):
            side = await walk(Snapshot(connection), Node(namespace, name), Scope(_DEPTH_SHOWN), upward=upward)
            if side.steps:
                out.print()
                print_tree(side)


async def _show_changes(snapshot: Snapshot) -> None:
    ever = datetime.min.replace(year=2, tzinfo=UTC)
    edges = [each for each in await edge_changes(snapshot, ever, _CHANGES_SHOWN) if not each.is_first]
    print_changes(await column_changes(snapshot, ever, _CHANGES_SHOWN, _CHANGES_SHOWN), edges)


async def _show_incidents(snapshot: Snapshot) -> None:
    if found := await incidents.ranked(snapshot):
        cut = f", of which these {_INCIDENTS_SHOWN} reach furthest" if len(found) > _INCIDENTS_SHOWN else ""
        _heading(f"{counted(len(found), 'open incident')}{cut}")
        print_incidents(await incidents.described(snapshot, found[:_INCIDENTS_SHOWN], _INCIDENTS_SHOWN))


async def _show_letter(connection: Connection) -> None:
    for letter in await letters.find(connection, letters.Filter(), newest=1):
        _heading("A dead letter")
        _say(f"  {letter.reason}: {letter.detail}")
        _say(f"  from {letter.kafka_topic}, partition {letter.kafka_partition}, offset {letter.kafka_offset}")


def _duration(took: timedelta | None) -> str:
    if took is None:
        return ""
    seconds = took.total_seconds()
    return f"{seconds:.1f} s" if seconds < 60 else str(timedelta(seconds=round(seconds)))


def _psql(servers: LocalServers) -> str:
    """The password is a variable, because any user of the machine can see a program's arguments."""
    url = urlsplit(servers.database_url)
    program = "psql" if shutil.which("psql") else shlex.quote(str(servers.postgres.bin / "psql"))
    return f"PGPASSWORD={url.password} {program} {servers.database_url.replace(f':{url.password}@', '@')}"


def _command() -> str:
    """How to run this program again; after `make demo` it is not on PATH."""
    if shutil.which("ingester"):
        return "ingester"
    program = sys.argv[0]
    return shlex.join([program] if Path(program).name == "ingester" else [sys.executable, "-m", "ingester"])


def _heading(text: str) -> None:
    out.print(f"\n{printable(text)}", style="bold", soft_wrap=True)


def _step(why: str, command: str) -> None:
    out.print(f"  # {why}", style="dim", soft_wrap=True)
    _say(f"  {command}")


def _say(line: str) -> None:
    out.print(printable(line), soft_wrap=True)  # never broken, so that a command can be copied
