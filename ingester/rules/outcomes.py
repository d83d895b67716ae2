"""How a run ended: by its last attempt, for each job that it names, or as its parent reports."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from ingester.model.events import RANKS, SKIPPED, UNMAPPED
from ingester.rules.basics import Id, Time, grouped

FAILED = ("FAIL", "ABORT")
ENDED = ("COMPLETE", SKIPPED, *FAILED)
_TYPES = sorted(RANKS, key=RANKS.__getitem__)

Events = Sequence[tuple[Time, str]]


class Run(NamedTuple):
    """A run, or one job's part of it, as far as its events count."""

    id: Id
    job_id: Id
    parent_id: Id | None
    first_seen: Time
    last_seen: Time
    ended_at: Time | None
    outcome: str
    map_index: int = UNMAPPED
    cleared_at: Time | None = None  # the last failure of an earlier attempt
    is_stopped: bool = False  # its FAIL or ABORT is no failure of its own
    # These are for a stream that has not completed.
    running_since: Time | None = None
    running_at: Time | None = None

    @property
    def has_failed(self) -> bool:
        return self.outcome in FAILED and not self.is_stopped

    @property
    def status(self) -> str:
        """For its edges and writes."""
        if self.outcome == "COMPLETE" or self.running_at is not None:
            return "completed"
        return "failed" if self.outcome in ENDED else "open"

    @property
    def at(self) -> Time:
        return self.until if self.running_at is None else self.running_at

    @property
    def until(self) -> Time:
        return self.ended_at if self.outcome in ENDED and self.ended_at is not None else self.last_seen

    @property
    def magnitude(self) -> int:
        """It wrote for less than 16 to this power seconds."""
        return (((self.at - self.first_seen) // 1_000_000).bit_length() + 3) // 4

    @property
    def cohort(self) -> Id | None:
        """The instances of a mapped task under one parent are current together."""
        return None if self.map_index == UNMAPPED else self.parent_id


class Task(NamedTuple):
    """A run below one that reports how its tasks ended."""

    first_seen: Time
    id: Id
    job_id: Id
    map_index: int


class Verdict(NamedTuple):
    outcome: str
    at: Time


def state(types: int) -> str:
    """The highest of the types that are set, one bit for each rank."""
    return _TYPES[types.bit_length() - 1]


def may_be_retried(types: int, has_one_attempt: bool) -> bool:
    return state(types) in FAILED and bool(types >> RANKS["START"] & 1) and not has_one_attempt


def has_completed(types: int) -> bool:
    return bool(types >> RANKS["COMPLETE"] & 1)


def has_failed_after_all(types: int) -> bool:
    """It completed too, and the facts of a run do not say when."""
    return state(types) in FAILED and has_completed(types)


def last_attempt(run: Run, events: Events, has_one_attempt: bool) -> Run:
    """A START that is later than a FAIL or ABORT begins a new attempt.

    It needs every START, FAIL and ABORT, and the first and last event of each other type.
    """
    ordered = sorted((at, RANKS[type], type) for at, type in events)
    outcome, ended_at, failed_at, cleared_at = "OTHER", None, None, None
    for at, rank, type in ordered:
        if type == "START" and outcome in FAILED and not has_one_attempt:
            outcome, cleared_at = type, failed_at
        elif rank > RANKS[outcome]:
            outcome = type
        ended_at = at if type in ENDED else ended_at
        failed_at = at if type in FAILED else failed_at
    return run._replace(
        outcome=outcome,
        first_seen=ordered[0][0],
        last_seen=ordered[-1][0],
        ended_at=ended_at,
        cleared_at=cleared_at,
    )


def as_stream(run: Run, events: Events) -> Run:
    """A stream writes while it runs, and an ABORT only stops it."""
    if run.outcome == "COMPLETE":
        return run
    running = [min(at, run.until) for at, type in events if type in ("RUNNING", "COMPLETE")]
    return run._replace(
        is_stopped=run.outcome == "ABORT",
        running_since=min(running, default=None),
        running_at=max(running, default=None),
    )


def as_undone(run: Run) -> Run:
    """It says COMPLETE, though the run beside it that made its write failed. That one is the failure."""
    return run._replace(outcome="FAIL", is_stopped=True) if run.outcome == "COMPLETE" else run


def is_shared(by_job: Mapping[Id, Events]) -> bool:
    """Whether several jobs share a run id. With one start and one end between them, it is one job renamed."""
    began = [job for job, own in by_job.items() if any(type == "START" for _, type in own)]
    ended = [job for job, own in by_job.items() if any(type in ENDED for _, type in own)]
    return len(by_job) > 1 and not (len(began) == len(ended) == 1 and began != ended)


def summed_up(run: Run, parts: Sequence[Run]) -> Run:
    """The worst of its jobs' outcomes, so that a job which starts late hides no failure."""
    worst = max(parts, key=lambda each: (RANKS[each.outcome], each.has_failed))
    return run._replace(outcome=worst.outcome, is_stopped=worst.is_stopped, cleared_at=None)


def verdicts(tasks: Iterable[Task], reported: Mapping[Id, str], at: Time) -> Iterator[tuple[Id, Verdict]]:
    """What a parent's report at a time means for each try. It has one outcome for a job: its last try's."""
    known = sorted(each for each in tasks if each.job_id in reported and each.first_seen <= at)
    for job, own in grouped(known, lambda each: each.job_id).items():
        instances = grouped(own, lambda each: each.map_index)
        for tries in instances.values():
            yield from ((each.id, Verdict("FAIL", after.first_seen)) for each, after in pairwise(tries))
            # Of several instances it tells of only one, so any that has sent no end was killed.
            yield tries[-1].id, Verdict(reported[job] if len(instances) == 1 else "FAIL", at)


def is_overruled(outcome: str, verdict: Verdict) -> bool:
    """A task that is killed sends no end, and one that skips itself sends COMPLETE."""
    return outcome not in ENDED or (outcome, verdict.outcome) == ("COMPLETE", SKIPPED)


def as_reported(run: Run, verdict: Verdict) -> Run:
    if not is_overruled(run.outcome, verdict) or run.running_at is not None:
        return run
    if run.outcome in ENDED:
        return run._replace(outcome=verdict.outcome)
    if run.last_seen > verdict.at:
        return run
    return run._replace(outcome=verdict.outcome, ended_at=verdict.at, last_seen=verdict.at)
