"""A dead letter can be a copy of a stored event: one that a backend refused, or that was replayed."""

from collections.abc import Iterable
from uuid import UUID

from ingester.facets import parser_for
from ingester.model.events import Event
from ingester.settings.parsing import ParsingSettings
from ingester.store import letters
from ingester.store.connection import Connection


async def delete_letters(
    connection: Connection, event_ids: Iterable[UUID], settings: ParsingSettings
) -> None:
    """A letter that holds another event too stays."""
    gone = {id.hex for id in event_ids}
    parser = parser_for(settings.without_limits().model_copy(update={"validation": "lenient"}))
    async for chunk in letters.read(connection, await letters.find(connection, letters.Filter())):
        copies = [
            each.summary.id
            for each in chunk
            if (held := list(parser.parse(each.value)))
            and all(isinstance(one, Event) and one.id in gone for one in held)
        ]
        await connection.execute("DELETE FROM store.dead_letters WHERE id = ANY ($1)", copies)
