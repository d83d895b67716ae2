"""Events go to an HTTP backend: many at once, but those of one key in Kafka's order."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncGenerator, Hashable, Iterator
from contextlib import aclosing

from msgspec.structs import replace

from ingester.forwarding.client import Verdict
from ingester.forwarding.forwarder import Forwarder
from ingester.forwarding.scout import KeyedEvent, Scout
from ingester.model.events import Arrival, Rejected
from ingester.model.letters import Letter
from ingester.model.positions import Position, Span
from ingester.store.bookmarks import Bookmarks
from ingester.store.database import Database
from ingester.store.writer import Writer
from ingester.worker.backlog import Backlog
from ingester.worker.batch import Batch
from ingester.worker.route import with_key


async def forward(
    forwarder: Forwarder, backlog: Backlog, database: Database, bookmarks: Bookmarks, batch: Batch
) -> None:
    by_key: dict[Hashable, list[Arrival]] = defaultdict(list)
    for arrival in batch.arrivals:
        by_key[with_key(arrival).key].append(arrival)
    waiting = sorted(by_key.values(), key=len)  # the longest decides when the batch ends, so it starts first
    settled: set[int] = set()
    backlog.begin_after(batch.fetched)

    async def unsettled() -> AsyncGenerator[KeyedEvent, None]:
        for arrival in batch.arrivals:
            if id(arrival) not in settled and batch.fetched.owns(arrival.message):
                yield with_key(arrival)
        async with aclosing(backlog.arrivals()) as later:
            async for arrival in later:
                yield with_key(arrival)

    async def sender(scout: Scout) -> None:
        while waiting:
            for arrival in waiting.pop():
                await _send(forwarder, scout, arrival, batch)
                settled.add(id(arrival))

    async with aclosing(Scout(unsettled)) as scout, asyncio.TaskGroup() as senders:
        for _ in range(min(forwarder.concurrency, len(waiting))):
            senders.create_task(sender(scout))
    await Writer(database).write_letters(batch.letters)
    await bookmarks.move(list(_sent(batch)))


def _sent(batch: Batch) -> Iterator[Span]:
    """Of a partition that was taken away only the gaps count: its events may be left for its next owner."""
    for assignment, span in batch.fetched.spans.items():
        if not assignment.revoked:
            yield span
        elif span.gaps:
            yield replace(span, end=Position(span.end.topic_id, 0))


async def _send(forwarder: Forwarder, scout: Scout, arrival: Arrival, batch: Batch) -> None:
    event, message = arrival.event, arrival.message

    # Once the partition has a new owner, that sends the event; sending it too would mix up the order.
    answer = await forwarder.deliver(with_key(arrival), lambda: batch.fetched.owns(message), scout)
    if answer is None:
        return
    if answer.verdict is Verdict.DELIVERED:
        batch.outcomes["forwarded"] += 1
    else:
        detail = f"$ was refused by target {forwarder.name}: {answer.summary} {answer.body}".rstrip()
        rejected = Rejected("refused_by_target", detail, event.source, event.element)
        batch.letters.append(Letter.of(rejected, message, forwarder.name))
