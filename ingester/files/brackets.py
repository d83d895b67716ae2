"""Finds the end of a JSON object, array or string by its brackets and quotes, a piece at a time."""

import re
from enum import Enum, auto

_IN_STRING = rb'[^"\\\n]*(?:\\.[^"\\\n]*)*'
_STRING_BODY = re.compile(_IN_STRING)
_TO_BRACKET = re.compile(rb'[^"{}\[\]]*(?:"%s"[^"{}\[\]]*)*' % _IN_STRING)
_STEP = 2**16  # the regex engine needs memory for each repetition
_OBJECT, _ARRAY, _QUOTE, _BACKSLASH, _COLON, _COMMA = b'{["\\:,'
_CLOSER_DISTANCE = 2  # in ASCII, from each opening bracket to its closing one
_SPACE = b" \t\n"


class Stop(Enum):
    CLOSED = auto()  # just past the value's end
    STRAY_OBJECT = auto()  # at a `{` that cannot belong to the value, so perhaps at the next one
    BROKEN = auto()
    NEEDS_MORE = auto()


class Brackets:
    """Checks only what it takes to find the end. Validation judges the rest."""

    def __init__(self) -> None:
        self._open = bytearray()
        self._in_string = False
        self._last = _COLON  # the latest byte that is not white space

    def scan(self, data: bytearray, at: int) -> tuple[Stop, int]:
        """Goes on from `at` for one step. Returns why it stopped, and where."""
        end = min(len(data), at + _STEP)
        opened = self._open
        while at < end:
            if self._in_string:
                at = _match_end(_STRING_BODY, data, at, end)
                if at == end or (at == end - 1 and data[at] == _BACKSLASH):
                    break
                if data[at] != _QUOTE:
                    return Stop.BROKEN, at
                self._in_string = False
            else:
                if opened and (bracket := _match_end(_TO_BRACKET, data, at, end)) > at:
                    if data[bracket - 1] not in _SPACE:
                        self._last = data[bracket - 1]
                    elif passed := data[at:bracket].rstrip():
                        self._last = passed[-1]
                    if (at := bracket) == end:
                        break
                byte = data[at]
                if byte == _QUOTE:
                    self._in_string = True
                elif byte == _OBJECT and not self._expects_value():
                    return Stop.STRAY_OBJECT, at
                elif byte in (_OBJECT, _ARRAY):
                    if len(opened) > _STEP:
                        return Stop.BROKEN, at
                    opened.append(byte)
                elif byte != opened.pop() + _CLOSER_DISTANCE:
                    return Stop.BROKEN, at
            self._last = data[at]
            at += 1
            if not opened and not self._in_string:
                return Stop.CLOSED, at
        return Stop.NEEDS_MORE, at

    def _expects_value(self) -> bool:
        return self._last in (_COLON, _ARRAY) or (self._last == _COMMA and self._open[-1] == _ARRAY)


def _match_end(pattern: re.Pattern[bytes], data: bytearray, at: int, end: int) -> int:
    match = pattern.match(data, at, end)
    assert match, "both patterns match the empty string"
    return match.end()
