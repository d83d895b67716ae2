"""Copies what is old to the archive, and notes in Postgres what a prune may then remove.

Iceberg commits one table at a time, so the order matters. `runs` goes first: a run that has no row there has
none anywhere. `events` goes last: a run whose events are all there needs nothing more.
"""

from collections import Counter
from collections.abc import Callable, Collection, Mapping
from datetime import UTC, datetime

import pyarrow as pa

from ingester import projector
from ingester.archive.catalog import EDGES, RUN_TABLES, TIMES, Archive
from ingester.archive.table import Change
from ingester.archive.tidy import tidy
from ingester.observability.errors import UserError
from ingester.operations import rebuild
from ingester.operations.archive import deleting, recall, state
from ingester.operations.archive.source import PORTION, Source, uncopied
from ingester.settings import Settings
from ingester.store import sql
from ingester.store.connection import Connection

_IDS = "$1::text[]::uuid[]"

Report = Callable[[Counter[str]], None]


async def copy(
    connection: Connection,
    turn: Connection,
    settings: Settings,
    cutoff: datetime,
    report: Report = lambda _: None,
    portion: int = PORTION,
) -> dict[str, int]:
    """`turn` is that of `state.turn`. Returns how many rows it wrote to each table."""
    archive = await state.own_archive(connection, settings)
    if (left := await rebuild.pending(connection)) and left.masks:
        raise UserError("`ingester rebuild --mask` has not finished; if it has stopped, run it again")
    source = await Source(connection).describe()
    archive.prepare(source.schemas)
    await state.note(connection, archive)
    await deleting.finish(connection, archive)
    copier = _Copier(connection, turn, archive, source, report)
    await projector.catch_up(connection)
    await copier.edges()
    async for ids in uncopied(connection, "runs", cutoff, portion):
        await copier.runs(ids)
    async for ids in uncopied(connection, "other_events", cutoff, portion):
        await copier.other_events(ids)
    for table in archive.tables.values():
        tidy(table)
    await connection.execute("UPDATE store.archive SET cutoff = $1, finished_at = now()", cutoff)
    return {name: copier.written[name] for name in TIMES}


class _Copier:
    def __init__(
        self, connection: Connection, turn: Connection, archive: Archive, source: Source, report: Report
    ) -> None:
        self._connection, self._turn, self._archive = connection, turn, archive
        self._source, self._report = source, report
        self.written: Counter[str] = Counter()

    async def edges(self) -> None:
        changes, now = self._changes(*EDGES), datetime.now(UTC)
        async with self._source.snapshot():
            for name, change in changes.items():
                async for rows in self._source.edges(name, now):
                    self._add(name, change, rows)
        await self._commit(changes, {})

    async def runs(self, ids: list[str]) -> None:
        connection, archive = self._connection, self._archive
        earlier = recall.find_runs(archive, ids)
        archived = recall.event_ids(archive, earlier)
        stored = {
            row[0]: set(row[1]) for row in await connection.fetch(sql("archive/event_ids"), list(earlier))
        }
        counts = {id: len(events) for id, events in stored.items() if events <= archived[id]}
        split = {
            id: earlier[id] for id, events in stored.items() if id not in counts and archived[id] - events
        }
        changes, replaced = self._changes(*RUN_TABLES, "events"), {}

        async def add(found: Mapping[str, int], judged: Mapping[str, str]) -> None:
            old = {id: earlier[id] for id in found if id in earlier}
            for name in RUN_TABLES:
                async for rows in self._source.of_runs(name, list(found)):
                    self._add(
                        name, changes[name], recall.completed(rows, old, judged) if name == "runs" else rows
                    )
            had = {event for id in old for event in archived[id]}
            await self._add_events(changes["events"], "run_id", list(found), had)
            counts.update(found)
            replaced.update(old)

        whole = [id for id in ids if id not in counts and id not in split]
        async with self._source.snapshot():
            # A run with changes in the queue would be copied with conclusions that trail it.
            await add({row[0]: row[1] for row in await connection.fetch(sql("archive/counts"), whole)}, {})
        for some in recall.in_portions(split):
            async with recall.trial(connection, list(some)) as found:
                for id in await recall.recall(connection, archive, recall.days_of(some), list(found)):
                    del found[id]
                await add(found, await recall.outcomes_of(connection, list(found)))
        for name in RUN_TABLES:
            changes[name].remove(archive[name].files(recall.days_of(replaced)), "run_id", replaced)
        await self._commit(changes, counts)

    async def other_events(self, ids: list[str]) -> None:
        table, changes = self._archive["events"], self._changes("events")
        async with self._source.snapshot():
            found = await self._connection.fetch(sql("archive/days"), ids)
            ids = [row[0] for row in found]
            files = table.files({(row[1], row[1]) for row in found}, "run_id IS NULL")
            had = table.find(files, "event_id", ids, ["event_id"])
            await self._add_events(
                changes["events"], "id", ids, {id for _, rows in had for id in rows["event_id"].to_pylist()}
            )
        await self._commit(changes, dict.fromkeys(ids, 0))

    async def _add_events(self, change: Change, key: str, ids: list[str], had: Collection[str]) -> None:
        """`had` are those of these events that the archive has. Postgres must have them too."""
        added = 0
        async for rows in self._source.events(key, ids, had):
            added += self._add("events", change, rows)
        count = f"SELECT count(*) FROM store.events WHERE {key} = ANY ({_IDS})"
        if added + len(had) != await self._connection.fetchval(count, ids):
            raise UserError("events were removed from Postgres while they were archived; run this again")

    def _changes(self, *names: str) -> dict[str, Change]:
        return {name: Change(self._archive[name]) for name in names}

    def _add(self, name: str, change: Change, rows: pa.Table) -> int:
        change.add(rows)
        self.written[name] += len(rows)
        self._report(self.written)
        return len(rows)

    async def _commit(self, changes: dict[str, Change], counts: dict[str, int]) -> None:
        for change in changes.values():
            await self._turn.execute("SELECT")  # without its turn, this could bring back what was deleted
            change.commit()
        await self._turn.execute("SELECT")
        await state.note(self._connection, self._archive)
        await self._connection.execute(sql("archive/note_copied"), list(counts), list(counts.values()))
