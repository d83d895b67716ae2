"""`ingester send`: publishes the events in files to Kafka."""

import asyncio
from collections.abc import Callable
from typing import Annotated

import typer

from ingester.cli.options import KAFKA, NEW_TOPICS, RULES, with_settings
from ingester.cli.reading import Files, Reading, counted, sources_or_stdin
from ingester.cli.sender import Sender
from ingester.model.events import Rejected
from ingester.observability.errors import UserError
from ingester.parsing.keys import event_key
from ingester.settings import Settings

Raw = Annotated[bool, typer.Option("--raw", help="Publish each line as it is: unchecked, and with no key.")]
Avro = Annotated[bool, typer.Option("--avro", help="Publish the events as Avro.")]


@with_settings(*KAFKA, *NEW_TOPICS, *RULES, "schema_registry_url", "schema_registry_ca_file")
def send(settings: Settings, files: Files = None, raw: Raw = False, avro: Avro = False) -> None:
    """Publish the valid events to Kafka, and wait until it confirms each. Exits 1 if any is left out."""
    if raw and avro:
        raise UserError("--raw and --avro do not go together: only a valid event can be written as Avro")
    reading = Reading(sources_or_stdin(files))
    with Sender(settings, reading.fault) as sender:
        reading.sources.before_waiting = sender.flush
        if raw:
            for place, line in reading.messages("Sending", sender.limit, by_line=True):
                sender.add(place, None, line)
        else:
            encode = _avro_encoder(settings, sender.topic) if avro else bytes
            for place, outcome in reading.outcomes("Sending", settings):
                if not isinstance(outcome, Rejected):
                    sender.add(place, event_key(outcome.source), encode(outcome.source))

    left_out = f"; {reading.bad:,} bad, not sent" if reading.bad else ""
    typer.echo(f"Sent {counted(sender.sent, 'line' if raw else 'event')} to {sender.topic}{left_out}.")
    if reading.bad:
        raise typer.Exit(1)


def _avro_encoder(settings: Settings, topic: str) -> Callable[[bytes], bytes]:
    from ingester.kafka.avro import events, registry, writing

    write = asyncio.run(writing.writer("event", topic, registry.registry_for(settings, patient=False)))
    return lambda event: write(events.to_record(event))
