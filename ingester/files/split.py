"""Cuts a text into messages: any mixture of JSON Lines, arrays, Marquez's exports and pretty-printed events.

A sound value ends where its brackets close, however it is laid out. A broken one ends where the layout
says that the next begins: with its line, or, if it is pretty-printed, at the next `{` indented no deeper.
"""

import re
from collections.abc import Iterator

import msgspec

from ingester.files.brackets import Brackets, Stop
from ingester.files.messages import Fault, Message, Place, too_large
from ingester.files.window import LOOKAHEAD, Window

_BOM = rb"\xef\xbb\xbf"  # also in the middle, where files were joined
_KEY = rb'"[^"\n]*"[ \t]*:'
_BETWEEN = re.compile(rb"(?:[ \t,\x1a\x1e]|%s)*(\n*)" % _BOM)  # with DOS's end mark and RFC 7464's separator
_LITERAL = re.compile(rb"(?:null|true|false|-?[0-9][0-9.eE+-]*)(?=[ \t]*[,\]\n])")
_ARRAY_START = re.compile(rb'\[[ \t]*(?:[\n{\]"]|\Z|%s[ \t]*,)' % _LITERAL.pattern)  # not `[INFO] …`
_IN_ARRAY = re.compile(rb"\s*[,\]]")
_MEMBER = re.compile(_KEY)
# After a closing brace, these show that it was one too many.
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
        self._last_was_sound = True
        self._scanned_in_vain = 0  # text before this offset is not scanned again, which keeps the time linear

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
        self._element, self._last_was_sound = 0, True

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
        self._last_was_sound = self._pass_value(first)
        data = window.take()
        if data is None or len(data) > window.limit:
            return too_large(place, window.limit)
        return Message(place, data.removesuffix(b",") if self._array_line else data)

    def _pass_value(self, first: bytes) -> bool:
        """Moves the cursor to the end of the message, and tells whether its brackets were sound."""
        window = self._window
        if first == b"{" and self._first_on_line and self._pass_whole_line():
            return True
        if first == b'"' and window.peek(_MEMBER):  # an event that has lost its opening brace
            self._pass_by_layout(max(self._indent - 1, 0))
        elif first == b"{" or (self._array_line and first in b'["'):
            if self._pass_by_brackets():
                return True
            self._pass_by_layout(self._indent)
        elif self._array_line and (literal := window.peek(_LITERAL)):
            window.cursor = literal.end()
            return True
        else:
            window.seek_line_end()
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
        if window.offset < self._scanned_in_vain:
            return False
        stop = self._scan()
        if stop is Stop.CLOSED and not self._closed_early() and not self._closed_by_export():
            return True
        on_one_line = window.data.find(b"\n", window.start, window.cursor) < 0
        if stop is Stop.STRAY_OBJECT and on_one_line and self._array_line and not self._first_on_line:
            return True  # an array on one line has no layout to go by
        self._scanned_in_vain = window.offset
        window.cursor = window.start
        return False

    def _scan(self) -> Stop:
        window, brackets = self._window, Brackets()
        while True:
            stop, window.cursor = brackets.scan(window.data, window.cursor)
            if stop is not Stop.NEEDS_MORE:
                return stop
            if len(window.data) - window.cursor > 1:
                continue
            # Reading on would forget the text so far, and with it any messages that a broken one swallowed.
            if window.full and _next_message(self._indent).search(window.data, window.start):
                return Stop.BROKEN
            if not window.more():
                return Stop.BROKEN

    def _closed_early(self) -> bool:
        window = self._window
        if window.peek(_LEFTOVER_ON_LINE):
            return True
        line_end = window.data.rfind(b"\n", window.start, window.cursor)
        deeper_than_it_opened = line_end >= 0 and window.cursor - line_end - 2 > self._indent
        return deeper_than_it_opened and bool(window.peek(_LEFTOVER_BELOW, lines=2))

    def _closed_by_export(self) -> bool:
        """An event that is cut short inside a list borrows the export's own `]}`, at the margin."""
        window = self._window
        if not (self._array_line and self._array_path != "$" and self._indent):
            return False
        return window.data.endswith(b"\n}", 0, window.cursor) and not window.peek(_IN_ARRAY, lines=3)

    def _pass_by_layout(self, indent: int) -> None:
        window = self._window
        window.seek_line_end()
        if window.peek(_continuation(indent), lines=3):
            window.seek(_next_message(indent))

    def _unclosed_array(self) -> Iterator[Fault]:
        # After a broken last element this would only say the same again.
        if self._array_line and self._last_was_sound:
            detail = "the array that starts here is never closed; is the file cut short?"
            yield Fault(Place(self._file, self._array_line), "unreadable", detail)


def _continuation(indent: int) -> re.Pattern[bytes]:
    """At a line's end: the next line is a member, a closing brace, or deeper without being an event."""
    return re.compile(rb"\s*\n(?:[ \t]*(?:%s|\})|[ \t]{%d,}(?![ \t]|\{[^\n]))" % (_KEY, indent + 1))


def _next_message(indent: int) -> re.Pattern[bytes]:
    """Ends where the next message or array starts, or where the array around this message ends."""
    margin = rb"\n[ \t]{0,%d}" % indent
    array_end = rb"|(?=\n[ \t]{0,%d}\])" % (indent - 1) if indent else b""
    return re.compile(rb"(?=%s(?:%s)?[{\[])|%s\}(?=[ ,]*\{)%s" % (margin, _BOM, margin, array_end))
