"""The part of a text that is in memory: the message being read, and a little of what follows."""

import re
from collections.abc import Iterator

from ingester.files.messages import Fault, Place, Unreadable

LOOKAHEAD = 1024


class Window:
    """`data[start:cursor]` is the message so far. Once that is past the limit, only its end is looked for."""

    def __init__(self, chunks: Iterator[bytes], limit: int) -> None:
        self.data = bytearray()
        self.start = self.cursor = 0
        self.line = 1  # of `start`
        self.limit = limit
        self.overflowed = False
        self.failure: Unreadable | None = None
        self._chunks = chunks
        self._forgotten = 0

    @property
    def offset(self) -> int:
        """The cursor's distance from the start of the text."""
        return self._forgotten + self.cursor

    @property
    def full(self) -> bool:
        return self.cursor - self.start > self.limit + LOOKAHEAD

    def more(self) -> bool:
        """Reads on, and tells whether there was more. Indexes into `data` do not last through this."""
        if self.full:
            self.release()
            self.overflowed = True
        del self.data[: self.start]
        self._forgotten += self.start
        self.start, self.cursor = 0, self.cursor - self.start
        try:
            self.data += next(self._chunks)
        except StopIteration:
            return False
        except Unreadable as failure:
            self.failure = failure
            return False
        return True

    def peek(self, pattern: re.Pattern[bytes], *, lines: int = 1) -> re.Match[bytes] | None:
        """Matches at the cursor. Waits for no more than `lines` line ends, since a pipe may be slow."""
        while (
            len(self.data) - self.cursor < LOOKAHEAD
            and self.data.count(b"\n", self.cursor) < lines
            and self.more()
        ):
            pass
        return pattern.match(self.data, self.cursor, self.cursor + LOOKAHEAD)

    def seek_line_end(self, *, keep: bool = False) -> bool:
        """Moves there. With `keep`, gives up and returns False rather than overflow."""
        while (end := self.data.find(b"\n", self.cursor)) < 0:
            self.cursor = len(self.data)
            if keep and self.full:
                return False
            if not self.more():
                return True
        self.cursor = end
        return True

    def seek(self, pattern: re.Pattern[bytes]) -> None:
        """Moves to the end of the next match, or of the text."""
        while not (match := pattern.search(self.data, self.cursor)):
            self.cursor = max(self.cursor, len(self.data) - LOOKAHEAD)
            if not self.more():
                self.cursor = len(self.data)
                return
        self.cursor = match.end()

    def release(self) -> None:
        """Lets go of everything before the cursor."""
        self.line += self.data.count(b"\n", self.start, self.cursor)
        self.start = self.cursor

    def take(self, *, strip: bytes = b" \t\n") -> bytes | None:
        """The message, or None if it was too long to hold. One a little past the limit is still held."""
        data = None
        if not self.overflowed and not self.full:
            data = bytes(self.data[self.start : self.cursor]).rstrip(strip)
        self.overflowed = False
        self.release()
        return data

    def faults(self, file: str) -> Iterator[Fault]:
        """Why the text ended early, if it did."""
        if self.failure:
            yield Fault(Place(file, self.line if self.offset else None), "unreadable", str(self.failure))
