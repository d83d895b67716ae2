"""What is in the archive, and what in Postgres."""

from datetime import date
from typing import Any, NamedTuple

from ingester.archive.table import Table
from ingester.operations.archive import state
from ingester.settings import Settings
from ingester.store import sql
from ingester.store.connection import connected
from ingester.store.migrations import require_current


class Holding(NamedTuple):
    table: str
    rows: int
    files: int
    bytes: int
    first_day: date | None
    last_day: date | None
    metadata_location: str


async def status(settings: Settings) -> dict[str, Any]:
    """With no database set, only the archive's part."""
    if settings.database_url is None and settings.database_url_file is None:
        archive, postgres = state.opened(settings), None
    else:
        async with connected(settings) as connection:
            await require_current(connection)
            archive, known = await state.own_archive(connection, settings), await state.known(connection)
            cutoff = known and known["cutoff"]
            postgres = dict(*await connection.fetch(sql("archive/in_postgres"))) | {
                "last_run_at": known and known["finished_at"],
                "cutoff": cutoff,
                "events_to_archive": cutoff and await connection.fetchval(sql("archive/lacking"), cutoff),
                "is_deleting": bool(known and known["deleting"]),
            }
    tables = [_holding(each)._asdict() for each in archive.tables.values()]
    return {
        "place": archive.place,
        "namespace": settings.archive_namespace,
        "tables": tables,
        "postgres": postgres,
    }


def _holding(table: Table) -> Holding:
    files = [(each.record_count, each.file_size_in_bytes, table.days_of(each)) for each in table.every_file()]
    days = {day for _, _, span in files for day in span}
    return Holding(
        table.name,
        sum(rows for rows, _, _ in files),
        len(files),
        sum(size for _, size, _ in files),
        min(days, default=None),
        max(days, default=None),
        table.iceberg.metadata_location,
    )
