"""Masks the secrets in the archive, as a rebuild does in Postgres. A rerun finds only what is left."""

from collections.abc import Iterator
from functools import cache, partial

import pyarrow as pa
from pyiceberg.manifest import DataFile

from ingester.archive.catalog import EDGES, Archive
from ingester.archive.table import Change
from ingester.archive.tidy import purge
from ingester.model.events import Event
from ingester.model.ids import hyphenated
from ingester.operations.archive import deleting, editing, recall, state
from ingester.operations.archive.recall import Row
from ingester.operations.stored_events import StoredEvents
from ingester.parsing.masking import Masker
from ingester.settings.parsing import ParsingSettings
from ingester.store.connection import Connection


async def mask(connection: Connection, archive: Archive, masking: ParsingSettings) -> int:
    """Returns how many events had a secret."""
    await connection.execute("DELETE FROM store.archived")  # any run may change, on either side
    await deleting.finish(connection, archive)
    await editing.repair(connection, archive)
    stored, count = StoredEvents(connection, masking), 0
    for file in archive["events"].every_file():
        count += await _mask_events(connection, archive, file, stored)
    for name in EDGES:
        with Change(archive[name]) as change:
            change.edit(None, partial(_with_masked_names, Masker(masking)))
            change.commit()
    for table in archive.tables.values():
        purge(table)
    await state.note(connection, archive)
    return count


async def _mask_events(connection: Connection, archive: Archive, file: DataFile, stored: StoredEvents) -> int:
    events = archive["events"]
    new_ids: dict[str, str] = {}
    runs: set[str | None] = set()
    for row in (row for rows in events.read(file) for row in _each(rows)):
        if (arrival := recall.arrival(stored, row)) and hyphenated(arrival.event.id) != row["event_id"]:
            masked = _columns(arrival.event)
            new_ids[row["event_id"]] = masked["event_id"]
            runs.update((row["run_id"], masked["run_id"]))
    if not new_ids:
        return 0
    # Events that differed only in a secret are now one.
    twins = events.find(events.files([events.days_of(file)]), "event_id", new_ids.values(), ["event_id"])
    taken = {id for _, rows in twins for id in rows["event_id"].to_pylist()}

    def edit(rows: pa.Table) -> pa.Table:
        kept = []
        for row in _each(rows):
            if not (id := new_ids.get(row["event_id"])):
                kept.append(row)
            elif id not in taken and (arrival := recall.arrival(stored, row)):
                taken.add(id)
                kept.append(row | _columns(arrival.event))
        return pa.Table.from_pylist(kept, rows.schema)

    await editing.edit_events(connection, archive, file, edit, [id for id in runs if id])
    return len(new_ids)


def _each(rows: pa.Table) -> Iterator[Row]:
    return (row for batch in rows.to_batches(500) for row in batch.to_pylist())


def _columns(event: Event) -> Row:
    """Those of `lineage.events` that a secret can bear on."""
    return {
        "event_id": hyphenated(event.id),
        "run_id": event.run_id,
        "job_namespace": event.job and event.job.namespace,
        "job_name": event.job and event.job.name,
        "producer": event.producer,
        "warnings": event.warnings,
        "payload": event.payload.decode(),
    }


def _with_masked_names(masker: Masker, rows: pa.Table) -> pa.Table:
    masked = cache(lambda name: masker.mask_names(*name) if name[0] is not None else name)
    columns = dict(zip(rows.column_names, rows.columns, strict=True))
    for column in (each for each in rows.column_names if each.endswith("_namespace")):
        pair = column, column.removesuffix("space")
        names = [*map(masked, zip(*(rows[each].to_pylist() for each in pair), strict=True))]
        for place, each in enumerate(pair):
            columns[each] = pa.array([name[place] for name in names], rows[each].type)
    return pa.Table.from_pydict(columns, rows.schema)
