"""Events go to an HTTP backend: many at once, but those of one key in Kafka's order."""

import asyncio
from collections import defaultdict
from collections.abc import Hashable

from ingester.agents.batch import Batch
from ingester.agents.route import parcel
from ingester.events.letters import Letter
from ingester.events.model import Arrival, Rejected
from ingester.forwarding.client import Verdict
from ingester.forwarding.courier import Courier
from ingester.store.writer import Writer


async def forward(courier: Courier, writer: Writer, batch: Batch) -> None:
    lanes: dict[Hashable, list[Arrival]] = defaultdict(list)
    for arrival in batch.arrivals:
        lanes[parcel(arrival).key].append(arrival)
    waiting = sorted(lanes.values(), key=len)  # the longest decides when the batch ends, so it starts first

    async def sender() -> None:
        while waiting:
            for arrival in waiting.pop():
                await _send(courier, arrival, batch)

    async with asyncio.TaskGroup() as senders:
        for _ in range(min(courier.concurrency, len(waiting))):
            senders.create_task(sender())
    await writer.write_letters(batch.letters)


async def _send(courier: Courier, arrival: Arrival, batch: Batch) -> None:
    event, message = arrival.event, arrival.message

    def is_ours() -> bool:
        """Once it is not, the new owner sends the event; sending it too would mix up the order."""
        here = (message.topic, message.partition)
        return any(
            not claim.revoked and (claim.topic, claim.partition) == here
            for claim in batch.fetched.next_offsets
        )

    answer = await courier.deliver(parcel(arrival), is_ours)
    if answer is None:
        return
    if answer.verdict is Verdict.DELIVERED:
        batch.outcomes["forwarded"] += 1
    else:
        detail = f"$ was refused by target {courier.name}: {answer.summary} {answer.body}".rstrip()
        rejected = Rejected("refused_by_target", detail, event.source, event.element)
        batch.letters.append(Letter.of(rejected, message, courier.name))
