"""When a dataset's next write is due, going by its recent ones.

Writes that follow each other closely are one *burst*: the tasks of a run, or a backfill. A rhythm is bursts
that begin at steady intervals, or at the same times each day or week. What happened at this time in the last
few weeks then tells of nights and days off.
"""

import cmath
from bisect import bisect_right
from calendar import monthrange
from collections.abc import Mapping, Sequence
from datetime import timedelta
from functools import lru_cache
from itertools import pairwise
from math import ceil
from operator import gt
from statistics import median_high, median_low
from typing import NamedTuple
from zoneinfo import ZoneInfo

from ingester.model.times import duration
from ingester.rules.basics import HOUR, Time
from ingester.rules.incidents import DAY, LEAST_ALLOWANCE, MINUTE, WEEK, as_datetime, as_time

RECENT, SPACING = 200, 2 * MINUTE  # it learns from this many writes, each this long before the next
FEWEST = 7
_LAGS = ((WEEK, 2 * WEEK, 3 * WEEK), (DAY, 2 * DAY, 3 * DAY))
# How long before the last write lie the times that it asks about, where the recent writes may not reach.
PROBES = [lag - LEAST_ALLOWANCE - shift for lags in _LAGS for lag in lags for shift in (0, HOUR)]

_QUIETS = (0, 5 * MINUTE, 25 * MINUTE, 3 * HOUR, 2 * DAY)  # that may part one burst from the next
_JUDGED = 24  # bursts
_LONGEST_BURST = 6 * HOUR
_ROUND = [
    *(n * MINUTE for n in (5, 10, 15, 20, 30)),
    *(n * HOUR for n in (1, 2, 3, 4, 6, 8, 12)),
    *(n * DAY for n in (1, 2, 7, 14)),
]
# Events do not say where a scheduler's clock is. Nearly all that change do so along with one of these.
_ZONES = ("America/New_York", "America/Los_Angeles", "Europe/Berlin", "Australia/Sydney")
_YEARS = range(-30 * 365 * DAY, 7000 * 365 * DAY)  # in which dates can be added to


class Expectation(NamedTuple):
    period: int
    expected_at: Time
    late_at: Time


class History(NamedTuple):
    times: Sequence[Time]  # in order
    probed: Mapping[int, Time]  # for each of `PROBES` between the first write and `times`, the next write

    def next_after(self, time: Time, lag: int, shift: int) -> Time | None:
        """What came next, `lag` before a time. None if the history does not go back so far."""
        if (then := time - lag + shift) < self.times[0]:
            return self.probed.get(lag - LEAST_ALLOWANCE - shift)
        place = bisect_right(self.times, then)
        return self.times[place] if place < len(self.times) else None


