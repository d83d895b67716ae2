"""Asks Postgres now and then to give a busy day a period of its own."""

import logging
from collections.abc import Sequence

from ingester.model.events import Arrival
from ingester.store.database import Database

log = logging.getLogger(__name__)

_EVENTS_BETWEEN_LOOKS = 1000
_EVENTS_AFTER_A_FAILURE = 100_000  # each try keeps every worker waiting


class Periods:
    def __init__(self, database: Database, least_events: int) -> None:
        """`least_events` make a day busy; 0 is never."""
        self._database = database
        self._least_events = least_events
        self._between_looks = self._until_next_look = min(least_events, _EVENTS_BETWEEN_LOOKS)

    async def after(self, stored: Sequence[Arrival]) -> None:
        """One event stands for them all, so the days that have the most are the likeliest to be looked at."""
        self._until_next_look -= len(stored)
        if not (self._least_events and stored) or self._until_next_look > 0:
            return
        time = min(stored, key=lambda each: each.event.id).event.time
        failure = await self._database.call(
            lambda connection: connection.fetchval(
                "SELECT store.open_period($1, $2)", time, self._least_events
            )
        )
        if failure:
            log.warning("Cannot make partitions for %s, so its events stay loose: %s", time[:10], failure)
        self._until_next_look = _EVENTS_AFTER_A_FAILURE if failure else self._between_looks
