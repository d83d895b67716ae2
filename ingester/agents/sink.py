"""Changes and dead letters are committed to Postgres."""

from collections import Counter

from ingester import metrics
from ingester.agents.batch import Batch
from ingester.store.writer import Writer


async def sink(writer: Writer, batch: Batch) -> None:
    assert batch.changes is not None, "the merge agent comes first"
    written = await writer.write(batch.arrivals, batch.changes)
    batch.letters += written.refused
    await writer.write_letters(batch.letters)

    # A redelivery means that a worker died after this commit, perhaps before it published.
    batch.arrivals, batch.changes = written.stored + written.redelivered, None
    batch.outcomes.update(
        stored=len(written.stored), redelivered=len(written.redelivered), duplicate=written.duplicates
    )
    for code, count in Counter(code for each in written.stored for code in each.event.warnings).items():
        metrics.WARNINGS.labels(code).inc(count)
