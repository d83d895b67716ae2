"""How far the catalog trails the facts, and what it leaves out."""

from collections.abc import Iterator
from typing import NamedTuple

from ingester import projector
from ingester.store import sql
from ingester.store.connection import Connection

_LATE = 60  # seconds
_COUNTS = "projection_errors", "future_events"


class CatalogFacts(NamedTuple):
    backlog: int  # runs, jobs and datasets
    lag_seconds: float
    errors: dict[str, int]  # by the projector's stage
    future_events: dict[str, int]  # by producer
    deleted_events: int = 0  # of a delete that has not ended

    def warnings(self) -> Iterator[str]:
        if self.lag_seconds > _LATE:
            yield (
                f"lineage, fields and failures are {self.lag_seconds:,.0f} s behind the events, with "
                f"{self.backlog:,} runs, jobs and datasets to go; if no worker runs, run `ingester migrate`"
            )
        for stage, count in self.errors.items():
            yield (
                f"the {stage} of {count:,} runs, jobs or datasets cannot be worked out, and are out of date; "
                "report it as a bug, with the worker's log"
            )
        if self.deleted_events:
            yield (
                f"a delete of {self.deleted_events:,} event{'s' * (self.deleted_events > 1)} has not ended, "
                "so their traces remain; if it has stopped, run it again"
            )
        for producer, count in self.future_events.items():
            yield (
                f"{count:,} event{'s' * (count > 1)} from producer '{producer}' dated more than a day ahead "
                "will count for nothing until then; check its clock"
            )


async def read_catalog(connection: Connection) -> CatalogFacts:
    left = await projector.backlog(connection)
    errors, future = [dict(map(tuple, await connection.fetch(sql(name)))) for name in _COUNTS]
    deleted = await connection.fetchval("SELECT count(*) FROM store.deleted_events")
    return CatalogFacts(left.subjects, round(left.seconds, 1), errors, future, deleted)
