"""Takes a value of an expected type out of a facet, or says that the facet has the wrong shape."""

from collections.abc import Callable
from decimal import Decimal
from typing import TypeVar

from ingester.model.events import Json
from ingester.model.times import read_time

T = TypeVar("T")


class WrongShape(Exception):
    """The facet is kept, with a warning, and fills no typed column."""


def optional(read: Callable[[Json], T], value: Json) -> T | None:
    return None if value is None else read(value)


def text(value: Json) -> str:
    if type(value) is not str:
        raise WrongShape
    return value


def mapping(value: Json) -> dict[str, Json]:
    if type(value) is not dict:
        raise WrongShape
    return value


def mappings(value: Json) -> list[dict[str, Json]]:
    """A list of objects, or nothing."""
    if value is None:
        return []
    if type(value) is not list:
        raise WrongShape
    return [mapping(each) for each in value]


def texts(holder: dict[str, Json], *required: str, maybe: tuple[str, ...] = ()) -> dict[str, Json]:
    found: dict[str, Json] = {key: text(holder.get(key)) for key in required}
    return found | {key: optional(text, holder.get(key)) for key in maybe}


def flag(value: Json) -> bool:
    if type(value) is not bool:
        raise WrongShape
    return value


def number(value: Json) -> int | Decimal:
    if type(value) is not int and type(value) is not Decimal:
        raise WrongShape
    return value


def count(value: Json) -> int:
    """A whole number that fits a bigint."""
    if type(value) not in (int, Decimal) or not -(2**63) <= value < 2**63 or value != int(value):
        raise WrongShape
    return int(value)


def time(value: Json, warnings: set[str]) -> str:
    try:
        instant, codes = read_time(text(value))
    except ValueError:
        raise WrongShape from None
    warnings.update(codes)
    return instant
