"""Writes and reads one Parquet file, a row group at a time."""

import zlib
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress

import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.io import FileIO

from ingester.archive import reaching
from ingester.observability.errors import UserError

GROUP_BYTES = 16 * 2**20  # before compression
_LONG = ("payload", "error_message")
_DISTINCT = ("payload", "event_id")
_WRITING = ThreadPoolExecutor(1)  # compresses one row group while the next is read from Postgres


class NewFile:
    def __init__(self, io: FileIO, path: str, schema: pa.Schema) -> None:
        self._io, self.path = io, path
        self._waiting: list[pa.Table] = []
        self._waiting_bytes = 0
        self._written: list[Future[int]] = []  # a checksum of each row group
        self.rows = 0
        leaves = [f"{each.name}.list.element" if _is_list(each) else each.name for each in schema]
        with reaching(f"write {path}"):
            self._stream = io.new_output(path).create()
            self._writer = pq.ParquetWriter(
                self._stream,
                schema,
                data_page_version="1.0",  # Spark's Iceberg reader refuses the booleans of version 2
                compression="zstd",
                compression_level=3,
                use_dictionary=[each for each in leaves if each not in _DISTINCT],
                write_statistics=[each for each in leaves if each not in _LONG],
                write_page_checksum=True,
            )

    def add(self, rows: pa.Table) -> None:
        self._waiting.append(rows)
        self._waiting_bytes += rows.nbytes
        self.rows += len(rows)
        if self._waiting_bytes >= GROUP_BYTES:
            self.flush()

    def flush(self) -> None:
        """Ends a row group."""
        if self._waiting:
            rows, self._waiting, self._waiting_bytes = pa.concat_tables(self._waiting), [], 0
            if self._written:
                self._written[-1].result()
            self._written.append(_WRITING.submit(self._write, rows))

    def finish(self) -> None:
        """Returns once the store has given back what was written."""
        self.flush()
        written = [each.result() for each in self._written]
        with reaching(f"write {self.path}"):
            self._writer.close()
            self._stream.close()
        if [*map(_checksum, read(self._io, self.path))] != written:
            raise UserError(f"the archive: {self.path} does not read back as it was written")

    def abandon(self) -> None:
        """Left to its destructor, a stream to S3 can keep the process from ending."""
        wait(self._written)
        for each in (self._writer, self._stream):
            with suppress(Exception):  # the error that led here is the one to report
                each.close()

    def _write(self, rows: pa.Table) -> int:
        with reaching(f"write {self.path}"):
            self._writer.write_table(rows, row_group_size=len(rows))
        return _checksum(rows)


@contextmanager
def opened(io: FileIO, path: str) -> Iterator[pq.ParquetFile]:
    with reaching(f"read {path}"), io.new_input(path).open() as stream:
        yield pq.ParquetFile(stream, page_checksum_verification=True)


def read(io: FileIO, path: str, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
    with opened(io, path) as file:
        for group in range(file.num_row_groups):
            yield file.read_row_group(group, columns, use_threads=False)


def bounds(file: pq.ParquetFile, group: int, column: str) -> tuple[str, str] | None:
    """The least and the greatest value of a row group, if the file says."""
    chunks = file.metadata.row_group(group)
    found = next(
        e for e in map(chunks.column, range(chunks.num_columns)) if e.path_in_schema == column
    ).statistics
    return (found.min, found.max) if found and found.has_min_max else None


def _is_list(field: pa.Field) -> bool:
    return bool(pa.types.is_large_list(field.type) or pa.types.is_list(field.type))


def _checksum(rows: pa.Table) -> int:
    """Of the number of rows, the nulls and all text. Parquet's own checksums cover every page."""
    checksum = zlib.crc32(repr([len(rows), *(each.null_count for each in rows.columns)]).encode())
    for column in rows.columns:
        for chunk in column.chunks if pa.types.is_large_string(column.type) else ():
            if len(chunk):
                _, offsets, text = chunk.buffers()
                ends = memoryview(offsets).cast("q")
                checksum = zlib.crc32(text[ends[chunk.offset] : ends[chunk.offset + len(chunk)]], checksum)
    return checksum
