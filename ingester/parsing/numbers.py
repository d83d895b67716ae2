"""Reads each number as Postgres will print it, so that a stored payload has the id of the event as sent.

`1.0` and `1.50` stay as written, `1e3` becomes `1000`, and `-0.0` becomes `0.0`.
"""

from decimal import Decimal

from ingester.model.events import Rejection
from ingester.parsing.limits import max_added_digits

_NEAR = 20
_INT_DIGITS = 4300  # the most that Python turns into an int
_POSTGRES_DIGITS, _POSTGRES_PLACES = 131_072, 16_383  # before and after the point


class FarExponent(Exception):
    """Written out, the number would be much longer than its text."""


def near_number(text: str) -> int | Decimal:
    number = Decimal(text)
    if "e" in text or "E" in text:
        if abs(_exponent(number)) > _NEAR:
            raise FarExponent
        return _written_out(number)
    return number or number.copy_abs()


class Numbers:
    """Reads any number, and limits the digits that one text's far exponents stand for."""

    def __init__(self, text_bytes: int) -> None:
        self._added = 0
        self._limit = max_added_digits(text_bytes)

    def read(self, text: str) -> int | Decimal:
        number = Decimal(text)
        exponent = _exponent(number)
        if -exponent > _POSTGRES_PLACES or (number and number.adjusted() >= _POSTGRES_DIGITS):
            return number  # Postgres will refuse it
        if abs(exponent) > _NEAR:
            self._added += max(0, (abs(exponent) if number else -exponent) - len(text))
        if self._added > self._limit:
            raise Rejection("too_large", f"$ holds exponents that stand for over {self._limit} digits")
        return _written_out(number)


def integer(text: str) -> int | Decimal:
    return int(text) if len(text) <= _INT_DIGITS else Decimal(text)


def _written_out(number: Decimal) -> int | Decimal:
    if _exponent(number) < 0:
        return number or number.copy_abs()
    return integer(f"{number:f}") if number else 0


def _exponent(number: Decimal) -> int:
    return int(number.as_tuple().exponent)
