"""Reads a file of annotations, and refuses a bad one with the entry and the key at fault."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any

from ingester.model.annotations import NEVER, Entry
from ingester.model.times import duration
from ingester.observability.errors import UserError
from ingester.parsing.name_patterns import BadPattern, postgres_regex
from ingester.parsing.site_files import numbered_tables, unknown_key

MOST_ENTRIES = 5000
_PATTERNS = "namespace", "name"
_OF_BOTH = "owners", "tags", "description", "hidden"
_KEYS = {
    "dataset": (*_PATTERNS, *_OF_BOTH, "expect_every", "fields", "dashboard"),
    "job": (*_PATTERNS, *_OF_BOTH),
    "edge": ("source", "target", "hidden"),
}


class _BadValue(ValueError):
    """The text says what is wrong, to follow the name of the key."""


def parse_annotations(text: str) -> list[Entry]:
    tables = numbered_tables(text, _KEYS, MOST_ENTRIES, ("entry", "entries"))
    return [_entry(Entry(kind, position), table) for kind, position, table in tables]


def _entry(blank: Entry, table: dict[str, Any]) -> Entry:
    keys, values = _KEYS[blank.kind], {}
    for key, value in table.items():
        if key not in keys:
            raise UserError(f"{blank}: {unknown_key(key, keys)}")
        try:
            values[key] = _READERS[key](value)
        except (_BadValue, BadPattern) as error:
            raise UserError(f"{blank}: {key} {error}") from None
    entry = blank._replace(**values)
    if entry.kind == "edge":
        if not (entry.source and entry.target):
            raise UserError(f"{blank} needs a source and a target")
    elif entry.fields and values.keys() - _PATTERNS != {"fields", "tags"}:
        raise UserError(f"{blank}: fields go with tags and nothing else; give the rest an entry of its own")
    elif not values.keys() - _PATTERNS:
        raise UserError(f"{blank} does nothing; give it one of {', '.join(_OF_BOTH)}")
    return entry


def _text(value: object) -> str:
    if not isinstance(value, str) or "\0" in value:
        raise _BadValue("must be text, with no NUL")
    return value


def _word(value: object) -> str:
    if not (text := _text(value)).strip():
        raise _BadValue("must not be empty")
    return text


def _words(value: object) -> list[str]:
    if not (listed := value if isinstance(value, list) else [value]):
        raise _BadValue("must not be empty")
    return [_word(each).strip() for each in listed]


def _pattern(value: object) -> str:
    postgres_regex(text := _text(value))  # so that a pattern means the same as in a naming rule
    return text


def _flag(value: object) -> bool:
    if not isinstance(value, bool):
        raise _BadValue("must be true or false")
    return value


def _tags(value: object) -> list[list[str]]:
    if not (value and isinstance(value, dict) and all(isinstance(e, str | int) for e in value.values())):
        raise _BadValue('must be like { tier = "gold" }; put quotes round each value, and a key with a dot')
    return [
        [_word(key), _text(each) if isinstance(each, str) else str(each).lower()]
        for key, each in value.items()
    ]


def _end(value: object) -> list[str]:
    if not isinstance(value, dict) or value.keys() != {*_PATTERNS}:
        raise _BadValue('must be like { namespace = "postgres://db:5432", name = "wh.orders" }')
    return [_word(value[key]) for key in _PATTERNS]


def _period(value: object) -> str:
    period = duration(value) if isinstance(value, str) else None
    if value != NEVER and not (period and timedelta(minutes=1) <= period <= timedelta(days=3660)):
        raise _BadValue(
            f'must be "{NEVER}", or from a minute to ten years, such as "30m", "6h", "1d" or "2w"'
        )
    return _text(value)


_READERS: dict[str, Callable[[object], Any]] = {
    "namespace": _pattern,
    "name": _pattern,
    "source": _end,
    "target": _end,
    "owners": _words,
    "fields": _words,
    "tags": _tags,
    "description": _word,
    "expect_every": _period,
    "hidden": _flag,
    "dashboard": _flag,
}
