"""When simulated pipelines start."""

from collections.abc import Callable, Iterator
from datetime import date, datetime, timedelta
from random import Random
from typing import NamedTuple
from zoneinfo import ZoneInfo

from ingester.rules.basics import HOUR, Time
from ingester.rules.incidents import DAY, MINUTE, WEEK, as_datetime, as_time

ZONES = ("UTC", "America/New_York", "America/Chicago", "Europe/Berlin", "Europe/London", "Asia/Kolkata")


class Rhythm(NamedTuple):
    share: int  # of pipelines, in percent
    period: int  # 0 for none
    minutes: Callable[[int], list[int]] = lambda first: [first]  # of the local day, given a random one
    days: Callable[[date, int], bool] = lambda day, lot: True


def _every(step: int, hours: range = range(24)) -> Callable[[int], list[int]]:
    return lambda first: [each for each in range(first % step, 1440, step) if each // 60 in hours]


def _is_weekday(day: date, _: int) -> bool:
    return day.weekday() < 5


RHYTHMS = {
    "every ten minutes": Rhythm(4, 10 * MINUTE, _every(10)),
    "every 15 minutes in office hours": Rhythm(1, 15 * MINUTE, _every(15, range(8, 19)), _is_weekday),
    "hourly": Rhythm(12, HOUR, _every(60)),
    "hourly in office hours": Rhythm(4, HOUR, _every(60, range(8, 19)), _is_weekday),
    "every six hours": Rhythm(5, 6 * HOUR, _every(360)),
    "twice a day, unevenly": Rhythm(2, 8 * HOUR, lambda first: [first % 720, first % 720 + 480]),
    "nightly": Rhythm(36, DAY),
    "five days a week": Rhythm(15, DAY, days=lambda day, lot: (day.weekday() + lot % 2) % 7 < 5),
    "three days a week": Rhythm(2, 2 * DAY, days=lambda day, _: day.weekday() in (0, 2, 4)),
    "weekly": Rhythm(7, WEEK, days=lambda day, lot: day.weekday() == lot % 7),
    "monthly": Rhythm(4, 30 * DAY, days=lambda day, lot: day.day == 1 + lot % 28),
    "none": Rhythm(8, 0),
}


def any_rhythm(dice: Random) -> str:
    return dice.choices(list(RHYTHMS), [each.share for each in RHYTHMS.values()])[0]


def slots(name: str, zone: str, since: Time, until: Time, dice: Random) -> list[Time]:
    """As cron has them: in local time, so an hour is lost or comes twice when the clocks change."""
    rhythm = RHYTHMS[name]
    if not rhythm.period:
        return list(_at_random(since, until, dice))
    minutes, lot, local = rhythm.minutes(dice.randrange(1440)), dice.randrange(1000), ZoneInfo(zone)
    first = as_datetime(since).date()
    found = {
        as_time(datetime(day.year, day.month, day.day, *divmod(minute, 60), tzinfo=local, fold=fold))
        for n in range(-1, (until - since) // DAY + 2)
        if rhythm.days(day := first + timedelta(days=n), lot)
        for minute in minutes
        for fold in ((0, 1) if rhythm.period <= HOUR else (0,))
    }
    return sorted(each for each in found if since <= each < until)


def _at_random(since: Time, until: Time, dice: Random) -> Iterator[Time]:
    """From one in twenty minutes to one a week. Half of such tables are written only by day."""
    mean, by_day = 20 * MINUTE * 500 ** dice.random(), dice.random() < 0.5
    while (since := since + int(dice.expovariate(1 / mean))) < until:
        if not by_day or 8 * HOUR < since % DAY < 18 * HOUR:
            yield since
