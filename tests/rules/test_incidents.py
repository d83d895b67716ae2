"""What is usual for a dataset or a job: its rhythm, its row counts and its durations."""

from datetime import UTC, datetime, timedelta
from itertools import pairwise
from random import Random
from zoneinfo import ZoneInfo

import pytest

from ingester.rules.basics import HOUR, NIL, id_of
from ingester.rules.incidents import DAY, MINUTE, WEEK, as_datetime, as_time, rhythm, stuck, volume

MONDAY = as_time(datetime(2025, 6, 2, tzinfo=UTC))  # no clocks change for months


def learned(times):
    return rhythm.learned(rhythm.History(sorted(times), {}))


def steady(period, count=30, first=MONDAY + 2 * HOUR):
    return [first + n * period for n in range(count)]


@pytest.mark.parametrize("period", [10 * MINUTE, HOUR, 6 * HOUR, DAY, WEEK])
def test_a_steady_write_is_late_within_a_quarter_of_its_period(period):
    dice = Random(period)
    *slots, next_slot = steady(period, rhythm.RECENT)
    found = learned(each + dice.randrange(period // 50) for each in slots)
    assert found.period == period
    assert 0 <= found.expected_at - next_slot < period / 50
    assert period / 10 < found.late_at - next_slot < max(15 * MINUTE, period / 4)


def test_it_takes_seven_writes():
    assert not learned(steady(DAY, 6))
    assert learned(steady(DAY, 7))


@pytest.mark.parametrize("seed", range(20))
def test_writes_at_random_have_no_rhythm(seed):
    dice = Random(seed)
    assert not learned(MONDAY + dice.randrange(90 * DAY) for _ in range(300))


def test_after_friday_comes_monday():
    weekdays = [each for each in steady(DAY, 26) if as_datetime(each).weekday() < 5]
    assert learned(weekdays).expected_at == weekdays[-1] + 3 * DAY
    assert learned(weekdays[:-1]).expected_at == weekdays[-1]


def test_after_office_hours_comes_the_morning():
    hours = [each for each in steady(HOUR, 24 * 4, MONDAY) if 8 <= as_datetime(each).hour < 18]
    assert learned(hours).expected_at == hours[-1] + 15 * HOUR


def test_a_month_is_as_long_as_the_calendar_says():
    firsts = [as_time(datetime(2025, month, 1, 3, tzinfo=UTC)) for month in range(1, 10)]
    assert learned(firsts[:-1]).expected_at == firsts[-1]


def test_uneven_times_of_day_are_a_rhythm():
    *times, following = sorted(steady(DAY, 9) + steady(DAY, 9, MONDAY + 5 * HOUR))
    assert learned(times).expected_at == following


@pytest.mark.parametrize("count", [1, 60])
def test_a_rerun_or_a_backfill_moves_nothing(count):
    *nights, following = steady(DAY)
    assert learned(nights + steady(3 * MINUTE, count, nights[-1] + 9 * HOUR)).expected_at == following


@pytest.mark.parametrize("zone", ["America/Chicago", "Europe/London"])
def test_a_schedule_in_local_time_is_never_late_when_the_clocks_change(zone):
    first = datetime(2025, 10, 1, 5, tzinfo=ZoneInfo(zone))
    times = [as_time(first + timedelta(hours=3 * n)) for n in range(8 * 40)]
    assert any(b - a == 4 * HOUR for a, b in pairwise(times))
    assert all(times[n] < learned(times[:n]).late_at for n in range(8 * 20, len(times)))


def late_ones(before, after):
    times = sorted(before) + after
    expected = [learned(times[:n][-rhythm.RECENT :]) for n in range(len(before), len(times))]
    return [n for n, found in enumerate(expected) if found and found.late_at < after[n]]


@pytest.mark.parametrize(
    "before", [steady(HOUR, 24 * 28), steady(DAY, 28) + steady(DAY, 28, MONDAY + 9 * HOUR)]
)
def test_a_new_schedule_is_late_at_first_and_is_then_the_rhythm(before):
    after = steady(DAY, 20, MONDAY + 29 * DAY + 2 * HOUR)
    assert late_ones(before, after) in ([0], [0, 1])
    assert learned(before + after).period == DAY


def test_office_hours_that_move_are_late_once():
    def hours(first):
        return [each for each in steady(HOUR, 24 * 7, first) if 8 <= as_datetime(each).hour < 18]

    assert late_ones(hours(MONDAY), hours(MONDAY + WEEK + 40 * MINUTE)) == [0]


def test_three_days_a_week_have_a_weekend():
    dice = Random(0)
    times = [e + dice.randrange(HOUR) for e in steady(DAY, 90) if as_datetime(e).weekday() in (0, 2, 4)]
    assert late_ones(times[:9], times[9:]) == []


def odd_writes(counts, every=DAY):
    writes = [volume.Write(MONDAY + n * every, id_of(n), count) for n, count in enumerate(counts)]
    return [(each.opened_at - MONDAY) // every for each in volume.incidents(NIL, writes, 0)]


@pytest.mark.parametrize("odd", [0, 50, 500_000])
def test_a_count_far_from_the_usual_is_odd(odd):
    assert odd_writes([5000, 5500, 4200] * 4 + [odd, 5000]) == [12]


def test_growth_small_tables_and_quiet_weekends_are_not():
    assert odd_writes([int(1000 * 1.05**n) for n in range(2 * volume.HISTORY // 10)]) == []
    assert odd_writes([3, 0, 8, 1, 5, 0, 2, 9, 0, 14]) == []
    assert odd_writes(([9000] * 5 + [0] * 2) * 6) == []


def test_an_empty_hour_is_odd_only_the_first_time_that_it_comes():
    assert odd_writes(([9000] * 23 + [0]) * 60, HOUR) == [23]


def stuck_after(minutes):
    run = stuck.OpenRun(0, NIL, NIL, False, None, 0, [], False, NIL)
    return [each.stuck_at / MINUTE for each in stuck.of_batch([run], [each * MINUTE for each in minutes])]


def test_a_run_is_stuck_long_after_its_usual_duration():
    assert stuck_after([]) == []
    assert stuck_after([10]) == [60]
    assert stuck_after([1] * 20) == [11]
    assert stuck_after([30] * 19 + [900]) == [60]
    assert stuck_after([30] * 15 + [90] * 5) == [210]