def allowance(period: int) -> int:
    """A little under a quarter of the period, since the usual time is only an estimate."""
    return max(LEAST_ALLOWANCE, period // 5)


def expected(history: History, written_at: Time, expect_every: str | None) -> Expectation | None:
    """What the site says comes first. A stream has no rhythm of its own, since it never stops writing."""
    if expect_every is None:
        return learned(history) if written_at in history.times[-1:] else None
    if (stated := duration(expect_every)) is None or written_at not in _YEARS:  # "never"
        return None
    period = stated // timedelta(microseconds=1)
    found = Expectation(period, written_at + period, written_at + period + allowance(period))
    return _with_clock_change(found, written_at)


def learned(history: History) -> Expectation | None:
    times = history.times
    if len(times) < FEWEST or times[-1] not in _YEARS:
        return None
    for quiet in _QUIETS:
        starts = [times[0], *(b for a, b in pairwise(times) if b - a > quiet)] if quiet else times
        if len(starts) < FEWEST or starts[-1] - starts[0] < HOUR * 0.9:
            return None
        found = _steady(history, starts[-_JUDGED:], 1 / 3) or _steady(history, starts[-FEWEST:], 1 / 12)
        if found := found or _seasonal(history, starts):
            found = _with_clock_change(_with_yesterdays_pause(found, times), times[-1])
            return found if found.period > 3.5 * quiet else None
    return None


def _steady(history: History, starts: Sequence[Time], tolerance: float) -> Expectation | None:
    gaps = [b - a for a, b in pairwise(starts)]
    period = median_low(gaps)
    period = next((each for each in _ROUND if abs(period - each) <= each / 12), period)
    errors = sorted(error for gap in gaps if (error := abs(gap - period)) <= tolerance * period)
    if len(errors) <= len(gaps) / 2 or errors[len(gaps) // 2] > 0.4 * tolerance * period:
        return None
    odd = [gap for gap in gaps if not _is_multiple(gap, period, tolerance)]
    has_slowed = min(gaps[-2:]) > 1.6 * period
    if len(odd) > (len(gaps) - 4) // 3 or has_slowed or _is_a_burst(history.times, period):
        return None

    allowed = max(allowance(period), 3 * errors[len(errors) * 3 // 4])
    last = history.times[-1]
    usual = _next_month(starts) if 27 * DAY < period < 32 * DAY else _next_slot(starts, last, period, allowed)
    if period < 4 * DAY:
        # A rerun on a day off is no sign that the day is not off.
        on_time = (
            [at for at in history.times if abs((at - usual + period // 2) % period - period // 2) <= allowed]
            if period >= DAY
            else []
        )
        before = History(on_time, {}) if len(on_time) >= FEWEST else history
        resumed = _as_before(before, max(last + LEAST_ALLOWANCE, usual - period // 2))
        step = min(period, DAY)
        if resumed and resumed > usual + max(step // 2, LEAST_ALLOWANCE):
            skipped = ceil((resumed - allowance(period) - usual) / step)  # its minute may have moved since
            usual = max(resumed, usual + skipped * step)
    if gaps[-1] > 1.5 * period and not _has_paused_before(history.times, gaps[-1]):
        allowed = max(allowed, last + gaps[-1] + allowance(gaps[-1]) - usual)  # it may be a new schedule
    return Expectation(period, usual, usual + allowed)


def _is_multiple(gap: int, period: int, tolerance: float) -> bool:
    """One period, or rather more exactly several."""
    periods = max(1, round(gap / period))
    return abs(gap - periods * period) <= tolerance * period / min(periods, 2)


def _has_paused_before(times: Sequence[Time], gap: int) -> bool:
    return any(abs(b - a - gap) <= gap / 6 for a, b in pairwise(times[:-1]))


def _is_a_burst(times: Sequence[Time], period: int) -> bool:
    """Whether it has kept to the period only in short spells."""
    if period >= _LONGEST_BURST:
        return False
    until, has_paused = times[-1], False
    for later, earlier in pairwise(reversed(times)):
        if later - earlier > 3 * period + LEAST_ALLOWANCE:
            until, has_paused = earlier, True
        elif until - earlier >= _LONGEST_BURST:
            return False
    return has_paused


def _next_slot(starts: Sequence[Time], last: Time, period: int, allowed: int) -> Time:
    """An extra write moves nothing. One that came in place of the usual one may have moved the schedule."""
    origin = starts[-1]
    turn = cmath.phase(sum(cmath.rect(1, cmath.tau * (each - origin) / period) for each in starts))
    origin += int(turn / cmath.tau * period)
    origin += median_low((each - origin + period // 2) % period - period // 2 for each in starts)
    slot = origin + (last + min(allowed, period // 2) - origin) // period * period
    if any(abs(each - slot) <= allowed / 2 for each in [*starts[-FEWEST:], last]):
        return slot + period
    return max(slot, starts[-1]) + period


def _next_month(starts: Sequence[Time]) -> Time:
    def later(time: Time, months: int) -> Time:
        date = as_datetime(time)
        year, month = divmod(date.year * 12 + date.month - 1 + months, 12)
        return as_time(date.replace(year, month + 1, min(date.day, monthrange(year, month + 1)[1])))

    return median_low(later(each, round((starts[-1] - each) / (30.44 * DAY)) + 1) for each in starts[-5:])


def _seasonal(history: History, starts: Sequence[Time]) -> Expectation | None:
    """Uneven times that come again each day or week."""
    period = median_low(b - a for a, b in pairwise(starts[-_JUDGED:]))
    near = period // 12
    for cycle in (DAY, WEEK):
        errors = [
            _distance(starts, each - cycle) for each in starts[-_JUDGED:] if each - cycle > starts[0] - near
        ]
        close = sorted(each for each in errors if each <= near)
        if period < cycle and len(close) >= max(FEWEST - 2, 0.75 * len(errors)):
            allowed = max(allowance(period), 3 * close[len(close) * 3 // 4])
            usual, *earlier = (
                _as_before(History(starts, {}), each + allowed)
                for each in (history.times[-1], *starts[-3:-1])
            )
            has_slowed = all(due and due + allowed < at for due, at in zip(earlier, starts[-2:], strict=True))
            if usual and not has_slowed:
                return Expectation(period, usual, usual + allowed)
    return None


def _distance(times: Sequence[Time], time: Time) -> int:
    place = bisect_right(times, time)
    return min(abs(each - time) for each in times[max(0, place - 1) : place + 1])


def _as_before(history: History, time: Time) -> Time | None:
    """The first write after a time, if it goes as in most of the last weeks, or else days."""
    for lags in _LAGS:
        found = []
        for lag in lags:
            shifts = (0, HOUR) if _clocks_change(time - lag, time) else (0,)
            if nexts := [at for shift in shifts if (at := history.next_after(time, lag, shift))]:
                found.append(nexts[-1 if nexts[-1] - nexts[0] > 2 * HOUR else 0] + lag)
        if found:
            return median_high(found)
    return None


def _with_yesterdays_pause(found: Expectation, times: Sequence[Time]) -> Expectation:
    """A pause that came after the same write a day ago may be part of a new schedule."""
    then, allowed = times[-1] - DAY, allowance(found.period)
    place = bisect_right(times, then + min(allowed, found.period // 2))
    if found.period >= DAY or not place or times[place - 1] < then - allowed:
        return found
    resumed = times[place] + DAY
    return found._replace(late_at=resumed + allowed) if resumed > found.late_at else found


def _with_clock_change(found: Expectation, last: Time) -> Expectation:
    """A schedule in local time may come an hour later than last time, or than in the last weeks."""
    until = min(found.late_at, _YEARS[-1])
    is_moved = found.expected_at - last > HOUR * 1.5 and _clocks_change(last, until)
    if found.expected_at > last + 2 * found.period:
        is_moved |= any(map(gt, _offsets((last - 2 * WEEK) // HOUR), _offsets(until // HOUR)))
    late_at = found.expected_at + HOUR + LEAST_ALLOWANCE
    return found._replace(late_at=max(found.late_at, late_at)) if is_moved else found


def _clocks_change(since: Time, until: Time) -> bool:
    return _offsets(since // HOUR) != _offsets(until // HOUR)


@lru_cache(maxsize=10_000)
def _offsets(hour: int) -> tuple[timedelta, ...]:
    moment = as_datetime(hour * HOUR)
    return tuple(moment.astimezone(ZoneInfo(each)).utcoffset() or timedelta() for each in _ZONES)
