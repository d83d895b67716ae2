"""`ingester demo`: the whole pipeline on local servers, from one command."""

import asyncio
import logging
from collections import Counter
from typing import Annotated

import typer
import uvloop

from ingester.cli.inputs import Files, scanning
from ingester.cli.local import show_server_progress
from ingester.cli.options import RULES, with_settings
from ingester.cli.terminal import counted, printable, progress_bar
from ingester.files import Sources
from ingester.local.files import default_home
from ingester.settings import Settings

Keep = Annotated[
    bool,
    typer.Option("--keep", help="Leave the servers up, and print the web page's address and a psql line."),
]


@with_settings(*RULES)
def demo(settings: Settings, files: Files = None, keep: Keep = False) -> None:
    """Send a sample, or your files, through a local Kafka into a local Postgres, and show the result."""
    from ingester.cli.demo_summary import show_next_steps, show_results
    from ingester.local.page import Page
    from ingester.local.servers import LocalServers
    from ingester.operations.demo import seed

    sources = Sources(files or [])
    logging.getLogger("ingester").setLevel(logging.WARNING)
    show_server_progress()
    with LocalServers(default_home() if keep else None, fallback=True) as servers:
        if servers.fallback_reason:
            _note(f"{servers.fallback_reason}; going on with librdkafka's built-in broker")
        settings = seed.prepare(settings, servers)
        with scanning(sources, "Sending") as scan:
            sent = seed.send_files(settings, scan) if files else seed.send_sample(settings, scan.report)
        _note(f"Sent {counted(sent, 'message')} to {settings.source_topics[0]}; starting a worker")
        outcomes = _ingest(settings, sent)
        seed.require_all_kept(servers, sent, outcomes.total())
        asyncio.run(show_results(settings, outcomes))
        if keep:
            servers.keep()
            Page(servers.postgres).keep_running()
        show_next_steps(servers, kept=keep)
    if scan.bad or (files and outcomes["dead_letter"]):
        raise typer.Exit(1)


def _ingest(settings: Settings, sent: int) -> Counter[str]:
    from ingester.worker.catch_up import ingest  # Faust takes a while to import

    with progress_bar() as bar:
        task = bar.add_task("Ingesting", total=sent)
        return uvloop.run(ingest(settings, lambda done: bar.update(task, completed=done)))


def _note(line: str) -> None:
    typer.echo(printable(line), err=True)
