"""How `delete` and `rebuild --mask` reach the archive. Where there is none, this does nothing."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, nullcontext
from typing import TYPE_CHECKING
from uuid import UUID

from ingester.operations.archive import state
from ingester.operations.delete.selection import Archived, Selection
from ingester.settings import Settings
from ingester.settings.parsing import ParsingSettings
from ingester.store.connection import Connection
from ingester.store.migrations import require_current

if TYPE_CHECKING:
    from ingester.archive.catalog import Archive


class Reach:
    def __init__(self, connection: Connection, archive: "Archive | None", is_deleting: bool) -> None:
        self._connection, self._archive = connection, archive
        self.is_deleting = is_deleting

    async def find(self, wanted: Selection) -> tuple[Selection, Archived]:
        """Also returns the selection with the child runs that only the archive knows."""
        if not self._archive:
            return wanted, Archived()
        from ingester.operations.archive import deleting

        return await deleting.find(self._connection, self._archive, wanted)

    async def delete(self, wanted: Selection, stored: Sequence[UUID]) -> None:
        """Call it while Postgres still has its own events of the selection, which are `stored`."""
        if self._archive:
            from ingester.operations.archive import deleting

            await deleting.delete(self._connection, self._archive, wanted, stored)

    async def mask(self, masking: ParsingSettings) -> int:
        if not self._archive:
            return 0
        from ingester.operations.archive.masking import mask

        return await mask(self._connection, self._archive, masking)


@asynccontextmanager
async def reaching_archive(
    connection: Connection, settings: Settings, *, changes: bool = True
) -> AsyncIterator[Reach]:
    """If it `changes` anything, nothing is archived meanwhile."""
    await require_current(connection)
    async with state.turn(settings, connection) if changes else nullcontext():
        known, archive = await state.known(connection), None
        if settings.archive or (known and known["table_id"]):
            archive = await state.own_archive(connection, settings)
        if archive and archive.id and changes:
            await state.note(connection, archive)
        yield Reach(
            connection, archive if archive and archive.id else None, bool(known and known["deleting"])
        )
