"""`ingester demo`: the whole pipeline on local servers, from one command."""

import asyncio
import logging
from collections import Counter
from datetime import UTC, datetime
from typing import Annotated

import typer
import uvloop
from pydantic import SecretStr

from ingester.cli.options import RULES, with_settings
from ingester.cli.reading import Files, Reading, counted, progress_bar
from ingester.cli.sender import Sender
from ingester.cli.terminal import printable
from ingester.files import Place, Sources
from ingester.kafka.admin import TIMEOUT, Admin
from ingester.local.files import default_home
from ingester.model.events import Rejected
from ingester.observability.errors import UserError
from ingester.operations.demo.sample import sample_messages
from ingester.parsing.keys import event_key
from ingester.settings import Settings

Keep = Annotated[
    bool, typer.Option("--keep", help="Leave the servers up, as `local up` does, and print the psql line.")
]


@with_settings(*RULES)
def demo(settings: Settings, files: Files = None, keep: Keep = False) -> None:
    """Send a sample, or your files, through a local Kafka into a local Postgres, and show the result."""
    from ingester.cli.demo_summary import show_next_steps, show_results
    from ingester.local.servers import LocalServers

    reading = Reading(Sources(files or []))
    _log_only_progress()
    with LocalServers(default_home() if keep else None, fallback=True) as servers:
        settings = _local(settings, servers.brokers, servers.database_url)
        if servers.fallback_reason:
            _note(f"{servers.fallback_reason}; going on with librdkafka's built-in broker")
            _mention_topics(settings)
        sent = _send(settings, reading, sample=not files)
        outcomes = _ingest(settings, sent)
        if servers.fallback_reason and outcomes.total() < sent:
            raise UserError(
                f"the built-in broker holds only a few megabytes, and kept {outcomes.total():,} of "
                f"{sent:,} messages; try a smaller file"
            )
        asyncio.run(show_results(settings, outcomes))
        if keep:
            servers.keep()
        show_next_steps(servers, kept=keep)
    if reading.bad or (files and outcomes["dead_letter"]):
        raise typer.Exit(1)


def _local(settings: Settings, brokers: str, database_url: str) -> Settings:
    """Only the rules carry over: whatever else the shell says is about some other cluster."""
    return Settings(
        **{name: getattr(settings, name) for name in RULES},
        brokers=brokers,
        database_url=SecretStr(database_url),
        topic_partitions=3,
        listen="127.0.0.1:0",
    )


def _mention_topics(settings: Settings) -> None:
    """The built-in broker takes no request to create a topic, but makes any that it is asked about."""
    client = Admin(settings).client
    for suffix in ("events", "dead-letters", *settings.streams):
        client.list_topics(settings.topic(suffix), timeout=TIMEOUT)


def _send(settings: Settings, reading: Reading, *, sample: bool) -> int:
    """Unlike `send`, publishes the bad messages too, to show what a worker does with them."""
    with Sender(settings, reading.fault) as sender:
        if not sample:
            for place, outcome in reading.outcomes("Sending", settings):
                key = None if isinstance(outcome, Rejected) else event_key(outcome.source)
                sender.add(place, key, outcome.source)
        else:
            for line, message in enumerate(sample_messages(datetime.now(UTC)), 1):
                sender.add(Place("the sample", line), event_key(message), message)
    _note(f"Sent {counted(sender.sent, 'message')} to {sender.topic}; starting a worker")
    return sender.sent


def _ingest(settings: Settings, sent: int) -> Counter[str]:
    from ingester.worker.catch_up import ingest  # Faust takes a while to import

    with progress_bar() as bar:
        task = bar.add_task("Ingesting", total=sent)
        return uvloop.run(ingest(settings, lambda done: bar.update(task, completed=done)))


def _log_only_progress() -> None:
    logging.getLogger("ingester").setLevel(logging.WARNING)
    progress = logging.getLogger("ingester.local")
    progress.handlers, progress.propagate = [logging.StreamHandler()], False
    progress.setLevel(logging.INFO)


def _note(line: str) -> None:
    typer.echo(printable(line), err=True)
