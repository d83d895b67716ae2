"""Each group's positions, which are stored in the transactions of the batch that reaches them."""

from collections import defaultdict
from collections.abc import Sequence
from uuid import UUID, uuid4

import asyncpg
import msgspec

from ingester.model.positions import Position, Span
from ingester.store import sql
from ingester.store.connection import Connection
from ingester.store.database import Database


async def read_positions(connection: Connection, group: str) -> dict[tuple[str, int], list[Position]]:
    """For each partition, one under each id that its topic has had, the latest first."""
    found = defaultdict(list)
    for row in await connection.fetch(sql("read_positions"), group):
        found[row["topic"], row["partition"]].append(Position(row["topic_id"], row["offset"], row["epoch"]))
    return dict(found)


class Checkpoint:
    """Takes all of one batch's writes to Postgres, and moves the positions with the last of them."""

    def __init__(self, group: str, spans: Sequence[Span]) -> None:
        self.behind: list[Span] = []  # the database has lost writes that came before these
        self._group = group
        self._spans = spans
        self._previous: UUID | None = None
        self._is_closed = not spans

    async def write(
        self,
        database: Database,
        statement: str,
        arguments: Sequence[object],
        *,
        is_last: bool,
        divisible: bool = False,
    ) -> list[asyncpg.Record]:
        """Returns the statement's rows."""
        this = None if is_last else uuid4()
        ours = (self._group, _as_json(self._spans), self._previous, this)
        numbers = range(len(arguments) + 1, len(arguments) + 1 + len(ours))
        whole = sql("with_positions").format(*numbers, write=statement)
        rows = await database.call(
            lambda connection: connection.fetch(whole, *arguments, *ours), divisible=divisible
        )
        self.behind = [self._spans[place] for place in rows[0]["behind"]]
        self._previous, self._is_closed = this, is_last
        return [row for row in rows if row["is_row"]]

    async def close(self, database: Database) -> None:
        """Moves the positions, unless a write that was known to be the last has."""
        if not self._is_closed:
            await self.write(database, "SELECT", (), is_last=True)


def _as_json(spans: Sequence[Span]) -> str:
    return msgspec.json.encode(spans).decode()
