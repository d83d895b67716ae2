"""A batch's events become one change for each run, job and dataset, with duplicates counted once."""

from contextlib import suppress

from ingester.model.events import Arrival
from ingester.model.letters import Letter
from ingester.model.merge import Changes
from ingester.parsing.parser import rejected
from ingester.store.rows import batch_rows
from ingester.worker.batch import Batch


async def merge(batch: Batch) -> None:
    try:
        batch.changes = Changes(batch.arrivals)
    except Exception:
        batch.arrivals = [arrival for arrival in batch.arrivals if _merges_alone(arrival, batch)]
        batch.changes = Changes(batch.arrivals)
    with suppress(Exception):  # the writer tries again, and finds the event that is to blame
        batch.rows = batch_rows(batch.changes)  # here, so that Postgres does not wait for it


def _merges_alone(arrival: Arrival, batch: Batch) -> bool:
    try:
        Changes([arrival])
    except Exception as error:
        batch.letters.append(
            Letter.of(rejected(error, arrival.event.source, arrival.event.element), arrival.message)
        )
        return False
    return True
