"""What reading a file gives: messages, and the places where none could be read."""

from typing import NamedTuple


class Place(NamedTuple):
    file: str
    line: int | None = None  # None: the file as a whole
    path: str = "$"  # tells apart the elements of an array, which may be all on one line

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


def too_large(place: Place, limit: int) -> Fault:
    return Fault(place, "too_large", f"$ is larger than {limit} bytes")


class Unreadable(Exception):
    """The rest of a file cannot be read."""
