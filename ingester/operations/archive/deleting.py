"""Removes a selection from the archive for good. What is left to do is noted in Postgres."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import groupby
from typing import Any, NamedTuple
from uuid import UUID

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
from pyiceberg.manifest import DataFile

from ingester.archive.catalog import EDGES, Archive
from ingester.archive.table import Change
from ingester.archive.tidy import purge
from ingester.observability.errors import UserError
from ingester.operations import rebuild
from ingester.operations.archive import editing, recall, state
from ingester.operations.delete.selection import Archived, Selection, families
from ingester.store import sql
from ingester.store.connection import Connection

Span = tuple[str | None, str | None, datetime, datetime]  # a job, and the time of a run that loses an event

_COLUMNS = "event_id", "run_id", "job_namespace", "job_name", "event_time"
_NOTE = "UPDATE store.archive SET deleting = $1::text::jsonb"


class _Deletion(NamedTuple):
    wanted: Selection
    spans: list[Span]


async def find(connection: Connection, archive: Archive, wanted: Selection) -> tuple[Selection, Archived]:
    if wanted.with_children:
        wanted = wanted._replace(runs=await _with_children(connection, archive, wanted.runs))
    count = 0
    ids: set[UUID] = set()
    jobs: set[tuple[str, str]] = set()
    for _, rows in _matches(archive, wanted):
        count += len(rows)
        if wanted.events or wanted.runs:
            ids.update(map(UUID, rows["event_id" if wanted.events else "run_id"].unique().to_pylist()))
        else:
            jobs.update(zip(rows["job_namespace"].to_pylist(), rows["job_name"].to_pylist(), strict=True))
    return wanted, Archived(count, ids, jobs)


async def delete(connection: Connection, archive: Archive, wanted: Selection, stored: Sequence[UUID]) -> None:
    if await rebuild.pending(connection):  # Postgres would refuse its own part
        raise UserError(
            "a rebuild is under way; let it end, or end it with `ingester rebuild`, and run this again"
        )
    await connection.execute(sql("archive/unnote"), stored)
    await finish(connection, archive)
    await editing.repair(connection, archive)
    spans: set[Span] = set()
    if wanted.events or wanted.runs:
        spans.update(tuple(row) for row in await connection.fetch(sql("archive/spans"), stored))
        for _, rows in _matches(archive, wanted):
            runs = recall.find_runs(archive, rows["run_id"].drop_null().unique().to_pylist())
            for _, run, namespace, name, at in zip(*rows.to_pydict().values(), strict=True):
                times = (runs[run]["first_event_at"], runs[run]["last_event_at"]) if run in runs else (at, at)
                spans.add((namespace, name, *times))
    elif not (wanted.jobs or wanted.job_namespaces):
        return
    await connection.execute(
        _NOTE, msgspec.json.encode(_Deletion(wanted, list(spans)), enc_hook=str).decode()
    )
    await finish(connection, archive)


async def finish(connection: Connection, archive: Archive) -> None:
    await editing.rederive(connection, archive)
    if not (noted := await connection.fetchval("SELECT deleting::text FROM store.archive")):
        return
    wanted, spans = msgspec.json.decode(noted, type=_Deletion)
    selected = _selects(wanted)
    for file, _ in groupby(file for file, _ in _matches(archive, wanted)):
        runs = {
            id
            for rows in archive["events"].read(file, _COLUMNS)
            for id in rows.filter(selected)["run_id"].drop_null().to_pylist()
        }
        await editing.edit_events(connection, archive, file, lambda rows: rows.filter(~selected), runs)
    for name in EDGES:
        with Change(archive[name]) as change:
            change.edit(
                ("job_namespace", "job_name", "first_seen", "last_seen"),
                lambda rows: (
                    _without_edges_of(rows, spans) if wanted.events or wanted.runs else rows.filter(~selected)
                ),
            )
            change.commit()
    for table in archive.tables.values():
        purge(table)
    await state.note(connection, archive)
    await connection.execute(_NOTE, None)


async def _with_children(connection: Connection, archive: Archive, ids: Sequence[UUID]) -> list[UUID]:
    """A tree may lie partly in each."""
    runs, found, new = archive["runs"], set(), set(ids)
    while new:
        found |= (new := new.union(await families(connection, list(new))))
        below = runs.find(runs.every_file(), "parent_run_id", [*map(str, new)], ["run_id"])
        new = {UUID(id) for _, rows in below for id in rows["run_id"].to_pylist()} - found
    return sorted(found)


def _selects(wanted: Selection) -> Any:
    """It is never null, so its opposite keeps the rest."""
    asked = (wanted.events, wanted.runs, wanted.job_namespaces, wanted.jobs)
    selected = pc.scalar(any(asked))
    for column, values in zip(_COLUMNS, asked, strict=False):
        if values:
            selected &= pc.field(column).isin(pa.array([*map(str, values)], pa.large_string()))
    return selected


def _matches(archive: Archive, wanted: Selection) -> Iterator[tuple[DataFile, pa.Table]]:
    events, selected = archive["events"], _selects(wanted)
    files: Iterable[DataFile] = events.every_file() if any(wanted) else ()
    if wanted.runs:
        files = events.files(recall.days_of(recall.find_runs(archive, [*map(str, wanted.runs)])))
    for file in files:
        for rows in events.read(file, _COLUMNS):
            if len(found := rows.filter(selected)):
                yield file, found


def _without_edges_of(rows: pa.Table, spans: list[Span]) -> pa.Table:
    """A copy does not say which runs gave an edge, only when it was first and last seen."""
    by_job = defaultdict(list)
    for namespace, name, first, last in spans:
        by_job[namespace, name].append((first, last))
    edges = zip(
        *rows.select(["job_namespace", "job_name", "first_seen", "last_seen"]).to_pydict().values(),
        strict=True,
    )
    stays = [
        not all(any(first <= at <= last for first, last in by_job.get((namespace, name), ())) for at in seen)
        for namespace, name, *seen in edges
    ]
    return rows.filter(pa.array(stays, pa.bool_()))
