"""Finds the events in a message: behind a BOM or a schema id, inside an array, or encoded twice."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from itertools import islice

import msgspec

from ingester.model.events import Rejection
from ingester.parsing.jsontext import DECODE_ERRORS, parse
from ingester.parsing.limits import MAX_ELEMENTS, check_values

_MAX_LAYERS = 4
_FIRST = re.compile(rb"[ \t\r\n]*(.?)", re.DOTALL)
_SPACE = b" \t\r\n"
_TOKEN = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|(?P<open>[\[{])|(?P<close>[\]}])|(?P<comma>,)', re.DOTALL)
_elements = msgspec.json.Decoder(list[msgspec.Raw]).decode


def unwrap(message: bytes, *, allow_nan: bool) -> list[tuple[int | None, bytes]]:
    """The text of each event, with its place if an array held it."""
    if message[:1] == b"\0":  # Confluent's framing: a zero and a 4-byte schema id
        message = message[5:]
    found = list(islice(_inside(message, allow_nan, _MAX_LAYERS, listed=False), MAX_ELEMENTS + 1))
    if not found:
        raise Rejection("not_an_event", "$ is an empty array")
    if len(found) > MAX_ELEMENTS:
        raise Rejection("too_large", f"$ holds more than {MAX_ELEMENTS} events")
    return [(place if listed else None, text) for place, (listed, text) in enumerate(found)]


def _inside(text: bytes, allow_nan: bool, layers: int, *, listed: bool) -> Iterator[tuple[bool, bytes]]:
    text = text.removeprefix(BOM_UTF8)
    try:
        inner, is_array = _open(text, allow_nan) if layers else (None, False)
    except Rejection:
        if not listed:
            raise
        inner, is_array = None, False  # it fails again when read, as a letter of its own
    if inner is None or (listed and not inner):
        yield listed, text
    else:
        for each in inner:
            yield from _inside(bytes(each), allow_nan, layers - 1, listed=listed or is_array)


def _open(text: bytes, allow_nan: bool) -> tuple[list[bytes] | list[msgspec.Raw] | None, bool]:
    """What one layer of wrapping holds, if this is one, and whether it is an array."""
    first = _first(text)
    if first == b'"':
        inner = parse(text).encode()
        return [inner] if _first(inner.removeprefix(BOM_UTF8)) in (b"{", b"[", b'"') else None, False
    if first != b"[":
        return None, False
    return elements(text, allow_nan), True


def elements(array: bytes, allow_nan: bool) -> list[bytes] | list[msgspec.Raw]:
    """The text of each element, as it was sent. A bad one is found when it is read, and hurts only itself."""
    check_values(array)
    try:
        return _elements(array)
    except DECODE_ERRORS:
        if found := _split_by_brackets(array):
            return found
    parse(array, allow_nan=allow_nan)  # which says where it is broken
    raise Rejection("not_json", "$ is not JSON")


def _split_by_brackets(array: bytes) -> list[bytes] | None:
    """None if the array does not close where the text ends."""
    found: list[bytes] = []
    depth = start = 0
    for token in _TOKEN.finditer(array):
        kind, end = token.lastgroup, token.end()
        depth += (kind == "open") - (kind == "close")
        if (depth, kind) == (1, "open"):
            start = end
        elif (depth, kind) in ((1, "comma"), (0, "close")):
            if element := array[start : token.start()].strip(_SPACE):
                found.append(element)
            start = end
            if len(found) > MAX_ELEMENTS:
                return found
            if depth == 0:
                return found if token[0] == b"]" and not array[end:].strip(_SPACE) else None
    return None


def _first(text: bytes) -> bytes:
    found = _FIRST.match(text)
    return found[1] if found else b""
