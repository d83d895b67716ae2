"""What has come in lately, and what was sent: events and facets as text, cut to what a page can hold."""

from datetime import UTC, datetime, timedelta
from typing import NamedTuple
from uuid import UUID

from ingester.queries.pool import Snapshot, sql

_EARLIEST = datetime(1, 1, 2, tzinfo=UTC)
_QUIET = timedelta(days=1)


class Freshness(NamedTuple):
    event_time: datetime
    received_at: datetime

    @property
    def is_old(self) -> bool:
        """Then producers may have stopped sending, which is worth a word beside a list of incidents."""
        return datetime.now(UTC) - self.event_time > _QUIET

    def before(self, window: timedelta) -> datetime:
        """Windows end at the newest event, so that a store that has stopped still shows its last failures."""
        return self.event_time - min(window, self.event_time - _EARLIEST)


class Written(NamedTuple):
    namespace: str
    name: str
    written_at: datetime


class Facet(NamedTuple):
    facet: str
    text: str
    is_cut: bool


class Event(NamedTuple):
    event_id: UUID
    event_type: str | None
    event_time: datetime
    received_at: datetime
    run_id: UUID | None
    job_namespace: str | None
    job_name: str | None
    producer: str | None
    warnings: list[str]


async def freshness(snapshot: Snapshot) -> Freshness | None:
    """Of the newest event. One dated in the future counts only if there is no other."""
    return await snapshot.row(Freshness, sql("page/freshness"))


async def lately_written(snapshot: Snapshot, most: int) -> list[Written]:
    return await snapshot.rows(Written, sql("page/lately_written"), most)


async def run_facets(snapshot: Snapshot, run_id: UUID, most: int, longest: int) -> list[Facet]:
    return await snapshot.rows(Facet, sql("page/run_facets"), run_id, most, longest)


async def run_events(snapshot: Snapshot, run_id: UUID, most: int) -> list[Event]:
    """The latest first."""
    return await snapshot.rows(Event, sql("page/run_events"), run_id, most)


async def event(snapshot: Snapshot, event_id: UUID) -> Event | None:
    return await snapshot.row(Event, sql("page/event"), event_id)


async def payload(snapshot: Snapshot, event_id: UUID, longest: int) -> str | None:
    """None if this reader may not see it."""
    text: str | None = await snapshot.value(sql("page/payload"), event_id, longest)
    return text
