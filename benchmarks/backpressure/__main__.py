"""Prints each backlog's peak memory, and exits 1 if a target is missed."""

import argparse
import signal
import sys

from benchmarks import report
from benchmarks.backpressure.backlogs import BACKLOGS
from benchmarks.backpressure.trials import Result, ingest, outlast_an_outage
from benchmarks.report import MB
from benchmarks.rig import start_rig
from ingester.observability.errors import UserError

_MOST_INGESTING, _MOST_WAITING = 1500 * MB, 400 * MB
_NAMES = (*BACKLOGS, "outage")


def main(arguments: list[str]) -> bool:
    parser = argparse.ArgumentParser("python -m benchmarks.backpressure", description=__doc__)
    parser.add_argument("--only", choices=_NAMES, nargs="+", default=_NAMES, help="these backlogs alone")
    parser.add_argument("--scale", type=float, default=1, help="multiplies each backlog's size")
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="an INGESTER_* variable for the worker",
    )
    options = parser.parse_args(arguments)
    settings = {name: value for name, _, value in (each.partition("=") for each in options.set)}

    results: list[tuple[Result, int]] = []
    with start_rig(worker_settings=settings) as rig:
        report.paragraph(rig.describe())
        for name in sorted(set(options.only), key=_NAMES.index):
            if name == "outage":
                results.append((outlast_an_outage(rig, options.scale), _MOST_WAITING))
            else:
                results.append((ingest(rig, BACKLOGS[name], options.scale), _MOST_INGESTING))
            report.progress(f"{name}: {results[-1][0].peak / MB:,.0f} MB")

    header = ("Backlog", "Events", "MB", "Compression", "Peak MB", "Target MB")
    report.table(header, (_row(*each) for each in results))
    checks = [check for result, _ in results for check in result.checks]
    report.targets(checks)
    return all(result.peak < most for result, most in results) and all(met for *_, met in checks)


def _row(result: Result, most: int) -> list[str]:
    return [
        result.title,
        f"{result.events:,}",
        f"{result.size / MB:,.0f}",
        f"{result.size / result.on_disk:,.0f}:1",
        f"{result.peak / MB:,.0f}",
        f"{most / MB:,.0f}" + ("" if result.peak < most else ", **missed**"),
    ]


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that gigabytes of data are removed
    try:
        sys.exit(0 if main(sys.argv[1:]) else 1)
    except (report.Failed, UserError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
