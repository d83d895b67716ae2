"""How far the answers trail what was sent, and what never arrived."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Literal, NamedTuple
from uuid import UUID

from msgspec import Struct

from ingester.queries.labels import Label, is_known
from ingester.queries.pool import Snapshot, sql
from ingester.queries.rights import is_limited

PATIENCE = timedelta(minutes=2)  # longer than it takes a group to replace a worker

Reason = Literal[
    "no_worker", "lag", "rebuild", "backlog", "projection_errors", "gaps", "limited", "unknown_owner"
]


class Doubt(Struct):
    """A reason why there may be incidents that are not listed."""

    reason: Reason
    message: str


class Ingestion(Struct):
    """The row of `lineage.ingestion` at `asked_at`. An empty list is an all-clear only with no `doubts`."""

    asked_at: datetime
    checked_at: datetime | None
    stored_until: datetime | None
    lag: int | None
    backlog: int | None
    backlog_since: datetime | None
    is_rebuilding: bool
    projection_errors: int
    open_gaps: int
    recent_dead_letters: int  # of the last day, and not replayed
    as_of: datetime | None  # conclusions show all that was sent by then
    doubts: list[Doubt] = []

    @property
    def faults(self) -> list[Doubt]:
        """All but that the reader has limits, within which an answer is still whole."""
        return [each for each in self.doubts if each.reason != "limited"]


class LetterCount(NamedTuple):
    reason: str
    letters: int
    recent: int  # in the last day
    latest: datetime


class Letter(NamedTuple):
    letter_id: UUID
    received_at: datetime
    reason: str
    detail: str
    kafka_topic: str
    kafka_partition: int
    kafka_offset: int


class Gap(NamedTuple):
    gap_id: int
    found_at: datetime
    kafka_topic: str
    kafka_partition: int
    reason: str
    first_offset: int
    offsets: int | None
    acknowledged_at: datetime | None
    note: str | None


async def ingestion(snapshot: Snapshot, owner: str | None = None) -> Ingestion:
    """`owner` is one for whom no incident was found: a mistyped name must not get an all-clear."""
    (found,) = await snapshot.rows(Ingestion, sql("ingestion"))
    found.doubts = list(_faults(found))
    if await is_limited(snapshot):
        found.doubts.append(Doubt("limited", "Your view is limited to some namespaces."))
    if owner and not await is_known(snapshot, Label("owner", owner)):
        found.doubts.append(Doubt("unknown_owner", "No dataset or job is known to have that owner."))
    return found


def _faults(it: Ingestion) -> Iterator[Doubt]:
    long_ago = it.asked_at - PATIENCE
    if it.checked_at is None or it.checked_at < long_ago:
        heard = f"No worker has been heard from{_since(it.checked_at)}"
        yield Doubt("no_worker", f"{heard}, so events may be waiting in Kafka.")
    elif it.stored_until is None or it.stored_until < long_ago:
        waiting = f"; {it.lag:,} message{'s wait' if it.lag > 1 else ' waits'}" if it.lag else ""
        yield Doubt("lag", f"The workers have not caught up with Kafka{_since(it.stored_until)}{waiting}.")
    if it.is_rebuilding:
        yield Doubt("rebuild", "A rebuild has not ended.")
    if it.backlog_since and it.backlog_since < long_ago:
        yield Doubt("backlog", f"The projector has been behind{_since(it.backlog_since)}.")
    if it.projection_errors:
        yield Doubt("projection_errors", "The projector has failed on some runs, jobs or datasets.")
    if it.open_gaps:
        yield Doubt("gaps", "Kafka lost messages before they were read, and nobody has acknowledged that.")


def _since(time: datetime | None) -> str:
    return f" since {time.astimezone(UTC):%Y-%m-%d %H:%M} UTC" if time else " yet"


async def letter_counts(snapshot: Snapshot) -> list[LetterCount]:
    """Here and below, a letter that was replayed is left out."""
    return await snapshot.rows(LetterCount, sql("page/letter_counts"))


async def letters(snapshot: Snapshot, most: int) -> list[Letter]:
    """The latest first."""
    return await snapshot.rows(Letter, sql("page/letters"), most)


async def gaps(snapshot: Snapshot, most: int) -> list[Gap]:
    """The open ones first."""
    return await snapshot.rows(Gap, sql("page/gaps"), most)
