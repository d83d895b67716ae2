"""Picks the events that one forwarding target should get."""

from ingester.agents.batch import Batch
from ingester.events.letters import REPLAY_FOR
from ingester.events.model import Arrival
from ingester.forwarding.courier import Courier, Parcel


async def route(courier: Courier, batch: Batch) -> None:
    ours = (None, courier.name.encode())
    wanted = [each for each in batch.arrivals if dict(each.message.headers or ()).get(REPLAY_FOR) in ours]
    batch.outcomes["ignored"] += len(batch.arrivals) - len(wanted)
    batch.arrivals = wanted
    courier.upcoming.extend(parcel(each) for each in wanted)


def parcel(arrival: Arrival) -> Parcel:
    """With no key there is no order to keep, but a job's events are still best sent one by one."""
    event, message = arrival.event, arrival.message
    subject = event.job or event.dataset
    return Parcel((message.topic, message.partition, message.key or (subject and subject.id)), event)
