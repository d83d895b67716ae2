"""Needs Java 17, Maven, npm and Chromium, and Kafka and Postgres as `ingester local env` gives them.

Everything is kept in the cache folder, and in databases named marquez_NAME and ours_NAME.
"""

import sys
import time
from pathlib import Path
from typing import Annotated

import typer

from benchmarks import report, routes
from benchmarks.marquez import servers, timing
from benchmarks.marquez.build import build_server, build_ui
from benchmarks.marquez.compare import compare as compare_answers
from benchmarks.marquez.ui import drive

app = typer.Typer(help=__doc__, add_completion=False, pretty_exceptions_enable=False, no_args_is_help=True)
Cache = Annotated[Path, typer.Argument(resolve_path=True, help="A folder outside this project.")]
Name = Annotated[str, typer.Argument(help="Of a set of events that `load` was given.")]


@app.command()
def build(cache: Cache, source: Annotated[Path, typer.Argument(exists=True, resolve_path=True)]) -> None:
    """Build Marquez's server and UI from a copy of its source."""
    build_server(source, cache)
    build_ui(source, cache)


@app.command()
def load(cache: Cache, name: str, files: list[Path], in_order: bool = False) -> None:
    """Send files of JSON Lines to a new Marquez, through our forwarder. Its answers depend on their order."""
    events = cache / f"{name}.jsonl"
    events.write_bytes(
        b"".join(line + b"\n" for each in files for line in each.read_bytes().splitlines() if line)
    )
    with servers.marquez(cache, url := servers.recreate(f"marquez_{name}")) as address:
        servers.deliver(events, servers.recreate("marquez_letters"), address, in_order=in_order)
    servers.drop("marquez_letters")
    servers.analyse(url)


@app.command()
def compare(
    cache: Cache, name: Name, every: Annotated[int, typer.Option(help="Ask about every Nth.")] = 1
) -> None:
    """Compare every route's answers. Exits 1 on a difference that the docs do not list."""
    theirs = servers.database_url(f"marquez_{name}")
    with servers.ours(_ours(cache, name)) as ours, servers.marquez(cache, theirs) as marquez:
        raise typer.Exit(not compare_answers(marquez, ours, every))


@app.command()
def ui(cache: Cache, name: Name) -> None:
    """Drive Marquez's UI against us. The events must include the platform's."""
    with servers.ours(_ours(cache, name)) as ours:
        raise typer.Exit(not drive(cache, ours))


@app.command("time")
def time_both(
    cache: Cache,
    name: Name,
    more: Annotated[
        Path | None, typer.Option(help="Further events, with which to time Marquez's ingestion.")
    ] = None,
) -> None:
    """Time both on the same events. Marquez works on a copy of its database."""
    began = time.perf_counter()
    url = _ours(cache, name)
    seconds, count = time.perf_counter() - began, len((cache / f"{name}.jsonl").read_bytes().splitlines())
    with servers.marquez(cache, servers.recreate("marquez_copy", f"marquez_{name}")) as marquez:
        with servers.ours(url) as ours:
            timing.time_reads(marquez, ours, routes.subjects(url))
        report.paragraph(f"We took {seconds:.1f} s for {count:,} events, from a file to rows, with start-up.")
        if more:
            rate = timing.ingest_rate(marquez, more.read_bytes().splitlines())
            report.paragraph(f"On top of those, Marquez took {rate:.0f} events a second.")
    servers.drop("marquez_copy")


def _ours(cache: Path, name: str) -> str:
    """Made anew each time, by today's code."""
    servers.deliver(cache / f"{name}.jsonl", url := servers.recreate(f"ours_{name}"))
    servers.analyse(url)
    return url


try:
    app()
except report.Failed as error:
    sys.exit(f"error: {error}")
