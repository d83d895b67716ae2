"""The outbox of incidents that have opened or closed."""

from typing import NamedTuple

from ingester.model.streams import IncidentRecord
from ingester.store import sql
from ingester.store.connection import Connection


class Waiting(NamedTuple):
    first: int | None
    last: int | None
    seconds: float


async def waiting(connection: Connection) -> Waiting:
    return Waiting(*(await connection.fetch(sql("incident_changes/waiting")))[0])


async def oldest(connection: Connection, most: int) -> list[IncidentRecord]:
    return [IncidentRecord(**row) for row in await connection.fetch(sql("incident_changes/records"), most)]


async def remove(connection: Connection, records: list[IncidentRecord]) -> None:
    await connection.execute(sql("incident_changes/remove"), [each.sequence for each in records])


async def expire(connection: Connection, seconds: float) -> int:
    """Removes those that are older, and counts them."""
    return int(await connection.fetchval(sql("incident_changes/expire"), seconds))
