"""The files, folders and standard input that a command was given."""

import io
import os
import re
import select
import stat
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from ingester.files.lines import split_lines
from ingester.files.messages import Fault, Message, Place
from ingester.files.split import split
from ingester.files.text import text_chunks
from ingester.observability.errors import UserError

STDIN = Path("-")
_PATIENCE = 0.02
_EVENT_FILE = re.compile(r"\.(json|jsonl|ndjson)(\.gz)?$", re.IGNORECASE)


class Sources:
    """Finds the files at once, so that a mistyped name stops a command before it has done anything."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self.files: list[Path] = []
        self.skipped: list[Path] = []  # in a folder, but not named like a file of events
        self.bytes_read = 0
        self.before_waiting: Callable[[], None] = lambda: None  # called when a pipe has nothing for now
        self._faults: list[Fault] = []
        for path in paths:
            if path == STDIN:
                self.files.append(path)
            elif stat.S_ISDIR(_status(path).st_mode):
                self._add_folder(path)
            else:
                self.files.append(path)
        sizes = [_size(file) for file in self.files]
        self.size = None if None in sizes else sum(filter(None, sizes))  # unknown for a pipe

    def read(self, limit: int, *, raw: bool = False) -> Iterator[Message | Fault]:
        """Every message in order. One over `limit` bytes, or a file that cannot be read, is a fault."""
        yield from self._faults
        for path in self.files:
            name = "<stdin>" if path == STDIN else str(path)
            try:
                file: io.BufferedReader = io.BufferedReader(_Input(self, path))
            except OSError as error:
                yield _cannot_read(name, error)
                continue
            with file:
                chunks = text_chunks(file, translate_newlines=not raw)
                yield from (split_lines if raw else split)(name, chunks, limit)

    def _add_folder(self, folder: Path) -> None:
        def note(error: OSError) -> None:
            self._faults.append(_cannot_read(error.filename, error))

        before = len(self.files) + len(self._faults)
        for parent, folders, names in os.walk(folder, onerror=note):
            folders[:] = _visible(folders)
            self.skipped += [path for name in folders if (path := Path(parent, name)).is_symlink()]
            for name in _visible(names):
                (self.files if _EVENT_FILE.search(name) else self.skipped).append(Path(parent, name))
        if len(self.files) + len(self._faults) == before:
            raise UserError(f"{folder} holds no .json, .jsonl or .ndjson file; name the files to read")


class _Input(io.FileIO):
    """Tells its Sources how much was read, and when a pipe keeps it waiting."""

    def __init__(self, sources: Sources, path: Path) -> None:
        super().__init__(0 if path == STDIN else path, closefd=path != STDIN)
        self._sources = sources

    def readinto(self, buffer: Any, /) -> int:
        if not select.select([self], [], [], _PATIENCE)[0]:
            self._sources.before_waiting()
            select.select([self], [], [])  # a pipe may have been left non-blocking
        size = super().readinto(buffer) or 0
        self._sources.bytes_read += size
        return size


def _visible(names: list[str]) -> list[str]:
    return sorted(name for name in names if not name.startswith("."))


def _status(path: Path) -> os.stat_result:
    try:
        return path.stat()
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from error


def _size(path: Path) -> int | None:
    try:
        status = os.fstat(0) if path == STDIN else path.stat()
    except OSError:
        return 0  # reading it will say why
    return status.st_size if stat.S_ISREG(status.st_mode) else None


def _cannot_read(name: str, error: OSError) -> Fault:
    return Fault(Place(name), "unreadable", f"cannot be read: {error.strerror}")
