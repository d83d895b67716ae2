"""Merges what batches have queued into the rows that runs share."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import msgspec

from ingester.model import shared
from ingester.model.shared import SORT_KEY_LENGTH, History, JobEdge, Named, TestResult, event_of, time_of
from ingester.producers import JOB_FACETS, VIEW_FACETS
from ingester.projector.queue import Work
from ingester.projector.session import Session, Table, columns
from ingester.rules.basics import NIL, Id, id_of

Key = tuple[Any, ...]
Rows = dict[Key, Any]

_decode_facets = msgspec.json.Decoder(dict[str, str]).decode
_SHAPE_A_DATASET = frozenset(("schema", "lifecycleStateChange", "datasetType", *VIEW_FACETS))


class Kind(NamedTuple):
    name: str  # its field in `Shared`, and its statements in `shared.sql`
    table: Table[Any]
    note: Callable[[Work, Any, Any], None] | None = None  # what follows from a row as it was and as it is


async def merge(kind: Kind, session: Session, work: Work, ids: list[Id]) -> None:
    """`ids` begin the keys of the rows."""
    wanted = set(ids)
    changes = {key: row for key, row in work.shared[kind.name].items() if key[0] in wanted}
    stored = await load(session, kind, changes)
    rows = {key: stored[key].merged(row) if key in stored else row for key, row in changes.items()}
    await save(session, kind, stored, rows)
    if kind.note:
        for key, row in rows.items():
            kind.note(work, stored.get(key), row)
    if again := {key: row for key, row in work.rederived[kind.name].items() if key[0] in wanted}:
        earlier = await rederived(session, kind, again)
        values = [
            shared.encode(earlier[key].merged(row) if key in earlier else row) for key, row in again.items()
        ]
        await session.execute("shared.save_rederived", [id_of(kind.name, key) for key in again], values)


async def load(session: Session, kind: Kind, keys: Iterable[Key]) -> Rows:
    found = await session.fetch(f"shared.{kind.name}", *columns(keys, kind.table.key))
    if kind.table.row is Named:
        return {
            (id,): Named(id, first, last, _decode_facets(facets), parent)
            for id, first, last, facets, parent in found
        }
    return {row[: kind.table.key]: tuple.__new__(kind.table.row, row) for row in found}


async def save(session: Session, kind: Kind, stored: Rows, rows: Rows) -> None:
    if kind.table.row is not Named:
        await session.sync(kind.table, stored.values(), rows.values())
        return
    changed = [row for key, row in rows.items() if row != stored.get(key)]
    encoded = [(*row[:3], msgspec.json.encode(row.facets).decode(), row.parent) for row in changed]
    await session.execute(f"shared.update_{kind.name}", encoded)


async def rederived(session: Session, kind: Kind, keys: Iterable[Key]) -> Rows:
    """What the rebuild under way has derived for these rows."""
    by_id = {id_of(kind.name, key): key for key in keys}
    found = await session.fetch("shared.rederived", list(by_id))
    return {by_id[id]: msgspec.msgpack.decode(value, type=kind.table.row) for id, value in found}


def want_facets(work: Work, of_job: bool, row: Named, known: Mapping[str, str]) -> None:
    for name, latest in row.facets.items():
        if (id := latest[SORT_KEY_LENGTH:]) != known.get(name, "")[SORT_KEY_LENGTH:]:
            work.wanted_facets.setdefault(row.id, []).append((event_of(latest), of_job, name, id))


def want_content(work: Work, row: History) -> None:
    if row.event_id:
        work.wanted_contents[row.id] = row


def _note_job(work: Work, old: Named | None, new: Named) -> None:
    if "jobType" in work.shared["jobs"][new.id,].facets:
        work.typed[new.id] = time_of(new.facets["jobType"])
    if old:
        want_facets(work, True, new, {} if new.id in work.new_jobs else old.facets)
        if JOB_FACETS.keys() & new.facets.keys() - old.facets.keys():
            work.jobs.add(new.id)


def _note_dataset(work: Work, old: Named | None, new: Named) -> None:
    if old:
        want_facets(work, False, new, {} if new.id in work.new_datasets else old.facets)
        if new.first_seen != old.first_seen:
            work.names.add(new.id)
        change = work.shared["datasets"][new.id,]
        if not _SHAPE_A_DATASET.isdisjoint(change.facets):
            work.datasets.add(new.id, change.first_seen)


def _note_history(work: Work, old: History | None, new: History) -> None:
    if not old:
        want_content(work, new)
    if new.facet == "schema":
        work.datasets.add(new.dataset_id, work.shared["history"][new.id,].first_seen)


def _note_test(work: Work, _: TestResult | None, new: TestResult) -> None:
    if new.test_id == NIL:  # its row count
        work.datasets.add(new.dataset_id, time_of(new.sort_key))


JOBS = Kind("jobs", Table("jobs", Named), _note_job)
DATASETS = Kind("datasets", Table("datasets", Named), _note_dataset)
JOB_EDGES = Kind("job_edges", Table("job_edges", JobEdge, key=3))
HISTORY = Kind("history", Table("facet_history", History), _note_history)
TESTS = Kind("tests", Table("test_results", TestResult, key=3), _note_test)
KINDS = JOBS, DATASETS, JOB_EDGES, HISTORY, TESTS
