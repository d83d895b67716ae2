"""What reading a file gives: messages, and the places where none could be read."""

from typing import NamedTuple


class Place(NamedTuple):
    file: str
    line: int | None = None  # None: the file as a whole
    element: int | None = None  # the index in a JSON array, which may be all on one line

    def __str__(self) -> str:
        return self.file if self.line is None else f"{self.file}:{self.line}"


class Message(NamedTuple):
    """The text of what should be one event. It is not known to be valid, or even to be JSON."""

    place: Place
    data: bytes


class Fault(NamedTuple):
    place: Place
    reason: str
    detail: str


class Unreadable(Exception):
    """The rest of a file cannot be read."""
