"""Looks through the events that wait, for one that the target takes."""

import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Hashable
from typing import NamedTuple

from ingester.model.events import Event

_WORK, _REST = 0.5, 2.0  # seconds, so that a target which refuses everything is not flooded


class KeyedEvent(NamedTuple):
    key: Hashable  # events with the same key are sent one at a time, in order
    event: Event


Waiting = Callable[[], AsyncGenerator[KeyedEvent, None]]


class Scout:
    """Goes on from where it stopped, and starts again at the end, so no row of refused events is too long."""

    def __init__(self, waiting: Waiting) -> None:
        self.backlog: int | None = None  # how many events the last whole pass met
        self._waiting = waiting
        self._pass: AsyncGenerator[KeyedEvent, None] | None = None
        self._keys: set[Hashable] = set()
        self._count = 0
        self._resting_until = 0.0

    async def finds(self, is_taken: Callable[[KeyedEvent], Awaitable[bool]], *, in_order: bool) -> bool:
        """`in_order` tries only the first event of each key, which cannot overtake another."""
        if time.monotonic() < self._resting_until:
            return False
        self._resting_until = float("inf")  # one caller at a time
        try:
            return await self._search(is_taken, in_order)
        finally:
            self._resting_until = time.monotonic() + _REST

    async def aclose(self) -> None:
        if self._pass:
            await self._pass.aclose()

    async def _search(self, is_taken: Callable[[KeyedEvent], Awaitable[bool]], in_order: bool) -> bool:
        if self._pass is None:
            self._pass, self._keys, self._count = self._waiting(), set(), 0
        deadline = time.monotonic() + _WORK
        async for each in self._pass:
            overtakes = each.key in self._keys
            self._keys.add(each.key)
            self._count += 1
            if not (in_order and overtakes) and await is_taken(each):
                return True
            if time.monotonic() > deadline:
                return False
        self._pass, self.backlog = None, self._count
        return False
