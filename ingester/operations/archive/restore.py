"""Sends archived events through Kafka again. It needs no Postgres."""

from collections.abc import Callable
from datetime import datetime

import pyarrow.compute as pc

from ingester.files import Fault, Place
from ingester.observability.errors import UserError
from ingester.operations.archive import state
from ingester.operations.send import BatchingProducer
from ingester.parsing.keys import event_key
from ingester.settings import Settings


def restore(
    settings: Settings,
    since: datetime,
    until: datetime,
    report: Callable[[int], None],
    report_fault: Callable[[Fault], None],
) -> int:
    """The events from `since` to just before `until`. Returns how many Kafka confirmed."""
    archive = state.opened(settings)
    if not archive.id:
        raise UserError(f"there is no archive in namespace {settings.archive_namespace} of {archive.place}")
    events, time = archive["events"], pc.field("event_time")
    with BatchingProducer(settings, report_fault) as producer:
        for file in events.files([(since.date(), until.date())]):
            for group in events.read(file, ["event_id", "event_time", "payload"]):
                rows = group.filter((time >= since) & (time < until))
                for id, payload in zip(rows["event_id"].to_pylist(), rows["payload"], strict=True):
                    text = payload.as_buffer().to_pybytes()
                    producer.add(Place(f"event {id}"), event_key(text), text)
                report(producer.sent)
    return producer.sent
