"""Puts a site's annotations in force for all history, while workers go on."""

import asyncio
from collections.abc import Sequence

import asyncpg

from ingester import projector
from ingester.model.annotations import Entry
from ingester.model.ids import name_id
from ingester.projector.annotations.replacing import Report, replace
from ingester.store.connection import Connection


async def apply(connection: Connection, entries: Sequence[Entry], *, dry_run: bool = False) -> Report:
    """Replaces the annotations in force, wholly or not at all, and returns what that changed."""
    await projector.catch_up(connection)  # so that the report has every name
    report = await replace(connection, entries, dry_run=dry_run)
    if not dry_run:
        await projector.catch_up(connection)
        if names := _added_names(report.old_edges) - _added_names(entries):
            await _delete_unused(connection, list(names))
            await projector.catch_up(connection)
    return report


def _added_names(entries: Sequence[Entry]) -> set[str]:
    return {
        name_id(*end) for each in entries for end in (each.source, each.target) if end and not each.hidden
    }


async def _delete_unused(connection: Connection, ids: list[str]) -> None:
    while True:
        try:
            async with connection.transaction(isolation="read_committed"):
                await connection.execute("SELECT store.delete_unused_names($1)", ids)
            return
        except asyncpg.LockNotAvailableError:
            await asyncio.sleep(1)
