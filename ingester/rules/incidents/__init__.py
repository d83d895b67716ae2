"""What is broken, one incident for each cause. There is a module for each kind."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from typing import Literal, NamedTuple

from ingester.rules.basics import HOUR, Id, Time

Kind = Literal["failed", "test_failed", "stuck", "late", "column_removed", "volume"]

MINUTE, DAY, WEEK = HOUR // 60, 24 * HOUR, 7 * 24 * HOUR
LEAST_ALLOWANCE = 12 * MINUTE  # so that even the quickest outage is known within a quarter of an hour
_EPOCH = datetime(2000, 1, 1, tzinfo=UTC)
_UNITS = (("day", DAY), ("hour", HOUR), ("minute", MINUTE), ("second", MINUTE // 60))
_MOST_NAMES = 5


class Incident(NamedTuple):
    id: Id  # a hash of its kind and of what began it
    kind: Kind
    subject_id: Id  # its rows are worked out together: a failure's subject, a job or a node
    job_id: Id | None  # it is about one of these two
    node_id: Id | None
    run_id: Id | None
    began_at: Time  # the trouble, which may be before anyone could know
    opened_at: Time
    closed_at: Time | None
    summary: str  # names nothing but its own job or dataset
    detail: str | None  # may name anything, so readers with limits do not get it
    origins: list[Id]  # while it is open, the nodes that it harms first
    rests_on: list[Id]  # runs, which a prune spares while it is open


def as_datetime(time: Time) -> datetime:
    return _EPOCH + timedelta(microseconds=time)


def as_time(moment: datetime) -> Time:
    return (moment - _EPOCH) // timedelta(microseconds=1)


def spoken_time(time: Time) -> str:
    return f"{as_datetime(time):%Y-%m-%d %H:%M} UTC"


def spoken_span(span: int) -> str:
    """In the largest unit that it is about one of, or at least two."""
    for unit, size in _UNITS:
        if abs(span - size) <= size / 20:
            return f"1 {unit}"
        if span >= 2 * size:
            return f"{round(span / size)} {unit}s"
    return "under 2 seconds"


def spoken_list(names: Sequence[str]) -> str:
    rest = len(names) - _MOST_NAMES
    return ", ".join(names[:_MOST_NAMES]) + (f" and {rest} more" if rest > 0 else "")


def distinct(ids: Iterable[Id | None]) -> list[Id]:
    return sorted(set(filter(None, ids)))
