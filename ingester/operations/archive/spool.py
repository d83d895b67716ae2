"""Holds rows between Postgres and the store, so that no lock is held while the store is slow."""

import pickle
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from tempfile import SpooledTemporaryFile
from typing import IO

import pyarrow as pa

_IN_MEMORY = 16 * 2**20


class Spool:
    """Rows, each with the name of their table. Add all, then read."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._count = file, 0

    def add(self, table: str, rows: pa.Table) -> None:
        pickle.dump((table, rows), self._file)
        self._count += 1

    def __iter__(self) -> Iterator[tuple[str, pa.Table]]:
        self._file.seek(0)
        return (pickle.load(self._file) for _ in range(self._count))


@contextmanager
def spool(events: Iterable[pa.Table] = ()) -> Iterator[Spool]:
    with SpooledTemporaryFile(_IN_MEMORY) as file:
        made = Spool(file)
        for rows in events:
            made.add("events", rows)
        yield made
