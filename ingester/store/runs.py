"""Reads merged runs back for the `runs` stream."""

from collections.abc import Iterable
from operator import attrgetter

from ingester.events.model import Event
from ingester.events.streams import RunRecord
from ingester.store import sql
from ingester.store.database import Database


async def run_records(database: Database, events: Iterable[Event]) -> list[RunRecord]:
    """One for each run that the events name, with the id of the latest among them."""
    latest = {event.run_id: event.id for event in sorted(events, key=attrgetter("stamp")) if event.run_id}
    if not latest:
        return []
    arguments = list(latest), list(latest.values())
    rows = await database.call(lambda connection: connection.fetch(sql("run_records"), *arguments))
    return [RunRecord(*row) for row in rows]
