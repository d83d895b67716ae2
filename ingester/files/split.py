"""Cuts a text into messages: any mixture of JSON Lines, arrays, Marquez's exports and pretty-printed events.

A sound value ends where its brackets close, however it is laid out. A broken one ends with its line, or,
if it is pretty-printed, with the lines indented under it.
"""

import re
from collections.abc import Iterator

import msgspec

from ingester.files.brackets import pass_value
from ingester.files.messages import Fault, Message, Place, too_large
from ingester.files.window import LOOKAHEAD, Window

_BOM = rb"\xef\xbb\xbf"  # also in the middle, where files were joined
_KEY = rb'"[^"\n]*"[ \t]*:'
_BETWEEN = re.compile(rb"(?:[ \t,\x1a\x1e]|%s)*(\n*)" % _BOM)  # with DOS's end mark and RFC 7464's separator
_LITERAL = re.compile(rb"(?:null|true|false|-?[0-9][0-9.eE+-]*)(?=[ \t]*[,\]\n])")
_ARRAY_START = re.compile(rb'\[[ \t]*(?:[\n{\]"]|\Z|%s[ \t]*,)' % _LITERAL.pattern)  # not `[INFO] …`
_LEFTOVER_ON_LINE = re.compile(rb"[ \t,]*(?:\}|%s)|[ \t]*[^\s,{\[\]\x1a\x1e\xef]" % _KEY)
_LEFTOVER_BELOW = re.compile(rb"[\s,]*(?:\}|%s)" % _KEY)
# Marquez's export is an array in longer brackets: {"events": [...], "totalCount": 2}, in either order.
_COUNT = rb'"totalCount"\s*:\s*\d+\s*'
_EVENT_START = rb'\{\s*"(?:eventType|eventTime|producer|schemaURL|run|job|dataset|inputs|outputs)"'
_EXPORT_END = re.compile(rb"\]\s*(?:,\s*%s)?\}" % _COUNT)
_EXPORT_START = re.compile(
    rb'\{\s*(?:%s,\s*)?"events"\s*:\s*\[(?=\s*(?:%s|%s))' % (_COUNT, _EVENT_START, _EXPORT_END.pattern)
)
_PERHAPS_EXPORT = re.compile(rb'\{\s*(?:"events"|"totalCount"|"?\w*\Z)')
_WHOLE_VALUE = msgspec.json.Decoder(msgspec.Raw)


def split(file: str, chunks: Iterator[bytes], limit: int) -> Iterator[Message | Fault]:
    """The messages in UTF-8 text with LF line ends. One longer than `limit` bytes is a fault."""
    return _Splitter(file, Window(chunks, limit)).messages()


