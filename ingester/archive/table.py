"""One table: finding rows in it, and changing it."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import date, timedelta
from typing import Any, Self
from uuid import uuid4

import pyarrow as pa
import pyarrow.compute as pc
from pyiceberg.conversions import from_bytes
from pyiceberg.exceptions import CommitFailedException
from pyiceberg.expressions.parser import parse
from pyiceberg.io.pyarrow import parquet_file_to_data_file
from pyiceberg.manifest import DataFile, DataFileContent
from pyiceberg.table import Table as Iceberg
from pyiceberg.types import PrimitiveType

from ingester.archive import folder, parquet, reaching
from ingester.observability.errors import UserError

Days = tuple[date, date]  # the first and the last
Bounds = tuple[Any, Any]
Edit = Callable[[pa.Table], pa.Table]

MARK = re.compile(r"table-[0-9a-f]{12}-")
_EPOCH = date(1970, 1, 1)
_DAY = 86_400_000_000  # microseconds
# Ids of version 7 begin with the time, so a file of only those has narrow bounds, and is seldom read.
_TIMED, _RANDOM = "-v7.parquet", "-random.parquet"
_VERSION = 14  # its place in a UUID's text
_OPEN_FILES = 4  # of one table; a store buffers some megabytes for each


class Overtaken(UserError):
    def __init__(self, name: str) -> None:
        super().__init__(f"the archive: another process changed table {name} meanwhile; run this again")


class _HasDeletes(UserError):
    def __init__(self, name: str) -> None:
        super().__init__(f"the archive: table {name} has delete files; compact it to apply them")


class Table:
    def __init__(self, name: str, iceberg: Iceberg, time: str, *, in_folder: bool) -> None:
        self.name, self.iceberg, self.time = name, iceberg, time
        self._in_folder = in_folder
        self._index: dict[str, Bounds | None] | None = None  # each file's run ids, in a tenth of its memory

    @property
    def schema(self) -> pa.Schema:
        return self.iceberg.schema().as_arrow()

    @property
    def mark(self) -> str:
        """What the names of its files begin with."""
        return f"table-{self.iceberg.metadata.table_uuid.hex[-12:]}-"

    def every_file(self) -> Iterator[DataFile]:
        """One manifest at a time, since years of them would not fit in memory."""
        io, snapshot = self.iceberg.io, self.iceberg.current_snapshot()
        with reaching(f"list table {self.name}"):
            for manifest in snapshot.manifests(io) if snapshot else ():
                for entry in manifest.fetch_manifest_entry(io):
                    if entry.data_file.content != DataFileContent.DATA:
                        raise _HasDeletes(self.name)
                    yield entry.data_file

    def files(self, spans: Collection[Days], where: str | None = None) -> list[DataFile]:
        """Those of some days that may have rows `where` that holds. Oldest first."""
        if not spans:
            return []
        first, last = min(each[0] for each in spans), max(each[1] for each in spans)
        within = f"{self.time} >= '{first}T00:00:00+00:00' AND {self.time} <= '{last}T23:59:59.999999+00:00'"
        found = [
            (each, self.days_of(each)) for each in self._scan(f"{within} AND {where}" if where else within)
        ]
        return [file for file, days in found if any(a <= days[1] and days[0] <= b for a, b in spans)]

    def days_of(self, file: DataFile) -> Days:
        if not (bounds := self._bounds(file, self.time)):
            return date.min, date.max
        return _EPOCH + timedelta(bounds[0] // _DAY), _EPOCH + timedelta(bounds[1] // _DAY)

    def read(self, file: DataFile, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
        schema = self._schema_of(columns)
        for rows in parquet.read(self.iceberg.io, file.file_path, columns):
            yield _conform(rows, schema)

    def find(
        self, files: Iterable[DataFile], key: str, ids: Collection[str], columns: Sequence[str] | None = None
    ) -> Iterator[tuple[DataFile, pa.Table]]:
        """The rows whose `key` is among `ids`, a few at a time, with their file."""
        every = sorted(ids)
        for file in files:
            for rows in self._matches(file.file_path, key, _within(every, self._bounds(file, key)), columns):
                yield file, rows

    def find_runs(self, ids: Collection[str], columns: Sequence[str]) -> Iterator[pa.Table]:
        """As `find`, in every file."""
        if self._index is None:
            self._index = {each.file_path: self._bounds(each, "run_id") for each in self.every_file()}
        every = sorted(ids)
        timed, random = ([id for id in every if (id[_VERSION] == "7") == each] for each in (True, False))
        for path, bounds in self._index.items():
            wanted = timed if path.endswith(_TIMED) else random if path.endswith(_RANDOM) else every
            if wanted := _within(wanted, bounds):
                yield from self._matches(path, "run_id", wanted, columns)

    def commit(self, added: Sequence[DataFile], removed: Sequence[DataFile]) -> None:
        """Fails if anyone else has committed since the table was loaded."""
        with reaching(f"commit to table {self.name}"):
            try:
                with self.iceberg.transaction() as transaction:
                    update = transaction.update_snapshot()
                    with update.overwrite() if removed else update.merge_append() as snapshot:
                        for file in removed:
                            snapshot.delete_data_file(file)
                        for file in added:
                            snapshot.append_data_file(file)
            except CommitFailedException:
                raise Overtaken(self.name) from None
            stored = self.iceberg.catalog.load_table(self.iceberg.name())  # with fresh credentials, too
            if stored.metadata.current_snapshot_id != snapshot.snapshot_id:
                raise Overtaken(self.name)
            self.iceberg = stored
            self.publish()
        if self._index is not None:
            self._index.update((each.file_path, self._bounds(each, "run_id")) for each in added)
            for file in removed:
                del self._index[file.file_path]

    def publish(self) -> None:
        if self._in_folder:
            folder.publish(self.iceberg)

    def _matches(
        self, path: str, key: str, ids: list[str], columns: Sequence[str] | None
    ) -> Iterator[pa.Table]:
        if not ids:
            return
        schema, values = self._schema_of(columns), pa.array(ids, pa.large_string())
        with parquet.opened(self.iceberg.io, path) as opened:
            for group in range(opened.num_row_groups):
                if _within(ids, parquet.bounds(opened, group, key)):
                    matches = pc.is_in(opened.read_row_group(group, [key])[key], values)
                    if pc.any(matches).as_py():
                        yield _conform(opened.read_row_group(group, columns).filter(matches), schema)

    def _scan(self, where: str) -> list[DataFile]:
        with reaching(f"list table {self.name}"):
            tasks = list(self.iceberg.scan(parse(where)).plan_files())
        if any(each.delete_files for each in tasks):
            raise _HasDeletes(self.name)
        return sorted((each.file for each in tasks), key=self.days_of)

    def _schema_of(self, columns: Sequence[str] | None) -> pa.Schema:
        schema = self.schema
        return pa.schema(map(schema.field, columns)) if columns else schema

    def _bounds(self, file: DataFile, column: str) -> Bounds | None:
        field = self.iceberg.schema().find_field(column)
        low, high = ((each or {}).get(field.field_id) for each in (file.lower_bounds, file.upper_bounds))
        if low is None or high is None or not isinstance(field.field_type, PrimitiveType):
            return None
        return from_bytes(field.field_type, low), from_bytes(field.field_type, high)


class Change:
    """New files, which no reader sees until `commit`. Rows should come a day at a time."""

    def __init__(self, table: Table) -> None:
        self._table, self._schema = table, table.schema
        self._open: dict[tuple[date, str], parquet.NewFile] = {}
        self._added: list[DataFile] = []
        self._removed: list[DataFile] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        while self._open:
            self._open.popitem()[1].abandon()

    def add(self, rows: pa.Table) -> None:
        rows = _conform(rows, self._schema)
        for day, of_day in _split(rows, rows[self._table.time].cast(pa.date32())):
            if self._table.name != "runs":
                self._file(day, ".parquet").add(of_day)
                continue
            versions = pc.utf8_slice_codeunits(of_day["run_id"], _VERSION, _VERSION + 1)
            for is_timed, alike in _split(of_day, pc.equal(versions, "7")):
                self._file(day, _TIMED if is_timed else _RANDOM).add(alike)

    def rewrite(self, file: DataFile, edit: Edit) -> None:
        for rows in self._table.read(file):
            self.add(edit(rows))
        self._finish_all()
        self._removed.append(file)

    def remove(self, files: Iterable[DataFile], key: str, ids: Collection[str]) -> None:
        """The rows of these files whose `key` is among `ids`."""
        values = pa.array(list(ids), pa.large_string())
        for file in dict.fromkeys(file for file, _ in self._table.find(files, key, ids, [key])):
            self.rewrite(file, lambda rows: rows.filter(pc.invert(pc.is_in(rows[key], values))))

    def edit(self, columns: Sequence[str] | None, edit: Edit) -> None:
        """Rewrites each file in which `edit`, which needs only these columns, changes anything."""
        for file in self._table.every_file():
            if any(not edit(rows).equals(rows) for rows in self._table.read(file, columns)):
                self.rewrite(file, edit)

    def flush(self) -> None:
        """Frees the memory of the rows that were added."""
        for file in self._open.values():
            file.flush()

    def commit(self) -> None:
        self._finish_all()
        if self._added or self._removed:
            self._table.commit(self._added, self._removed)
        self._added, self._removed = [], []

    def _file(self, day: date, ending: str) -> parquet.NewFile:
        for (other, _), file in self._open.items():
            if other != day:
                file.flush()
        if (day, ending) not in self._open:
            if len(self._open) >= _OPEN_FILES:  # a few long runs must not cut the main day into small files
                self._finish(min(self._open, key=lambda each: self._open[each].rows))
            iceberg = self._table.iceberg
            path = f"{iceberg.location()}/data/{day}/{self._table.mark}{uuid4()}{ending}"
            self._open[day, ending] = parquet.NewFile(iceberg.io, path, self._schema)
        return self._open[day, ending]

    def _finish_all(self) -> None:
        for each in list(self._open):
            self._finish(each)

    def _finish(self, which: tuple[date, str]) -> None:
        file, iceberg = self._open[which], self._table.iceberg
        file.finish()
        del self._open[which]
        with reaching(f"read {file.path}"):
            self._added.append(parquet_file_to_data_file(iceberg.io, iceberg.metadata, file.path))


@contextmanager
def changing(*tables: Table) -> Iterator[dict[str, Change]]:
    with ExitStack() as stack:
        yield {each.name: stack.enter_context(Change(each)) for each in tables}


def _within(ids: list[str], bounds: Bounds | None) -> list[str]:
    return ids[bisect_left(ids, bounds[0]) : bisect_right(ids, bounds[1])] if bounds else ids


def _split(rows: pa.Table, keys: pa.ChunkedArray) -> Iterator[tuple[Any, pa.Table]]:
    distinct = pc.unique(keys)
    for key in distinct:
        yield key.as_py(), rows if len(distinct) == 1 else rows.filter(pc.equal(keys, key))


def _conform(rows: pa.Table, schema: pa.Schema) -> pa.Table:
    """A column that came after these rows is null in them."""
    names = set(rows.column_names)
    columns = [rows[each.name] if each.name in names else pa.nulls(len(rows), each.type) for each in schema]
    return pa.Table.from_arrays(columns, schema=schema)
