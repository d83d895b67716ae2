"""Derives the rows of some jobs and datasets again, from every stored event that names them."""

from collections.abc import Collection, Container
from typing import Any
from uuid import UUID

from ingester.model.merge import Changes
from ingester.model.shared import Named
from ingester.operations.delete.transactions import transaction
from ingester.operations.stored_events import StoredEvents
from ingester.projector import copies, queue, shared
from ingester.projector.session import Session, raw_values
from ingester.projector.shared import DATASETS, HISTORY, JOB_EDGES, JOBS, TESTS, Rows
from ingester.rules.basics import NIL, Id, Time
from ingester.store import sql
from ingester.store.connection import Connection

_WITNESSES = "SELECT ARRAY(SELECT store.witnesses($1, $2))"
_SPANS = ("first_seen", "last_seen"), ("first_read", "last_read")


class _Outdated(Exception):
    """Events have come or gone in a way that the rows in hand do not show."""


async def repair(connection: Connection, jobs: list[UUID], datasets: list[UUID]) -> None:
    async with raw_values(connection):
        while True:
            try:
                return await _Repair(
                    connection, *([id.bytes for id in ids] for ids in (jobs, datasets))
                ).run()
            except _Outdated:
                pass


class _Repair:
    def __init__(self, connection: Connection, jobs: list[Id], datasets: list[Id]) -> None:
        self._connection, self._session = connection, Session(connection, 0)
        self._jobs, self._datasets = jobs, datasets
        self._events = StoredEvents(connection)
        self._read: set[Id] = set()
        self._derived = queue.Changes()

    async def run(self) -> None:
        """History is read before the projector is kept waiting. It has merged only what is stored by then,
        and later merges the rest into the new rows."""
        await self._read_new_events()
        await transaction(self._connection, self._replace, projects=True)

    async def _read_new_events(self) -> None:
        ids = set(await self._connection.fetchval(_WITNESSES, self._jobs, self._datasets))
        if self._read - ids:  # by a prune, or another delete
            raise _Outdated
        jobs, datasets = set(self._jobs), {*self._datasets, NIL}
        async for portion in self._events.portions(list(ids - self._read)):
            rows = Changes(map(self._events.arrival, portion)).shared_rows()
            self._derived.add(
                rows._replace(
                    jobs=[each for each in rows.jobs if each.id in jobs],
                    datasets=[each for each in rows.datasets if each.id in datasets],
                    job_edges=[each for each in rows.job_edges if each.job_id in jobs],
                    history=[each for each in rows.history if each.dataset_id in datasets],
                    tests=[each for each in rows.tests if each.dataset_id in datasets],
                )
            )
        self._read = ids

    async def _replace(self) -> None:
        connection, session, owners = self._connection, self._session, (self._jobs, self._datasets)
        await self._read_new_events()
        keys = [[(id,) for id in ids] for ids in owners] + [*await _one(connection, "rows", *owners)]
        stored = {
            kind.name: await shared.load(session, kind, own)
            for kind, own in zip((JOBS, DATASETS, JOB_EDGES, HISTORY, TESTS), keys, strict=True)
        }
        rows = await self._new_rows(stored)

        forgotten = [id for (id,) in stored[HISTORY.name].keys() - rows[HISTORY.name]]
        await connection.execute(sql("delete/history"), forgotten)
        work = queue.Work(0)
        for kind in (JOBS, DATASETS):
            for key, old in stored[kind.name].items():
                new = rows[kind.name].setdefault(key, Named(old.id, None, None, {}, None))
                shared.want_facets(work, kind is JOBS, new, old.facets)
        for kind in shared.KINDS:
            await shared.save(session, kind, stored[kind.name], rows[kind.name])
        await copies.copy(session, work, sorted(copies.wanted(work)))
        await connection.execute(sql("delete/copies"), *owners)

        results = set(stored[TESTS.name].values()) ^ set(rows[TESTS.name].values())
        await connection.execute(sql("delete/queue"), *owners, list({e.run_id for e in results} - {None}))
        if unnamed := [each.id for each in rows[JOBS.name].values() if each.first_seen is None]:
            await connection.execute("SELECT store.shut_out_writers()")
            if await connection.fetchval(_WITNESSES, unnamed, []):
                raise _Outdated
            await connection.execute("DELETE FROM store.jobs WHERE id = ANY ($1)", unnamed)

    async def _new_rows(self, stored: dict[str, Rows]) -> dict[str, Rows]:
        """What pruned events left stays as a prune would leave it: on a job or dataset that is in use."""
        sort_keys = [key for own in stored.values() for row in own.values() for key in row.sort_keys()]
        horizon, *lists = await _one(self._connection, "pruned", sort_keys)
        pruned, deleted_at = map(set, lists)
        in_use = {id for (id,) in self._derived[DATASETS.name]}
        rows: dict[str, Rows] = {name: {} for name in stored}
        for name, own in stored.items():
            for key, old in own.items():
                new = self._derived[name].get(key)
                if name == HISTORY.name and new:
                    new = new._replace(detail=old.detail)
                is_datasets = name == TESTS.name or (name == HISTORY.name and old.job_id == NIL)
                may_stay = new or (is_datasets and old.dataset_id in in_use)
                kept = may_stay and _without(old.left_over(horizon, pruned), deleted_at)
                if row := (kept.merged(new) if kept and new else kept or new):
                    rows[name][key] = row
        # A result that was dated too far ahead when it came is derived under another key now.
        tests = {key[:2] for key in stored[TESTS.name]}
        for key, new in self._derived[TESTS.name].items():
            if key[:2] in tests and key not in stored[TESTS.name]:
                earlier = (await shared.load(self._session, TESTS, [key])).get(key)
                rows[TESTS.name][key] = earlier.merged(new) if earlier else new
        return rows


async def _one(connection: Connection, statement: str, *arguments: Collection[Any]) -> Any:
    return await connection.fetchrow(sql(f"delete/{statement}"), *arguments)


def _without(row: Any, deleted_at: Container[Time]) -> Any:
    """A row that pruned events may have left, less the times that deleted ones gave it."""
    for span in _SPANS:
        if hasattr(row, span[0]):
            times = [at for end in span if (at := getattr(row, end)) is not None and at not in deleted_at]
            row = row._replace(**{span[0]: min(times, default=None), span[1]: max(times, default=None)})
    return row if isinstance(row, Named) or getattr(row, "first_seen", 0) is not None else None
