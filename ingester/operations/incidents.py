"""Acknowledges incidents: somebody is on it."""

from uuid import UUID

from ingester.observability.errors import UserError
from ingester.settings import Settings
from ingester.store import sql
from ingester.store.connection import connected
from ingester.store.migrations import require_current


async def acknowledge(settings: Settings, ids: list[UUID], *, undo: bool = False) -> dict[UUID, bool]:
    """Returns whether each is open. An unknown id is an error, and then nothing changes."""
    async with connected(settings, writable=True) as connection, connection.transaction():
        await require_current(connection)
        rows = await connection.fetch(sql("acknowledge_incidents"), ids, undo)
        found = {row["id"]: row["is_open"] for row in rows}
        for id in ids:
            if id not in found:
                raise unknown(id)
        return found


def unknown(id: UUID) -> UserError:
    return UserError(f"no incident {id} is known; see `ingester incidents --all`")
