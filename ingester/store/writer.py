"""Writes batches, and tells for each event whether it was new."""

import asyncpg
from msgspec import Struct, field

from ingester.model.events import Arrival, Rejection
from ingester.model.letters import Letter
from ingester.model.merge import Changes
from ingester.parsing.parser import rejected
from ingester.store import call, sql
from ingester.store.database import Database, Refused
from ingester.store.rows import Arguments, batch_rows, letter_rows

_FACETS_ARE_GONE = "LI001"
_BROKEN_ROWS = ("21", "23")  # SQLSTATE classes: cardinality, integrity. Our bug, but met by one event
_MOST_LETTER_BYTES = 16 * 2**20
_MOST_STORED_FACETS = 200_000

Position = tuple[str, int, int]


class Written(Struct):
    stored: list[Arrival] = field(default_factory=list)
    redelivered: list[Arrival] = field(default_factory=list)  # stored before, from this very message
    duplicates: int = 0
    refused: list[Letter] = field(default_factory=list)


class Writer:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._stored_facets: set[str] = set()  # only a hint: Postgres checks it with every batch

    async def write(self, arrivals: list[Arrival], changes: Changes) -> Written:
        """Returns once every event is committed or refused. `changes` is the merge of `arrivals`."""
        known: dict[str, Position] = {}
        refused: dict[str, Exception] = {}
        if arrivals:
            await self._write_or_halve(changes, known, refused)

        written, met = Written(), set()
        for arrival in arrivals:
            event, message = arrival.event, arrival.message
            if event.id in refused:
                written.refused.append(
                    Letter.of(rejected(refused[event.id], event.source, event.element), message)
                )
                continue
            origin = known.get(event.id)
            if event.id in met or origin not in (None, (message.topic, message.partition, message.offset)):
                written.duplicates += 1
            else:
                met.add(event.id)
                (written.redelivered if origin else written.stored).append(arrival)
        return written

    async def write_letters(self, letters: list[Letter]) -> None:
        """In portions: each element of an array is a letter that repeats its message's key and headers."""
        start = size = 0
        for end, letter in enumerate(letters, 1):
            size += len(letter.value) + letter.message.bytes_beside_value
            if size >= _MOST_LETTER_BYTES or end == len(letters):
                await self._commit_letters(letters[start:end])
                start, size = end, 0

    async def _commit_letters(self, letters: list[Letter]) -> None:
        rows = letter_rows(letters)
        await self._database.call(lambda connection: connection.execute(sql("write_letters"), rows))

    async def _write_or_halve(
        self, changes: Changes, known: dict[str, Position], refused: dict[str, Exception]
    ) -> None:
        error = await self._commit(changes, known)
        if error is None:
            return
        arrivals = list(changes.arrivals.values())
        if len(arrivals) == 1:
            refused[arrivals[0].event.id] = error
            return
        middle = len(arrivals) // 2
        for half in (arrivals[:middle], arrivals[middle:]):
            await self._write_or_halve(Changes(half), known, refused)

    async def _commit(self, changes: Changes, known: dict[str, Position]) -> Exception | None:
        """Returns an error that one of the events is to blame for, and raises any other."""
        try:
            rows = batch_rows(changes, self._stored_facets)
        except Exception as error:
            return error
        try:
            found = await self._call(rows)
        except Refused as error:
            return Rejection("refused_by_postgres", f"$ holds something that Postgres refuses ({error})")
        except asyncpg.PostgresError as error:
            if (error.sqlstate or "").startswith(_BROKEN_ROWS):
                return error
            if error.sqlstate != _FACETS_ARE_GONE or not rows["stored_facets"]:
                raise
            self._stored_facets.clear()  # pruned, or the database was restored
            return await self._commit(changes, known)
        if len(self._stored_facets) > _MOST_STORED_FACETS:
            self._stored_facets.clear()
        self._stored_facets.update(changes.facets)
        for event_id, topic, partition, offset in found:
            known[event_id.hex] = (topic, partition, offset)
        return None

    async def _call(self, arguments: Arguments) -> list[asyncpg.Record]:
        statement = f"SELECT * FROM {call('write_batch_v2', arguments)}"
        return await self._database.call(lambda connection: connection.fetch(statement, *arguments.values()))
