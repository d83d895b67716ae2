"""Cuts a text into its lines, and changes no byte of them."""

from collections.abc import Iterator

from ingester.files.messages import Fault, Message, Place, too_large
from ingester.files.window import Window


def split_lines(file: str, chunks: Iterator[bytes], limit: int) -> Iterator[Message | Fault]:
    """Each line that is not blank, less its LF or CRLF."""
    window = Window(_with_line_feeds(chunks), limit)
    while window.cursor < len(window.data) or window.more():
        place = Place(file, window.line)
        window.seek_line_end()
        ended = window.cursor < len(window.data)
        line = window.take(strip=b"")
        if line and ended:
            line = line.removesuffix(b"\r")
        if line is None or len(line) > limit:
            yield too_large(place, limit)
        elif line.strip():
            yield Message(place, line)
        window.cursor += ended
        window.release()
    yield from window.faults(file)


def _with_line_feeds(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """A CR alone is part of its line, unless the text starts out with no other kind of line end."""
    has_line_feeds = None
    for chunk in chunks:
        if has_line_feeds is None and (b"\n" in chunk or b"\r" in chunk):
            has_line_feeds = b"\n" in chunk
        yield chunk if has_line_feeds else chunk.replace(b"\r", b"\n")
