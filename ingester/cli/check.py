"""`ingester check`: validates files as a worker would, with no server."""

from collections import Counter

import typer

from ingester.cli.options import RULES, AsJson, with_settings
from ingester.cli.reading import Files, Reading, counted, describe, sources_or_stdin
from ingester.cli.terminal import print_json, printable
from ingester.files import Fault
from ingester.model.events import Event, Ignored
from ingester.settings import Settings


@with_settings(*RULES)
def check(settings: Settings, files: Files = None, as_json: AsJson = False) -> None:
    """Validate events as a worker would, with no server. Exits 1 if any is bad."""
    faults: list[Fault] = []
    reading = Reading(sources_or_stdin(files), faults.append if as_json else _print_fault)
    kinds: Counter[str] = Counter()
    ignored = 0
    for _, outcome in reading.outcomes("Checking", settings):
        if isinstance(outcome, Event):
            kinds[outcome.kind] += 1
        ignored += isinstance(outcome, Ignored)

    warnings = [(code, count, reading.first_warned[code]) for code, count in reading.warnings.most_common()]
    if as_json:
        print_json(
            {
                "valid": kinds.total(),
                "bad": reading.bad,
                "ignored": ignored,
                "kinds": kinds,
                "warnings": [
                    {"code": code, "events": count, "file": first.file, "line": first.line}
                    for code, count, first in warnings
                ],
                "errors": [
                    {"file": place.file, "line": place.line, "reason": reason, "detail": detail}
                    for place, reason, detail in faults
                ],
            }
        )
    else:
        for code, count, first in warnings:  # not a table, which would fold a long path
            typer.echo(f"warning: {code} in {counted(count, 'event')}, first at {printable(first)}")
        also = f", {ignored:,} ignored" if ignored else ""
        typer.echo(f"{counted(kinds.total(), 'valid event')}, {reading.bad:,} bad{also}.")
    if reading.bad:
        raise typer.Exit(1)


def _print_fault(fault: Fault) -> None:
    print(describe(fault))  # through sys.stdout, which the progress bar makes room for
