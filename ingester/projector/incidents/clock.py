"""What comes of time passing. `schemas/sql/catalog/clock.sql` says which time counts."""

from collections.abc import Mapping

from ingester.projector.incidents import late, stuck
from ingester.projector.session import Session, sql
from ingester.store.connection import Connection


async def note_watermarks(
    connection: Connection, ages: Mapping[str, float | None], lags: Mapping[str, int] | None = None
) -> None:
    """For each topic, all that Kafka held so many seconds ago is stored. None says only that it is read."""
    waiting = [(lags or {}).get(topic) for topic in ages]
    await connection.execute(sql("clock.note_watermarks"), list(ages), list(ages.values()), waiting)


async def tick(session: Session) -> bool:
    """Returns whether any alarm rang."""
    if (heard_until := await session.connection.fetchval(sql("clock.due"))) is None:
        return False
    if await stuck.ring(session, heard_until):  # all of those first, since a stuck run explains a late write
        await late.ring(session, heard_until)
    return True
