"""Validates files as a worker would, with no server."""

from collections import Counter
from typing import NamedTuple

from ingester.files import Place
from ingester.model.events import Event, Ignored
from ingester.operations.scan import FileScan
from ingester.parsing.whereabouts import whereabouts
from ingester.settings.parsing import ParsingSettings


class WarningCount(NamedTuple):
    code: str
    events: int
    first: Place
    path: str | None  # within that event


class CheckReport(NamedTuple):
    kinds: Counter[str]  # of the valid events
    bad: int
    ignored: int
    warnings: list[WarningCount]  # the commonest first


def check_files(rules: ParsingSettings, scan: FileScan) -> CheckReport:
    kinds: Counter[str] = Counter()
    ignored = 0
    paths: dict[str, str | None] = {}
    for _, outcome in scan.outcomes(rules):
        if isinstance(outcome, Event):
            kinds[outcome.kind] += 1
            paths |= {code: whereabouts(outcome, code) for code in outcome.warnings if code not in paths}
        ignored += isinstance(outcome, Ignored)
    warnings = [
        WarningCount(code, n, scan.first_warned[code], paths[code]) for code, n in scan.warnings.most_common()
    ]
    return CheckReport(kinds, scan.bad, ignored, warnings)
