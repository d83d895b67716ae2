"""What travels from agent to agent. One Faust event per message would cost more than all our own work."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from ingester.kafka.batches import MessageBatch
from ingester.kafka.outgoing import Outgoing
from ingester.model.events import Arrival
from ingester.model.letters import Letter
from ingester.model.merge import Changes
from ingester.store.rows import Arguments

T = TypeVar("T")

_ITEMS_PER_TURN = 32


@dataclass
class Batch:
    fetched: MessageBatch
    arrivals: list[Arrival] = field(default_factory=list)  # after the sink: only those that the streams need
    changes: Changes | None = None
    rows: Arguments | None = None
    letters: list[Letter] = field(default_factory=list)
    records: list[Outgoing] = field(default_factory=list)
    outcomes: Counter[str] = field(default_factory=Counter)

    def release(self) -> None:
        """An idle Faust stream holds on to its last item."""
        self.arrivals, self.changes, self.letters, self.records = [], None, [], []


async def in_turns(items: Sequence[T]) -> AsyncIterator[Sequence[T]]:
    """Slices long work, so that the other agents' I/O goes on meanwhile."""
    for start in range(0, len(items), _ITEMS_PER_TURN):
        yield items[start : start + _ITEMS_PER_TURN]
        await asyncio.sleep(0)
