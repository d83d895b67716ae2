"""How times, amounts and names are written. Times are in UTC, so that a shared link reads the same to all."""

import re
from datetime import UTC, datetime, timedelta

from ingester.http.page.drawing.text import cut
from ingester.model import messages

# What XML cannot hold, and the controls that would reorder the text around a name.
_UNPRINTABLE = re.compile(
    "[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_AGES = (("day", 86400), ("hour", 3600), ("minute", 60))


def printable(text: str) -> str:
    return text if text.isprintable() else _UNPRINTABLE.sub("\ufffd", text)


def moment(time: datetime) -> str:
    time = time.astimezone(UTC)
    return f"{time.day} {time:%b %Y, %H:%M:%S} UTC"


def age(time: datetime) -> str:
    seconds = (datetime.now(UTC) - time).total_seconds()
    for unit, length in _AGES:
        if abs(seconds) >= length:
            amount = counted(int(abs(seconds) // length), unit)
            return f"{amount} ago" if seconds > 0 else f"in {amount}"
    return "just now"


def duration(length: timedelta | float) -> str:
    seconds = length.total_seconds() if isinstance(length, timedelta) else length
    if seconds < 0:  # two machines' clocks
        return f"-{duration(-length)}"
    if seconds < 0.9995:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 59.95:
        return f"{seconds:.1f} s".replace(".0 ", " ")
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    parts = [(days, "d"), (hours, "h"), (minutes, "min"), (seconds, "s")]
    largest = next(place for place, (amount, _) in enumerate(parts) if amount)
    return " ".join(f"{amount} {unit}" for amount, unit in parts[largest : largest + 2] if amount)


def number(amount: float) -> str:
    return f"{amount:,.0f}"


def counted(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"


def under(name: str, parent: str | None) -> str:
    """A job's name, less that of the parent beside which it is shown."""
    return (parent and name.removeprefix(f"{parent}.")) or name


def gist(message: str, most: int | None = None) -> str:
    line = messages.gist(message)
    return cut(line, most) if most else line


def schema_of(name: str) -> str | None:
    """What a dataset's name has in common with those beside it: its schema or folder, with the separator."""
    separator = "/" if "/" in name else "."
    start = name.rstrip("/").rpartition(separator)[0]
    return start + separator if start else None


def highlighted(text: str, wanted: str) -> tuple[str, str, str]:
    """What comes before the first `wanted`, in any letter case; that; and the rest."""
    found = re.search(re.escape(wanted), text, re.IGNORECASE)
    return (text[: found.start()], found[0], text[found.end() :]) if found else (text, "", "")
