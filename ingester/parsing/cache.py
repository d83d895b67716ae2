"""What was parsed before. Most of an event's bytes are names and facets that other events had."""

from collections.abc import Hashable, Sequence
from typing import Any

from ingester.model.events import Facet

_FACET_BYTES = 700  # what Python spends on a facet beside its body


class Cache:
    """Has two generations: what is not met again before the next is full is forgotten."""

    def __init__(self, generation_bytes: int) -> None:
        self._limit = generation_bytes
        self._young: dict[Hashable, tuple[Any, int, Sequence[Facet]]] = {}
        self._old: dict[Hashable, tuple[Any, int, Sequence[Facet]]] = {}
        self._promoted: set[int] = set()
        self._bytes = 0

    def get(self, key: Hashable) -> Any:
        if entry := self._young.get(key):
            return entry[0]
        if not (entry := self._old.pop(key, None)):
            return None
        for facet in entry[2]:
            if id(facet) not in self._promoted:
                self._promoted.add(id(facet))
                self._bytes += weight(facet)
        self.put(key, *entry)
        return entry[0]

    def put(self, key: Hashable, value: object, size: int, facets: Sequence[Facet] = ()) -> None:
        """`facets` have entries of their own now, but the value may keep them alive for longer."""
        if size < self._limit // 8:
            self._young[key] = value, size, facets
            self._bytes += size
        if self._bytes > self._limit:
            self._old, self._young, self._promoted, self._bytes = self._young, {}, set(), 0


def weight(facet: Facet) -> int:
    return _FACET_BYTES + len(facet.name) + len(facet.body) * (3 if facet.normal else 1)
