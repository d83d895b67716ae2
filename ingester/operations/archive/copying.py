"""Copies what is old to the archive, and notes in Postgres what a prune may then remove.

Iceberg commits one table at a time, so the order matters. `runs` goes first: a run that has no row there has
none anywhere. `events` goes last: a run whose events are all there needs nothing more.
"""

from collections import Counter
from collections.abc import Callable, Collection, Mapping
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.compute as pc

from ingester import projector
from ingester.archive.catalog import EDGES, RUN_TABLES, TIMES, Archive
from ingester.archive.table import Change, changing
from ingester.archive.tidy import tidy
from ingester.observability.errors import UserError
from ingester.operations import rebuild
from ingester.operations.archive import deleting, recall, state
from ingester.operations.archive.source import PORTION, Source, uncopied
from ingester.operations.archive.spool import spool
from ingester.settings import Settings
from ingester.store import sql
from ingester.store.connection import Connection

_IDS = "$1::text[]::uuid[]"
# Runs in one commit. A commit ends its files, and takes longer for each that the day has had.
_COMMIT = 500_000
_REMOVED = "events were removed from Postgres while they were archived; run this again"
_NOTES = pa.schema({"id": pa.binary(16), "event_count": pa.int64()})

Add = Callable[[str, pa.Table], None]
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
    await projector.catch_up(connection)
    with changing(*(archive[name] for name in (*EDGES, *RUN_TABLES, "events"))) as changes:
        copier = _Copier(connection, turn, archive, source, changes, report)
        await copier.edges()
        async for ids in uncopied(connection, "runs", cutoff, portion):
            await copier.runs(ids)
        await copier.commit()
        async for ids in uncopied(connection, "other_events", cutoff, portion):
            await copier.other_events(ids)
        await copier.commit()
    for table in archive.tables.values():
        tidy(table)
    await connection.execute("UPDATE store.archive SET cutoff = $1, finished_at = now()", cutoff)
    return {name: copier.written[name] for name in TIMES}


class _Copier:
    def __init__(
        self,
        connection: Connection,
        turn: Connection,
        archive: Archive,
        source: Source,
        changes: Mapping[str, Change],
        report: Report,
    ) -> None:
        self._connection, self._turn, self._archive = connection, turn, archive
        self._source, self._report = source, report
        self._changes = changes  # in the order of their commits
        self._notes: list[pa.Table] = []  # for `store.archived`, once the changes are committed
        self._replaced: dict[str, recall.Row] = {}  # the runs whose earlier rows that commit removes
        self.written: Counter[str] = Counter()

    async def edges(self) -> None:
        now = datetime.now(UTC)
        async with self._source.snapshot():
            for name in EDGES:
                async for rows in self._source.edges(name, now):
                    self._add(name, rows)
        await self.commit()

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

        async def read(found: Mapping[str, int], judged: Mapping[str, str], add: Add) -> None:
            old = {id: earlier[id] for id in found if id in earlier}
            for name in RUN_TABLES:
                async for rows in self._source.of_runs(name, list(found)):
                    add(name, recall.completed(rows, old, judged) if name == "runs" else rows)
            had = {event for id in old for event in archived[id]}
            await self._read_events("run_id", list(found), had, add)
            counts.update(found)
            self._replaced.update(old)

        whole = [id for id in ids if id not in counts and id not in split]
        async with self._source.snapshot():
            # A run with changes in the queue would be copied with conclusions that trail it.
            found = {row[0]: row[1] for row in await connection.fetch(sql("archive/counts"), whole)}
            await read(found, {}, self._add)
        for some in recall.in_portions(split):
            with recall.fetched(archive, recall.days_of(some), some) as events, spool() as merged:
                async with recall.trial(connection, list(some)) as found:
                    for id in await recall.recall(connection, events):
                        found.pop(id, None)
                    await read(found, await recall.outcomes_of(connection, list(found)), merged.add)
                for name, rows in merged:
                    self._add(name, rows)
        await self._end_portion(counts)

    async def other_events(self, ids: list[str]) -> None:
        table = self._archive["events"]
        async with self._source.snapshot():
            found = await self._connection.fetch(sql("archive/days"), ids)
            ids = [row[0] for row in found]
            files = table.files({(row[1], row[1]) for row in found}, "run_id IS NULL")
            had = table.find(files, "event_id", ids, ["event_id"])
            await self._read_events(
                "id", ids, {id for _, rows in had for id in rows["event_id"].to_pylist()}, self._add
            )
        await self._end_portion(dict.fromkeys(ids, 0))

    async def commit(self) -> None:
        notes, self._notes = pa.concat_tables([_NOTES.empty_table(), *self._notes]), []
        ids = notes["id"].take(pc.sort_indices(notes["id"]))
        if pc.any(pc.equal(ids[1:], ids[:-1])).as_py():  # it was destroyed meanwhile, and came again
            raise UserError(_REMOVED)
        replaced, self._replaced = self._replaced, {}
        for name in RUN_TABLES:
            self._changes[name].remove(
                self._archive[name].files(recall.days_of(replaced)), "run_id", replaced
            )
        for change in self._changes.values():
            await self._turn.execute("SELECT")  # without its turn, this could bring back what was deleted
            change.commit()
        await self._turn.execute("SELECT")
        await state.note(self._connection, self._archive)
        for some in notes.to_batches():
            await self._connection.execute(sql("archive/note_copied"), *some.to_pydict().values())

    async def _end_portion(self, counts: Mapping[str, int]) -> None:
        ids = [bytes.fromhex(id.replace("-", "")) for id in counts]
        self._notes.append(pa.table([ids, list(counts.values())], schema=_NOTES))
        for change in self._changes.values():
            change.flush()
        if sum(map(len, self._notes)) >= _COMMIT or len(self._replaced) >= PORTION:
            await self.commit()

    async def _read_events(self, key: str, ids: list[str], had: Collection[str], add: Add) -> None:
        """`had` are those of these events that the archive has. Postgres must have them too."""
        added = 0
        async for rows in self._source.events(key, ids, had):
            add("events", rows)
            added += len(rows)
        count = f"SELECT count(*) FROM store.events WHERE {key} = ANY ({_IDS})"
        if added + len(had) != await self._connection.fetchval(count, ids):
            raise UserError(_REMOVED)

    def _add(self, name: str, rows: pa.Table) -> None:
        self._changes[name].add(rows)
        self.written[name] += len(rows)
        self._report(self.written)
