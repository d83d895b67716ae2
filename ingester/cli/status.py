"""`ingester status`: how the workers are doing, as Kafka and Postgres see it."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, datetime, timedelta
from typing import Annotated

import typer
from rich.console import Group as Stack
from rich.console import RenderableType
from rich.filesize import decimal
from rich.text import Text

from ingester.cli.options import DATABASE, KAFKA, AsJson, with_settings
from ingester.cli.terminal import out, print_json, printable, table
from ingester.operations.status import reports
from ingester.operations.status.diagnosis import Group, Report
from ingester.settings import Settings

_PARTITIONS_SHOWN = 12


@with_settings(*KAFKA, "group", "streams", *DATABASE)
def status(
    settings: Settings,
    watch: Annotated[bool, typer.Option("--watch", help="Keep looking, until Ctrl-C.")] = False,
    interval: Annotated[
        float, typer.Option(min=0.1, max=3600, help="Seconds over which rates are taken.")
    ] = 3,
    as_json: AsJson = False,
) -> None:
    """Show workers, lag, rates and the database, and name what is wrong. Exits 1 if there is a problem."""
    if watch:
        with suppress(KeyboardInterrupt):
            for report in reports(settings, interval):
                if as_json:
                    typer.echo(json.dumps(_for_json(report)))
                else:
                    out.clear()  # only on a terminal
                    out.print(_render(report))
        return
    report = next(reports(settings, interval))
    if as_json:
        print_json(_for_json(report))
    else:
        out.print(_render(report))
    raise typer.Exit(1 if report.problems else 0)


def _for_json(report: Report) -> dict[str, object]:
    database = None
    if facts := report.database:
        recent = [
            {"reason": each.reason, "letters": each.letters, "latest": each.latest.isoformat()}
            for each in facts.recent_dead_letters
        ]
        gaps = [each._asdict() | {"found_at": each.found_at.isoformat()} for each in facts.gaps]
        database = facts._asdict() | {"recent_dead_letters": recent, "gaps": gaps}
        database["rebuild"] = facts.rebuild and facts.rebuild._asdict()
        database["catalog"] = facts.catalog and facts.catalog._asdict()
        del database["positions"]
    return {
        "time": datetime.now(UTC).isoformat(timespec="seconds"),
        "ok": not report.problems,
        "problems": report.problems,
        "warnings": report.warnings,
        "groups": [asdict(each) for each in report.groups],
        "database": database,
    }


def _render(report: Report) -> RenderableType:
    parts = [part for group in report.groups for part in _render_group(group)]
    if facts := report.database:
        parts.append(_line("Database", f"schema version {facts.schema_version}, {decimal(facts.bytes)}"))
        if catalog := facts.catalog:
            trailing = f"{catalog.lag_seconds:,.1f} s behind the events" if catalog.backlog else "up to date"
            parts.append(_line("Catalog", trailing))
        if recent := facts.recent_dead_letters:
            rows = [(each.reason, f"{each.letters:,}", f"{each.latest:%H:%M:%S}Z") for each in recent]
            parts.append(table(["dead letters in the last hour", "count", "latest"], rows))
    parts += [_line("warning:", each, "bold yellow") for each in report.warnings]
    parts += [_line("problem:", each, "bold red") for each in report.problems]
    if not (report.problems or report.warnings):
        parts.append(Text("Nothing is wrong.", "bold green"))
    return Stack(*parts)


def _render_group(group: Group) -> Iterator[RenderableType]:
    seconds = group.catch_up_seconds
    if seconds is None:
        outlook = "not catching up"
    else:
        outlook = f"catches up in {timedelta(seconds=max(1, round(seconds)))}" if group.lag else "caught up"
    yield _line("Group", group.name)
    yield Text(f"  lag   {group.lag:,}, {outlook}")
    yield Text(
        f"  rate  {group.consumed_per_second:,.0f}/s read, {group.produced_per_second:,.0f}/s arriving"
    )
    if group.skew:
        yield Text(f"  skew  the fullest partition holds {group.skew:.1f} times the mean")
    if group.workers:
        rows = [(each.id[-8:], each.host, _owned(group, each.id), f"{each.lag:,}") for each in group.workers]
        yield table(["worker", "host", "partitions", "lag"], rows)
    if lagging := sorted((each for each in group.partitions if each.lag), key=lambda each: -each.lag):
        yield table(
            ["most lag", "worker", "lag", "messages"],
            [
                (f"{e.topic}[{e.partition}]", (e.worker or "none")[-8:], f"{e.lag:,}", f"{e.end - e.start:,}")
                for e in lagging[:_PARTITIONS_SHOWN]
            ],
        )


def _owned(group: Group, worker: str) -> str:
    one_topic = len({each.topic for each in group.partitions}) == 1
    return ", ".join(
        str(each.partition) if one_topic else f"{each.topic}[{each.partition}]"
        for each in group.partitions
        if each.worker == worker
    )


def _line(heading: str, text: str, style: str = "bold") -> Text:
    return Text.assemble((heading, style), " ", printable(text))
