"""Finds the end of a JSON object, array or string by its brackets and quotes, a piece at a time."""

import re

from ingester.files.window import Window

_IN_STRING = rb'(?:[^"\\\n]++|\\.)*+'
_STRING_BODY = re.compile(_IN_STRING)
_TO_BRACKET = re.compile(rb'(?:[^"{}\[\]]++|"%s")*+' % _IN_STRING)
_CLOSERS = {b"{": b"}", b"[": b"]"}
_DEEPEST = 2**16


def pass_value(window: Window, next_event: re.Pattern[bytes]) -> bool:
    """Moves past the value at the cursor, or returns False where it breaks. Validation judges the rest."""
    closers: list[bytes] = []
    in_string, last = False, b":"  # the latest byte that is not white space
    while True:
        if in_string or closers:
            passed = (_STRING_BODY if in_string else _TO_BRACKET).match(window.data, window.cursor)
            assert passed, "both patterns match the empty string"
            window.cursor, last = passed.end(), passed[0].rstrip()[-1:] or last
        ahead = bytes(window.data[window.cursor : window.cursor + 2])
        if ahead in (b"", b"\\"):
            # Reading on would forget the text so far, and with it any events that a broken one swallowed.
            if (window.full and next_event.search(window.data, window.start)) or not window.more():
                return False
            continue
        byte = ahead[:1]
        if byte == b'"':
            in_string = not in_string
        elif in_string:
            return False
        elif byte in _CLOSERS:
            expected = last in b":[" or (last == b"," and closers[-1] == b"]")
            if not expected or len(closers) > _DEEPEST:
                return False
            closers.append(_CLOSERS[byte])
        elif byte != closers.pop():
            return False
        window.cursor, last = window.cursor + 1, byte
        if not closers and not in_string:
            return True
