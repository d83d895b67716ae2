"""Changes and dead letters are committed to Postgres, and with them the batch's positions."""

from collections import Counter
from datetime import UTC, datetime, timedelta

from ingester import producers
from ingester.model.events import Event
from ingester.model.times import due_time, write_time
from ingester.observability import metrics
from ingester.store.positions import Checkpoint
from ingester.store.writer import Writer
from ingester.worker.batch import Batch
from ingester.worker.projecting import Projecting

_FAR_AHEAD = timedelta(hours=1)


async def sink(writer: Writer, projecting: Projecting | None, group: str, batch: Batch) -> None:
    assert batch.changes is not None, "the merge agent comes first"
    checkpoint = Checkpoint(group, list(batch.fetched.spans.values()))
    written = await writer.write(
        batch.arrivals, batch.changes, checkpoint, is_last=not batch.letters, rows=batch.rows
    )
    batch.letters += written.refused
    await writer.write_letters(batch.letters, checkpoint)
    batch.fetched.read_again(checkpoint.behind)

    # A redelivery means that a worker died after this commit, perhaps before it published.
    batch.arrivals, batch.changes, batch.rows = written.stored + written.redelivered, None, None
    for arrival in batch.arrivals:
        arrival.event.payload = b""  # as large as the batch, and no stream needs it
    batch.outcomes.update(
        stored=len(written.stored), redelivered=len(written.redelivered), duplicate=written.duplicates
    )
    for code, count in Counter(code for each in written.stored for code in each.event.warnings).items():
        metrics.WARNINGS.labels(code).inc(count)
    _count_future([each.event for each in written.stored])
    if projecting and written.stored:
        await projecting.after_a_batch(is_full=batch.fetched.is_full)


def _count_future(events: list[Event]) -> None:
    """It is no warning on the event, since it depends on the clock."""
    now = datetime.now(UTC)
    horizon = write_time(now + _FAR_AHEAD)
    for event in (each for each in events if each.time > horizon):
        metrics.FUTURE_EVENTS.inc()
        if due_time(event.time, now):
            metrics.DEFERRED_EVENTS.labels(producers.label_of(event.producer)).inc()
