"""Picks the events that one forwarding target should get."""

from ingester.forwarding.forwarder import Forwarder
from ingester.forwarding.scout import KeyedEvent
from ingester.model.events import Arrival
from ingester.model.letters import REPLAY_FOR
from ingester.worker.batch import Batch


async def route(forwarder: Forwarder, batch: Batch) -> None:
    ours = (None, forwarder.name.encode())
    wanted = [each for each in batch.arrivals if dict(each.message.headers or ()).get(REPLAY_FOR) in ours]
    batch.outcomes["ignored"] += len(batch.arrivals) - len(wanted)
    batch.arrivals = wanted


def with_key(arrival: Arrival) -> KeyedEvent:
    """With no key there is no order to keep, but a job's events are still best sent one by one."""
    event, message = arrival.event, arrival.message
    subject = event.job or event.dataset
    return KeyedEvent((message.topic, message.partition, message.key or (subject and subject.id)), event)
