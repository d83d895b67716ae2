"""JSON in and out. Numbers stay exact, and equal values always give equal bytes."""

import json
import re
from decimal import Decimal, InvalidOperation

import msgspec

from ingester.events.model import Json, Rejection

REPLACEMENT = "\ufffd"
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_MAX_DIGITS = 400  # beyond any double; writing out 1e999999 would take a megabyte


def _number(text: str) -> int | Decimal:
    """Keeps `1.0` and `1.50` as written, as Postgres does, and spells `1e3` as Postgres will."""
    number = Decimal(text)
    if "e" in text or "E" in text:
        exponent = number.as_tuple().exponent
        if isinstance(exponent, int) and exponent >= 0 and (not number or number.adjusted() <= _MAX_DIGITS):
            return int(number) if number else 0
    return number if number else number.copy_abs()


_decode = msgspec.json.Decoder(float_hook=_number).decode
canonical = msgspec.json.Encoder(order="sorted", decimal_format="number").encode


def parse(data: bytes, *, allow_nan: bool = True) -> Json:
    """The value, with whatever Postgres cannot hold replaced."""
    try:
        try:
            value = _decode(data)
        except (msgspec.DecodeError, UnicodeDecodeError):
            return _storable(_parse_leniently(data, allow_nan))
        return _storable(value) if b"\\u0000" in data else value
    except RecursionError:
        raise Rejection("too_deep", "$ is nested too deeply") from None
    except InvalidOperation:
        raise Rejection("not_json", "$ holds a number that is out of range") from None


def depth(value: Json) -> int:
    """How many objects and arrays deep the value goes."""
    count, level = 0, [value]
    while level := [each for each in level if type(each) is dict or type(each) is list]:
        count += 1
        level = [child for each in level for child in (each.values() if type(each) is dict else each)]
    return count


def deeper_than(limit: int, value: Json, encoded: bytes) -> int:
    """The value's depth if it is above the limit, else 0. Counting brackets spares most values the walk."""
    if encoded.count(b"{") + encoded.count(b"[") <= limit:
        return 0
    found = depth(value)
    return found if found > limit else 0


def has_replacement(encoded: bytes) -> bool:
    return not encoded.isascii() and REPLACEMENT.encode() in encoded


def _parse_leniently(data: bytes, allow_nan: bool) -> Json:
    """The standard library also reads NaN, lone surrogates and bare NULs."""

    def constant(_: str) -> None:
        if not allow_nan:
            raise Rejection("not_json", "$ holds NaN or Infinity, which JSON does not allow")

    try:
        # The replacement is an error wherever a NUL was not inside text.
        text = data.decode("utf-8", "surrogatepass").replace("\0", REPLACEMENT)
        return json.loads(text, parse_float=_number, parse_int=_integer, parse_constant=constant)
    except UnicodeDecodeError as error:
        raise Rejection("not_json", f"$ is not UTF-8 at byte {error.start}") from None
    except json.JSONDecodeError as error:
        problem = error.msg.removesuffix(" at").removesuffix(" starting").lower()
        raise Rejection("not_json", f"$ is not JSON: {problem} at character {error.pos}") from None


def _integer(text: str) -> int | Decimal:
    return int(text) if len(text) <= _MAX_DIGITS else Decimal(text)  # int() is quadratic, and limited


def _storable(value: Json) -> Json:
    if isinstance(value, str):
        return _UNSTORABLE.sub(REPLACEMENT, value)
    if isinstance(value, list):
        return [_storable(each) for each in value]
    if isinstance(value, dict):
        # Sorted, so that the same key wins whenever two become one.
        return {_storable(key): _storable(value[key]) for key in sorted(value)}
    return value
