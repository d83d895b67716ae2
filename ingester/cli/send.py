"""`ingester send`: publishes the events in files to Kafka."""

from typing import Annotated

import typer

from ingester.cli.inputs import Files, scanning, sources_or_stdin
from ingester.cli.options import KAFKA, NEW_TOPICS, RULES, with_settings
from ingester.cli.terminal import counted
from ingester.observability.errors import UserError
from ingester.operations.send import send_events, send_lines
from ingester.settings import Settings

Raw = Annotated[bool, typer.Option("--raw", help="Publish each line as it is: unchecked, and with no key.")]
Avro = Annotated[bool, typer.Option("--avro", help="Publish the events as Avro.")]


@with_settings(*KAFKA, *NEW_TOPICS, *RULES, "schema_registry_url", "schema_registry_ca_file")
def send(settings: Settings, files: Files = None, raw: Raw = False, avro: Avro = False) -> None:
    """Publish the valid events to Kafka, and wait until it confirms each. Exits 1 if any is left out."""
    if raw and avro:
        raise UserError("--raw and --avro do not go together: only a valid event can be written as Avro")
    with scanning(sources_or_stdin(files), "Sending") as scan:
        sent = send_lines(settings, scan) if raw else send_events(settings, scan, avro=avro)
    left_out = f"; {scan.bad:,} bad, not sent" if scan.bad else ""
    typer.echo(f"Sent {counted(sent, 'line' if raw else 'event')} to {settings.source_topics[0]}{left_out}.")
    if scan.bad:
        raise typer.Exit(1)
