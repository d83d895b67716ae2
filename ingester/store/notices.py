"""Open incidents as a notification needs them, and who has been told of which."""

import logging
from collections.abc import Collection
from uuid import UUID

import asyncpg
from msgspec import json

from ingester.model.notices import Ending, Look, Notice, Story
from ingester.store import sql
from ingester.store.connection import Connection, describe

log = logging.getLogger(__name__)

_NAMED = 5  # of the datasets that an incident affects


async def count_open(connection: Connection) -> dict[str, int]:
    """By kind."""
    return dict(map(tuple, await connection.fetch(sql("open_incidents"))))


async def look(connection: Connection) -> Look:
    ((now, heard_until, ids, *times),) = await connection.fetch(sql("notices/look"))
    return Look(now, heard_until, dict(zip(ids, zip(*times, strict=True), strict=True)))


async def story(connection: Connection, id: UUID, timeout: float) -> Story | None:
    """None if it has closed. If the walk fails or takes too long, it is told without its effect."""
    try:
        async with connection.transaction():
            await connection.execute(
                f"SET LOCAL statement_timeout = {round(timeout * 1000)}; SET LOCAL jit = off"
            )
            found = await connection.fetchval(sql("notices/story"), id, _NAMED)
    except asyncpg.PostgresError as error:
        log.warning("Cannot tell what incident %s affects: %s", id, describe(error))
        found = await connection.fetchval(sql("notices/story"), id, None)
    return json.decode(found, type=Story) if found else None


async def endings(connection: Connection, ids: Collection[UUID]) -> dict[UUID, Ending]:
    return dict(map(tuple, await connection.fetch(sql("notices/endings"), ids)))


async def load(connection: Connection) -> list[Notice]:
    return [
        Notice(id, is_open, at, json.decode(story or "null", type=Story | None), json.decode(told or "{}"))
        for id, is_open, at, story, told in await connection.fetch(sql("notices/load"))
    ]


async def save(connection: Connection, notices: Collection[Notice]) -> None:
    """All but who has been told."""
    rows = [
        (n.incident_id, n.is_open, n.noticed_at, n.story and json.encode(n.story).decode()) for n in notices
    ]
    if rows:
        await connection.execute(sql("notices/save"), *zip(*rows, strict=True))


async def remove(connection: Connection, ids: Collection[UUID]) -> None:
    if ids:
        await connection.execute(sql("notices/remove"), ids)


async def note_told(connection: Connection, target: str, ids: Collection[UUID], at: float | None) -> None:
    await connection.execute(sql("notices/note_told"), target, ids, at)


async def forget_told(connection: Connection, target: str, ids: Collection[UUID]) -> None:
    await connection.execute(sql("notices/forget_told"), target, ids)
