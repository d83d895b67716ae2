"""How a run ended, judged by its last attempt."""

from collections.abc import Iterable
from typing import NamedTuple

from ingester.model.events import RANKS
from ingester.rules.basics import Id, Time

FAILED = ("FAIL", "ABORT")
ENDED = ("COMPLETE", *FAILED)
_TYPES = sorted(RANKS, key=RANKS.__getitem__)


class Run(NamedTuple):
    """A run as far as its events count."""

    id: Id
    job_id: Id
    parent_id: Id | None
    first_seen: Time
    last_seen: Time
    ended_at: Time | None
    outcome: str
    cleared_at: Time | None = None  # the last failure of an earlier attempt

    @property
    def has_failed(self) -> bool:
        return self.outcome in FAILED

    @property
    def status(self) -> str:
        return "completed" if self.outcome == "COMPLETE" else "failed" if self.has_failed else "open"

    @property
    def at(self) -> Time:
        return self.ended_at if self.outcome in ENDED and self.ended_at is not None else self.last_seen


def state(types: int) -> str:
    """The highest of the types that are set, one bit for each rank."""
    return _TYPES[types.bit_length() - 1]


def may_be_retried(types: int, repeats_start: bool) -> bool:
    return state(types) in FAILED and bool(types >> RANKS["START"] & 1) and not repeats_start


def last_attempt(run: Run, events: Iterable[tuple[Time, str]], repeats_start: bool) -> Run | None:
    """A START that is later than a FAIL or ABORT begins a new attempt, unless the producer repeats START.

    It needs every START, FAIL and ABORT, and the latest event of each other type. None if there is no event.
    """
    ordered = sorted((at, RANKS[type], type) for at, type in events)
    if not ordered:
        return None
    outcome, ended_at, failed_at, cleared_at = "OTHER", None, None, None
    for at, rank, type in ordered:
        if type == "START" and outcome in FAILED and not repeats_start:
            outcome, cleared_at = type, failed_at
        elif rank > RANKS[outcome]:
            outcome = type
        ended_at = at if type in ENDED else ended_at
        failed_at = at if type in FAILED else failed_at
    return run._replace(outcome=outcome, last_seen=ordered[-1][0], ended_at=ended_at, cleared_at=cleared_at)
