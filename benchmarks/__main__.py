"""The command line of `python -m benchmarks`."""

import argparse
import logging
import signal
import sys
from pathlib import Path

from benchmarks import report
from benchmarks.archive import archive
from benchmarks.compare import compare
from benchmarks.events import over_days, read
from benchmarks.growth import RATE, growth
from benchmarks.latency import latency
from benchmarks.queries.timing import queries
from benchmarks.queries.world import AREA
from benchmarks.retention import retention
from benchmarks.revision import install, revision
from benchmarks.rig import start_rig
from benchmarks.workers import workers
from ingester.observability.errors import UserError

_COMMANDS = {
    "compare": "this ingester, the peer and a bare COPY, taking turns (the default)",
    "revision": "this checkout and a git revision, taking turns",
    "growth": "rate and memory as the database fills",
    "latency": "from Kafka to a visible row, at a steady rate",
    "workers": "1, 2 and 8 workers, with one dataset in every event",
}
_EVENTS = 100_000
_EVENTS_WITH_PEER = 30_000  # it must read them all, three times over
_RELEASED = "7e1599f"
_STEPS = 11  # the last one begins with ten times as many events stored as the second


def main(arguments: list[str]) -> None:
    if not arguments or arguments[0] not in (*_COMMANDS, "retention", "archive", "queries", "-h", "--help"):
        arguments = ["compare", *arguments]
    options = _parser().parse_args(arguments)
    if options.command == "queries":
        queries(options.datasets, options.rounds, options.keep, dict(options.postgres))
        return
    if sys.platform != "linux":
        raise report.Failed("CPU and memory are read from /proc, so this needs Linux")
    if options.command in ("retention", "archive"):
        with start_rig() as rig:
            report.paragraph(rig.describe())
            (retention if options.command == "retention" else archive)(rig, count=options.count)
        return
    if options.directory and not options.directory.is_dir():
        raise report.Failed(f"{options.directory} is not a folder")
    count = options.count
    if options.command == "growth":
        count = count or _STEPS * options.step
    elif options.command == "latency" or not options.file:
        with_peer = options.command == "compare" and not options.no_peer
        count = count or (_EVENTS_WITH_PEER if with_peer else _EVENTS)
    events = read(options.file, count, options.only)
    python = None if options.revision is None else install(options.revision)

    settings = {"worker_settings": dict(options.set), "postgres_settings": dict(options.postgres)}
    with start_rig(options.directory, **settings) as rig:
        report.paragraph(rig.describe())
        if options.command == "growth":
            if options.file or options.only:
                growth(rig, events, step=options.step)
            else:
                today = list(read(None, 30 * RATE, None))
                growth(rig, over_days(count or 0, options.days), step=options.step, steady=today)
            return
        turns = {"rounds": options.rounds, "partitions": options.partitions}
        if options.command == "compare":
            compare(rig, events, **turns, with_peer=not options.no_peer)
        elif options.command == "latency":
            latency(rig, events, **turns, rate=options.rate, seconds=options.seconds, python=python)
        elif python:
            revision(rig, events, **turns, against=options.revision, python=python, topology=options.topology)
        else:
            workers(rig, events, **turns, by_run=options.by_run)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m benchmarks", description="See docs/reference/performance.md.")
    parser.set_defaults(revision=None)
    commands = parser.add_subparsers(dest="command")
    for name, summary in _COMMANDS.items():
        add = commands.add_parser(name, help=summary, description=summary).add_argument
        add(
            "file",
            nargs="?",
            type=Path,
            help="events as JSON Lines, or - for stdin (default: the platform's)",
        )
        add("--count", type=_positive, help="use only this many events")
        add("--only", metavar="INTEGRATION", help="use only the events of one integration, such as spark")
        add(
            "--directory", type=Path, help="where the servers keep their data (default: the temporary folder)"
        )
        for flag, whose in (
            ("--set", "an INGESTER_* variable for the workers"),
            ("--postgres", "a server setting"),
        ):
            add(flag, type=_setting, action="append", default=[], metavar="NAME=VALUE", help=whose)
        if name == "growth":
            add("--step", type=_positive, default=_EVENTS, help="events in each row (default: %(default)s)")
            add("--days", type=_positive, default=30, help="that the workload spans (default: %(default)s)")
        else:
            add("--rounds", type=_positive, default=3, help="(default: %(default)s)")
            add("--partitions", type=_positive, default=12, help="(default: %(default)s)")
        if name == "compare":
            add("--no-peer", action="store_true", help="leave the peer out")
        if name == "revision":
            add("--against", dest="revision", default=_RELEASED, help="(default: %(default)s)")
            add("--topology", choices=("default", "sink-only"), default="default")
        if name == "workers":
            add("--by-run", action="store_true", help="key by run, so that all workers share every job too")
        if name == "latency":
            add("--revision", help="time this git revision in place of the checkout")
            add("--rate", type=_positive, help="events/s (default: a fifth of the top rate, measured first)")
            add("--seconds", type=_positive, default=30, help="of sending in a round (default: %(default)s)")
    summary = "pruning a day, beside the time to ingest it"
    add = commands.add_parser("retention", help=summary, description=summary).add_argument
    add("--count", type=_positive, default=300_000, help="events in a day (default: %(default)s)")
    summary = "archiving a day, beside the time to ingest it"
    add = commands.add_parser("archive", help=summary, description=summary).add_argument
    add("--count", type=_positive, default=300_000, help="events in the first day (default: %(default)s)")
    summary = "analysts' queries on a large database, beside one a tenth of its size"
    add = commands.add_parser("queries", help=summary, description=summary).add_argument
    add("--datasets", type=_areas, default=100_000, help="with ten events each (default: %(default)s)")
    add("--rounds", type=_positive, default=9, help="of each search; five times as many of the rest")
    add("--keep", type=Path, metavar="FOLDER", help="keep the loaded databases here, and reuse them")
    add(
        "--postgres",
        type=_setting,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="a server setting",
    )
    return parser


def _areas(text: str) -> int:
    if _positive(text) % (10 * AREA):
        raise argparse.ArgumentTypeError(f"must be a multiple of {10 * AREA}")
    return int(text)


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError("must be a whole number above 0")
    return int(text)


def _setting(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise argparse.ArgumentTypeError("must be NAME=VALUE")
    return name, value


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    logging.getLogger("pyiceberg").setLevel(logging.WARNING)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that gigabytes of data are removed
    try:
        main(sys.argv[1:])
    except (report.Failed, UserError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
