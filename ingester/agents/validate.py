"""Messages become events or dead letters."""

from ingester.agents.batch import Batch, in_turns
from ingester.events.letters import Letter
from ingester.events.model import Arrival, Event, Rejected
from ingester.events.reader import Reader


async def validate(reader: Reader, batch: Batch) -> None:
    async for messages in in_turns(batch.fetched.messages):
        for message in messages:
            if message.value is None:
                batch.outcomes["tombstone"] += 1
                continue
            for outcome in reader.read(message.value):
                if isinstance(outcome, Event):
                    batch.arrivals.append(Arrival(outcome, message))
                elif isinstance(outcome, Rejected):
                    batch.letters.append(Letter.of(outcome, message))
                else:
                    batch.outcomes["ignored"] += 1
