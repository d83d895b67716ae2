"""Events go to an HTTP backend: many at once, but those of one key in Kafka's order."""

import asyncio
from collections import defaultdict
from collections.abc import Hashable

from ingester.forwarding.client import Verdict
from ingester.forwarding.forwarder import Forwarder
from ingester.model.events import Arrival, Rejected
from ingester.model.letters import Letter
from ingester.store.database import Database
from ingester.store.positions import write_gaps
from ingester.store.writer import Writer
from ingester.worker.batch import Batch
from ingester.worker.route import with_key


async def forward(forwarder: Forwarder, database: Database, group: str, batch: Batch) -> None:
    by_key: dict[Hashable, list[Arrival]] = defaultdict(list)
    for arrival in batch.arrivals:
        by_key[with_key(arrival).key].append(arrival)
    waiting = sorted(by_key.values(), key=len)  # the longest decides when the batch ends, so it starts first

    async def sender() -> None:
        while waiting:
            for arrival in waiting.pop():
                await _send(forwarder, arrival, batch)

    async with asyncio.TaskGroup() as senders:
        for _ in range(min(forwarder.concurrency, len(waiting))):
            senders.create_task(sender())
    await Writer(database).write_letters(batch.letters)
    await write_gaps(database, group, list(batch.fetched.spans.values()))


async def _send(forwarder: Forwarder, arrival: Arrival, batch: Batch) -> None:
    event, message = arrival.event, arrival.message

    # Once the partition has a new owner, that sends the event; sending it too would mix up the order.
    answer = await forwarder.deliver(with_key(arrival), lambda: batch.fetched.owns(message))
    if answer is None:
        return
    if answer.verdict is Verdict.DELIVERED:
        batch.outcomes["forwarded"] += 1
    else:
        detail = f"$ was refused by target {forwarder.name}: {answer.summary} {answer.body}".rstrip()
        rejected = Rejected("refused_by_target", detail, event.source, event.element)
        batch.letters.append(Letter.of(rejected, message, forwarder.name))
