"""Lists and acknowledges gaps: offsets that Kafka lost before a group read them."""

from ingester.observability.errors import UserError
from ingester.settings import Settings
from ingester.store import gaps
from ingester.store.connection import connected
from ingester.store.migrations import require_current


async def find(settings: Settings, *, acknowledged_too: bool) -> list[gaps.StoredGap]:
    async with connected(settings) as connection:
        await require_current(connection)
        return await gaps.find(connection, acknowledged_too=acknowledged_too)


async def acknowledge(settings: Settings, ids: list[int] | None, note: str | None) -> list[int]:
    """None is all that are open. An unknown id is an error, and then none is acknowledged."""
    async with connected(settings, writable=True) as connection, connection.transaction():
        await require_current(connection)
        found = await gaps.acknowledge(connection, ids, note)
        if unknown := sorted(set(ids or ()) - set(found)):
            raise UserError(f"there is no gap {unknown[0]}; see `ingester gaps list`")
        return found
