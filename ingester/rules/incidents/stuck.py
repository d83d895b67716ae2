"""`stuck`: a batch run has no end long after its job's usual duration, or a stream's heartbeats stop."""

from collections.abc import Collection, Sequence
from itertools import pairwise
from statistics import median_low
from typing import NamedTuple

from ingester.rules.basics import HOUR, Id, Time, id_of
from ingester.rules.incidents import LEAST_ALLOWANCE, MINUTE, Incident, distinct, spoken_span, spoken_time

SOONEST = 10 * MINUTE  # after the last event at or below a run, that it can be stuck
RECENT = 20  # successes or heartbeats, which tell what is usual
_FEWEST = 5


class OpenRun(NamedTuple):
    """One with no end, that began no earlier than its job's last success did."""

    began_at: Time
    run_id: Id
    job_id: Id
    is_stream: bool
    beat_at: Time | None
    last_seen: Time
    ancestors: list[Id]
    has_ended_ancestor: bool
    last_success: Id


class Below(NamedTuple):
    last_seen: Time | None
    has_suspect: bool  # which is the one to be stuck, if any is
    outputs: list[
        Id
    ]  # the nodes that the run's tree or the last success's names, and that are still unwritten


class Suspect(NamedTuple):
    stuck_at: Time
    run: OpenRun
    usual: (
        int | None
    )  # its duration, or the time between its heartbeats. None if `stuck_at` is only when to look
    outputs: Sequence[Id] = ()


def of_batch(runs: Collection[OpenRun], durations: Sequence[int]) -> list[Suspect]:
    if not durations:
        return []
    usual, ordered = median_low(durations), sorted(durations)
    if len(durations) < _FEWEST:
        longest = 3 * ordered[-1] + HOUR // 2
    else:  # the longest of many may have been stuck itself
        longest = usual + max(SOONEST, usual, 3 * (ordered[-1 - len(ordered) // 10] - usual))
    return [Suspect(each.began_at + longest, each, usual) for each in runs if not each.has_ended_ancestor]


def of_stream(run: OpenRun) -> Suspect | None:
    return None if run.beat_at is None else Suspect(run.beat_at + LEAST_ALLOWANCE, run, None)


def checked(suspect: Suspect, below: Below, beats: Sequence[Time], now: Time) -> Suspect | None:
    """For one whose time has come. Takes a stream's latest heartbeats, in order."""
    suspect = suspect._replace(outputs=below.outputs)
    if suspect.run.is_stream:
        return _by_its_beats(suspect, beats)
    if below.has_suspect:
        return suspect._replace(stuck_at=now + SOONEST, usual=None)
    return suspect._replace(
        stuck_at=max(suspect.stuck_at, (below.last_seen or suspect.run.last_seen) + SOONEST)
    )


def _by_its_beats(suspect: Suspect, beats: Sequence[Time]) -> Suspect | None:
    """Some streams send RUNNING only now and then, and are never stuck."""
    if len(beats) < _FEWEST or beats[-1] - beats[0] < MINUTE / 2:
        return None
    gaps = sorted(b - a for a, b in pairwise(beats))
    usual = median_low(gaps)
    if sum(usual / 2 <= gap <= usual * 2 for gap in gaps) < len(gaps) * 3 / 4:
        return None
    allowed = max(LEAST_ALLOWANCE, usual // 2, 2 * (gaps[-2] - usual))
    return suspect._replace(stuck_at=beats[-1] + usual + allowed, usual=usual)


def incident(suspect: Suspect) -> Incident | None:
    """As it will be from `stuck_at` on."""
    if suspect.usual is None:
        return None
    run, usual = suspect.run, spoken_span(suspect.usual)
    since = run.beat_at if run.is_stream and run.beat_at is not None else run.began_at
    return Incident(
        id=id_of("stuck", run.run_id, run.job_id, since if run.is_stream else None),
        kind="stuck",
        subject_id=run.job_id,
        job_id=run.job_id,
        node_id=None,
        run_id=run.run_id,
        began_at=since,
        opened_at=suspect.stuck_at,
        closed_at=None,
        summary=f"No heartbeat since {spoken_time(since)}. One usually comes every {usual.removeprefix('1 ')}"
        if run.is_stream
        else f"A run began at {spoken_time(since)} and has not ended. One usually takes {usual}",
        detail=None,
        origins=distinct(suspect.outputs),
        rests_on=distinct([run.run_id, run.last_success, *run.ancestors]),
    )


def freed(incident: Incident, at: Time, now: Time) -> Incident:
    """Takes the last that was heard of the run, or of its job's success."""
    return incident._replace(closed_at=at if incident.opened_at < at < now else now, origins=[])
