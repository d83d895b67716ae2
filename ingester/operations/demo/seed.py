"""Points the demo at its local servers, and fills its events topic."""

from collections.abc import Callable
from datetime import UTC, datetime

from confluent_kafka.admin import AdminClient
from pydantic import SecretStr

from ingester.files import Fault, Place
from ingester.kafka.admin import TIMEOUT
from ingester.kafka.clients import create
from ingester.local.servers import LocalServers
from ingester.model.events import Rejected
from ingester.observability.errors import UserError
from ingester.operations.demo.sample import sample_messages
from ingester.operations.scan import FileScan
from ingester.operations.send import BatchingProducer
from ingester.parsing.keys import event_key
from ingester.settings import Settings
from ingester.settings.parsing import ParsingSettings


def prepare(rules: ParsingSettings, servers: LocalServers) -> Settings:
    """Only the rules carry over: whatever else the shell says is about some other cluster."""
    settings = Settings(
        **{name: getattr(rules, name) for name in ParsingSettings.model_fields},
        brokers=servers.brokers,
        database_url=SecretStr(servers.database_url),
        topic_partitions=3,
        listen="127.0.0.1:0",
    )
    if servers.fallback_reason:  # the built-in broker creates no topic on request, but any that is mentioned
        client = create(AdminClient, settings)  # ours forbids that
        for suffix in ("events", "dead-letters", *settings.streams):
            client.list_topics(settings.topic(suffix), timeout=TIMEOUT)
    return settings


def send_sample(settings: Settings, on_fault: Callable[[Fault], None]) -> int:
    with BatchingProducer(settings, on_fault) as producer:
        for line, message in enumerate(sample_messages(datetime.now(UTC)), 1):
            producer.add(Place("the sample", line), event_key(message), message)
    return producer.sent


def send_files(settings: Settings, scan: FileScan) -> int:
    """Unlike `ingester send`, publishes the bad messages too, to show what a worker does with them."""
    with BatchingProducer(settings, scan.report) as producer:
        for place, outcome in scan.outcomes(settings):
            key = None if isinstance(outcome, Rejected) else event_key(outcome.source)
            producer.add(place, key, outcome.source)
    return producer.sent


def require_all_kept(servers: LocalServers, sent: int, consumed: int) -> None:
    if servers.fallback_reason and consumed < sent:
        raise UserError(
            f"the built-in broker holds only a few megabytes, and kept {consumed:,} of "
            f"{sent:,} messages; try a smaller file"
        )