class _Splitter:
    def __init__(self, file: str, window: Window) -> None:
        self._file = file
        self._window = window
        self._indent = 0
        self._first_on_line = True
        self._array_line: int | None = None
        self._array_path = "$"
        self._element = 0
        # Offsets up to which scans have failed. No text gets a third, which keeps the time linear.
        self._failed_once = self._failed_twice = 0

    def messages(self) -> Iterator[Message | Fault]:
        window = self._window
        while first := self._next_start():
            at_margin = self._first_on_line and not self._indent
            if first == b"[" and (at_margin or not self._array_line) and window.peek(_ARRAY_START):
                yield from self._open_array("$")
                window.cursor += 1
            elif first == b"{" and (at_margin or not self._array_line) and (export := self._export_start()):
                yield from self._open_array("$.events")
                window.cursor = export.end()
            elif first == b"]" and self._array_line:
                export = None if self._array_path == "$" else window.peek(_EXPORT_END, lines=LOOKAHEAD)
                self._array_line = None
                window.cursor = export.end() if export else window.cursor + 1
            else:
                yield self._message(first)
            self._first_on_line = False
        yield from window.faults(self._file) if window.failure else self._unclosed_array()

    def _export_start(self) -> re.Match[bytes] | None:
        """Looks far ahead only if it must, since that waits for a slow pipe."""
        return self._window.peek(_PERHAPS_EXPORT) and self._window.peek(_EXPORT_START, lines=LOOKAHEAD)

    def _open_array(self, path: str) -> Iterator[Fault]:
        yield from self._unclosed_array()
        self._array_line, self._array_path = self._window.line, path
        self._element = 0

    def _next_start(self) -> bytes:
        """Moves past what lies between messages, and returns the byte there, or none at the end."""
        window = self._window
        while (gap := window.peek(_BETWEEN)) and gap.end() > window.cursor:
            if gap[1]:
                self._first_on_line, self._indent = True, 0
            elif self._first_on_line:
                self._indent += gap[0].count(b" ") + gap[0].count(b"\t")
            window.cursor = gap.end()
            window.release()
        window.release()
        return bytes(window.data[window.cursor : window.cursor + 1])

    def _message(self, first: bytes) -> Message | Fault:
        window = self._window
        path = f"{self._array_path}[{self._element}]" if self._array_line else "$"
        place = Place(self._file, window.line, path)
        self._element += 1
        if not self._pass_value(first):
            window.seek_line_end()
            if window.peek(_member_or_end(self._indent), lines=2):
                window.seek(_end_of_indented(self._indent))
            elif self._array_line and not self._first_on_line and first in b'{["':
                window.take()
                self._array_line = None
                detail = "has a wrong bracket or quote; correct it, as the rest of its line is not read"
                return Fault(place, "not_json", f"{path} {detail}")
        data = window.take()
        if data is None or len(data) > window.limit:
            return too_large(place, window.limit)
        return Message(place, data.removesuffix(b",") if self._array_line else data)

    def _pass_value(self, first: bytes) -> bool:
        """Moves the cursor to the end of the message, if its brackets are sound."""
        if first == b"{" and self._first_on_line and self._pass_whole_line():
            return True
        if first == b"{" or (self._array_line and first in b'["'):
            return self._pass_by_brackets()
        if self._array_line and (literal := self._window.peek(_LITERAL)):
            self._window.cursor = literal.end()
            return True
        return False

    def _pass_whole_line(self) -> bool:
        """The fast path, for a line that is one JSON value."""
        window = self._window
        if window.seek_line_end(keep=True) and not window.full:
            if window.data[window.cursor - 1] == ord(","):
                window.cursor -= 1
            try:
                _WHOLE_VALUE.decode(window.data[window.start : window.cursor])
            except (ValueError, RecursionError):
                pass
            else:
                return True
        window.cursor = window.start
        return False

    def _pass_by_brackets(self) -> bool:
        """On failure, goes back to the start of the message if that is still in memory."""
        window = self._window
        if window.offset < self._failed_twice:
            return False
        if pass_value(window, _next_event(self._indent)) and not self._closed_early():
            return True
        self._failed_twice, self._failed_once = sorted((self._failed_once, window.offset))
        window.cursor = window.start
        return False

    def _closed_early(self) -> bool:
        """With one brace too many, the first part of an event could pass for all of it."""
        window = self._window
        if window.peek(_LEFTOVER_ON_LINE):
            return True
        line_end = window.data.rfind(b"\n", window.start, window.cursor)
        deeper_than_it_opened = line_end >= 0 and window.cursor - line_end - 2 > self._indent
        return deeper_than_it_opened and bool(window.peek(_LEFTOVER_BELOW, lines=2))

    def _unclosed_array(self) -> Iterator[Fault]:
        if self._array_line:
            detail = "the array that starts here is never closed; is the file cut short?"
            yield Fault(Place(self._file, self._array_line), "unreadable", detail)


def _next_event(indent: int) -> re.Pattern[bytes]:
    return re.compile(rb"\n[ \t]{0,%d}\{" % indent)


def _member_or_end(indent: int) -> re.Pattern[bytes]:
    return re.compile(rb'\n[ \t]{%d}(?:[ \t]+"|\})' % indent)


def _end_of_indented(indent: int) -> re.Pattern[bytes]:
    """Ends after a closing brace, or before any other line, that is indented no deeper."""
    return re.compile(rb"\n[ \t]{0,%d}\}|(?=\n[ \t]{0,%d}[^\s}])" % (indent, indent))
