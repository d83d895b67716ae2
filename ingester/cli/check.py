"""`ingester check`: validates files as a worker would, with no server."""

import typer

from ingester.cli.inputs import Files, describe, scanning, sources_or_stdin
from ingester.cli.options import RULES, AsJson, with_settings
from ingester.cli.terminal import counted, print_json, printable
from ingester.files import Fault
from ingester.operations.check import CheckReport, check_files
from ingester.settings import Settings


@with_settings(*RULES)
def check(settings: Settings, files: Files = None, as_json: AsJson = False) -> None:
    """Validate events as a worker would, with no server. Exits 1 if any is bad."""
    faults: list[Fault] = []
    with scanning(sources_or_stdin(files), "Checking", faults.append if as_json else _print_fault) as scan:
        report = check_files(settings, scan)
    if as_json:
        _print_as_json(report, faults)
    else:
        _print_summary(report)
    if report.bad:
        raise typer.Exit(1)


def _print_fault(fault: Fault) -> None:
    print(describe(fault))  # through sys.stdout, which the progress bar makes room for


def _print_summary(report: CheckReport) -> None:
    for code, count, first, path in report.warnings:  # not a table, which would fold a long path
        place = f"{printable(first)}: {path}" if path else printable(first)
        typer.echo(f"warning: {code} in {counted(count, 'event')}, first at {place}")
    also = f", {report.ignored:,} ignored" if report.ignored else ""
    typer.echo(f"{counted(report.kinds.total(), 'valid event')}, {report.bad:,} bad{also}.")


def _print_as_json(report: CheckReport, faults: list[Fault]) -> None:
    print_json(
        {
            "valid": report.kinds.total(),
            "bad": report.bad,
            "ignored": report.ignored,
            "kinds": report.kinds,
            "warnings": [
                {"code": code, "events": count, "file": first.file, "line": first.line, "path": path}
                for code, count, first, path in report.warnings
            ],
            "errors": [
                {"file": place.file, "line": place.line, "reason": reason, "detail": detail}
                for place, reason, detail in faults
            ],
        }
    )
