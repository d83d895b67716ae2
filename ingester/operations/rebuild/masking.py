"""Replaces stored events, facets and names by their masked forms."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from uuid import UUID

import asyncpg

from ingester.model.events import Event
from ingester.operations.rebuild.rebuilder import Rebuilder
from ingester.operations.rebuild.stored import StoredParser, Unreadable
from ingester.parsing.jsontext import canonical, parse
from ingester.parsing.masking import Masker
from ingester.settings.parsing import ParsingSettings
from ingester.store.rows import event_rows, facet_rows, unplaced

_ADD_FACETS = "SELECT store.add_facets($1)"


class Cleaner:
    def __init__(self, rebuilder: Rebuilder, settings: ParsingSettings) -> None:
        self._rebuilder = rebuilder
        self._as_stored, self._masking = StoredParser(), StoredParser(settings)
        self._masker = Masker(settings)

    async def events(self, ids: Sequence[UUID]) -> None:
        async for rows in self._rebuilder.portions("stored_events", ids):
            if masked := await asyncio.to_thread(self._changed_events, rows):
                events = {event.id: event for event in masked.values()}
                facets = {facet.id: facet for event in events.values() for facet in event.facets}
                new_ids, rows = (
                    [each.id for each in masked.values()],
                    event_rows(map(unplaced, events.values())),
                )
                await self._rebuilder.execute(
                    (_ADD_FACETS, facet_rows((None, each) for each in facets.values())),
                    ("SELECT store.replace_events($1, $2, $3)", list(masked), new_ids, rows),
                    alone=True,
                )

    async def left_overs(self, ids: Sequence[UUID]) -> None:
        """What pruned events left in these jobs, datasets or rows of the history."""
        connection = self._rebuilder.connection
        facet_ids = await connection.fetchval("SELECT store.left_over_facets($1)", ids)
        async for rows in self._rebuilder.portions("stored_facets", facet_ids):
            for id, *facet in rows:
                with suppress(Unreadable):
                    if (masked := self._masking.facet(*facet)).id != self._as_stored.facet(*facet).id:
                        await self._rebuilder.execute(
                            (_ADD_FACETS, facet_rows([(None, masked)])),
                            ("SELECT store.replace_winner($1, $2, $3)", ids, id, masked.id),
                            alone=True,
                        )
        copies = await connection.fetchval("SELECT ARRAY(SELECT store.copies_in($1))", ids)
        if changed := await asyncio.to_thread(self._changed_copies, copies):
            await self._rebuilder.execute(
                ("SELECT store.replace_copies($1, $2, $3)", ids, list(changed), list(changed.values())),
                alone=True,
            )
        for row in await connection.fetch("SELECT * FROM store.names_in($1)", ids):
            if (name := self._masker.mask_names(*row)) != tuple(row):
                await self._rebuilder.execute(
                    ("SELECT store.replace_name($1, $2, $3)", ids, list(row), list(name)),
                    alone=True,
                    renames=True,
                )

    def _changed_copies(self, copies: list[str]) -> dict[str, str]:
        changed = {}
        for copy in copies:
            value = parse(copy.encode(), allow_nan=False)
            sent = canonical(value)
            if (masked := self._masker.mask("", value, sent)[1]) != sent:
                changed[copy] = masked.decode()
        return changed

    def _changed_events(self, rows: list[asyncpg.Record]) -> dict[UUID, Event]:
        changed = {}
        for row in rows:
            with suppress(Unreadable):  # it is reported when its run is derived
                event = self._masking.event(row["payload"], row["warnings"])
                if event.id != row["id"].hex and event.id != self._as_stored.event(row["payload"]).id:
                    changed[row["id"]] = event
        return changed
