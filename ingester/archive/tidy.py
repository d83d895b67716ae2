"""Removes a table's old snapshots, and the files that no snapshot uses. pyiceberg itself deletes no data."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import pairwise

from pyarrow.fs import FileInfo, FileSelector, FileSystem
from pyiceberg.io.pyarrow import PyArrowFileIO

from ingester.archive import reaching
from ingester.archive.table import MARK, Overtaken, Table
from ingester.observability.errors import UserError

_GRACE = timedelta(days=1)  # for queries that are under way, and other engines' writes


def tidy(table: Table) -> None:
    _remove_unused(table, datetime.now(UTC) - _GRACE)


def purge(table: Table) -> None:
    """Leaves nothing but what the table holds now."""
    current = table.iceberg.metadata.current_snapshot_id
    if kept := [name for name, ref in table.iceberg.refs().items() if ref.snapshot_id != current]:
        raise UserError(
            f"the archive: a tag or branch of table {table.name} keeps old rows ({', '.join(kept)}); "
            "drop it, and run this again"
        )
    _remove_unused(table, datetime.max.replace(tzinfo=UTC))


def require_own_location(table: Table) -> None:
    with reaching(f"list table {table.name}"):
        _listing(table)


def _listing(table: Table) -> tuple[FileSystem, list[FileInfo]]:
    """Refuses where another table has files, which would be taken for unused ones."""
    io = PyArrowFileIO(table.iceberg.io.properties)
    scheme, host, root = io.parse_location(table.iceberg.location())
    store = io.fs_by_scheme(scheme, host)
    found = [
        each
        for part, ending in (("data", ".parquet"), ("metadata", ".avro"))
        for each in store.get_file_info(FileSelector(f"{root}/{part}", True, recursive=True))
        if each.is_file and each.path.endswith(ending)
    ]
    marks = {mark[0] for each in found if (mark := MARK.match(each.base_name))}
    if marks - {table.mark}:
        raise UserError(
            f"the archive: {table.iceberg.location()} has the files of another table; bring back the "
            "catalog that knows them, or archive to another place or namespace"
        )
    return store, found


def _remove_unused(table: Table, before: datetime) -> None:
    with reaching(f"tidy table {table.name}"):
        store, listed = _listing(table)
        _expire(table, before)
        old = [each for each in listed if each.mtime < before]
        # By name, since a store may list a path in another spelling than the manifests have.
        used = {path.rpartition("/")[2] for path in _used(table)} if old else set()
        if unused := [each.path for each in old if each.base_name not in used]:
            table.commit([], [])  # whoever is still writing one of those files can no longer commit it
            for path in unused:
                with suppress(FileNotFoundError):
                    store.delete_file(path)


def _expire(table: Table, before: datetime) -> None:
    """A snapshot's age counts from when the next took its place."""
    iceberg = table.iceberg
    snapshots = sorted(iceberg.snapshots(), key=lambda each: each.sequence_number or 0)
    named = {each.snapshot_id for each in iceberg.refs().values()}
    old = [
        each.snapshot_id
        for each, later in pairwise(snapshots)
        if each.snapshot_id not in named and datetime.fromtimestamp(later.timestamp_ms / 1000, UTC) < before
    ]
    if old:
        seen = iceberg.metadata.current_snapshot_id
        iceberg.maintenance.expire_snapshots().by_ids(old).commit()
        if iceberg.metadata.current_snapshot_id != seen:
            raise Overtaken(table.name)
    table.publish()


def _used(table: Table) -> set[str]:
    io, snapshots = table.iceberg.io, table.iceberg.snapshots()
    manifests = {each.manifest_path: each for snapshot in snapshots for each in snapshot.manifests(io)}
    files = (
        entry.data_file.file_path for each in manifests.values() for entry in each.fetch_manifest_entry(io)
    )
    return {*(each.manifest_list for each in snapshots), *manifests, *files}
