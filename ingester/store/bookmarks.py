"""How far a forwarder has come. Kafka forgets a group's offsets, and a loss would then go unnoticed."""

import asyncio
from collections.abc import Sequence
from functools import partial

from ingester.model.positions import Position, Span
from ingester.store.database import Database
from ingester.store.positions import Checkpoint, read_positions


class Bookmarks:
    """Positions are written in the background, so that forwarding goes on while Postgres is away."""

    def __init__(self, database: Database, group: str) -> None:
        self._database = database
        self._group = group
        self._unwritten: dict[tuple[str, int, str], Span] = {}
        self._writing: asyncio.Task[None] | None = None

    async def move(self, spans: Sequence[Span]) -> None:
        """Returns at once, unless there are gaps to store."""
        if self._writing and self._writing.done():
            self._writing.result()
        for each in spans:
            # From offset 0, since a database that went back has lost nothing that the target got.
            whole = Span(
                each.topic, each.partition, Position(each.end.topic_id, 0), each.end, each.gaps, True
            )
            self._unwritten[each.topic, each.partition, each.end.topic_id] = whole
        if self._writing is None or self._writing.done():
            self._writing = asyncio.create_task(self._write())
        if any(each.gaps for each in spans):
            await self._flush()

    async def read(self) -> dict[tuple[str, int], list[Position]]:
        await self._flush()
        return await self._database.call(partial(read_positions, group=self._group))

    async def close(self, timeout: float) -> None:
        if self._writing:
            await asyncio.wait([self._writing], timeout=timeout)
            self._writing.cancel()

    async def _flush(self) -> None:
        if self._writing:
            await asyncio.shield(self._writing)

    async def _write(self) -> None:
        while self._unwritten:
            spans, self._unwritten = list(self._unwritten.values()), {}
            await Checkpoint(self._group, spans).close(self._database)
