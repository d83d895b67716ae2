"""A request's parameters, from its path or else its query. A bad one is a 400 that names it."""

import re
from collections.abc import Collection
from datetime import UTC, datetime
from typing import TypeVar
from uuid import UUID

from aiohttp import web

T = TypeVar("T", bound=str)

LARGEST = 2**31 - 1  # of Postgres's integers
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def bad(name: str, problem: str) -> web.HTTPBadRequest:
    return web.HTTPBadRequest(text=f"{name} {problem}")


def text(request: web.Request, name: str) -> str | None:
    """An empty one counts as absent, as forms send it."""
    value = request.match_info.get(name) or request.query.get(name)
    if value and _UNSTORABLE.search(value):
        raise bad(name, "must be UTF-8 text without NUL")
    return value or None


def required(request: web.Request, name: str) -> str:
    if (value := text(request, name)) is None:
        raise bad(name, "is required")
    return value


def integer(request: web.Request, name: str, default: int, *, least: int = 0, most: int = LARGEST) -> int:
    if (value := text(request, name)) is None:
        return default
    if not re.fullmatch(r"-?[0-9]{1,19}", value) or not least <= int(value) <= most:
        raise bad(name, f"must be a whole number from {least} to {most}")
    return int(value)


def choice(request: web.Request, name: str, choices: Collection[T]) -> T | None:
    """In any letter case."""
    if (value := text(request, name)) is None:
        return None
    for each in choices:
        if each.lower() == value.lower():
            return each
    raise bad(name, f"must be one of {', '.join(choices)}")


def flag(request: web.Request, name: str) -> bool:
    return choice(request, name, ("true", "false")) == "true"


def uuid(request: web.Request, name: str) -> UUID:
    try:
        return UUID(required(request, name))
    except ValueError:
        raise bad(name, "must be a UUID") from None


def moment(request: web.Request, name: str) -> datetime | None:
    """A date, or a time; without an offset, in UTC."""
    if (value := text(request, name)) is None:
        return None
    try:
        found = datetime.fromisoformat(
            re.sub(r"(:\d\d(?:\.\d+)?) (?=\d\d:?\d\d$)", r"\1+", value)
        )  # a bare +
        return found.replace(tzinfo=found.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        raise bad(name, "must be a date or time such as 2025-01-31 or 2025-01-31T08:00:00Z") from None
