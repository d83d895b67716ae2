"""Times are kept as `2025-03-04T10:00:00.000000Z`: fixed-width UTC text that sorts as the instants do."""

import re
from datetime import UTC, datetime, timedelta

GRACE = timedelta(days=1)  # an event dated further ahead of the clock counts for no conclusion yet

_EPOCH = datetime(2000, 1, 1, tzinfo=UTC)  # Postgres's
_MICROSECOND = timedelta(microseconds=1)
_USUAL = re.compile(r"\d{4}-\d\d-\d\dT(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d{1,9})?(?:Z|\+00:00)", re.ASCII)
_ANY = re.compile(
    r"(?P<day>\d{4}-\d\d-\d\d)(?P<between>[Tt ])(?P<minute>\d\d:\d\d)"
    r"(?::(?P<second>[0-5]\d|60)(?:\.(?P<fraction>\d*))?)?"
    r"(?P<offset>[Zz]|(?P<sign>[+-])(?P<hours>[01]\d|2[0-3])(?::?(?P<minutes>[0-5]\d))?)?"
    r"(?P<extra_z>(?<=\+00:00)Z)?(?P<zone>\[[\w/+:-]{1,64}\])?",
    re.ASCII,
)
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def duration(text: str) -> timedelta | None:
    """Such as `30m` or `7d`. None if the text is no such thing."""
    found = re.fullmatch(r"([0-9]{1,20})([smhdw])", text)
    try:
        return found and timedelta(**{_UNITS[found[2]]: int(found[1])})
    except OverflowError:
        return None


def read_time(text: str) -> tuple[str, tuple[str, ...]]:
    """The instant and any warnings. Raises ValueError if the text is no time."""
    if _USUAL.fullmatch(text):
        datetime.fromisoformat(text)  # is there such a day?
        fraction = text[20 : -1 if text[-1] == "Z" else -6]
        return f"{text[:19]}.{(fraction + '000000')[:6]}Z", ()
    found = _ANY.fullmatch(text)
    if not found:
        raise ValueError("not a time")
    second, fraction = found["second"] or "00", (found["fraction"] or "")[:6]
    if second == "60":  # a leap second, which neither Python nor Postgres can hold
        second, fraction = "59", "999999"
    moment = _moment(f"{found['day']}T{found['minute']}:{second}.{fraction:0<6}")
    offset = timedelta(hours=int(found["hours"] or 0), minutes=int(found["minutes"] or 0))
    try:
        moment += offset if found["sign"] == "-" else -offset
    except OverflowError:  # the offset took it just outside the years 0001 to 9999
        moment = moment.min if moment.year == 1 else moment.max
    return write_time(moment.replace(tzinfo=UTC)), _warnings(found)


def microseconds(time: str) -> int:
    """Since 2000-01-01 UTC, which is how Postgres holds a `timestamptz`."""
    return (datetime.fromisoformat(time) - _EPOCH) // _MICROSECOND


def due_time(time: str, now: datetime) -> str | None:
    """When an event of this time begins to count for conclusions; None if it does already."""
    return write_time(datetime.fromisoformat(time) - GRACE) if time > write_time(now + GRACE) else None


def write_time(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="microseconds")[:-6] + "Z"


def _moment(text: str) -> datetime:
    if text[11:13] == "24":  # Python reads it only from 3.14 on
        raise ValueError("not a time")
    return datetime.fromisoformat(text)


def _warnings(found: re.Match[str]) -> tuple[str, ...]:
    irregular = (
        found["between"] == " "
        or found["extra_z"]
        or found["zone"]
        or found["second"] is None
        or found["fraction"] == ""
        or (found["sign"] and ":" not in found["offset"])
    )
    return ("time_format",) * bool(irregular) + ("time_without_offset",) * (not found["offset"])
