"""Messages become events or dead letters."""

from ingester.agents.batch import Batch, in_turns
from ingester.avro.reading import FRAMINGS, AvroReader
from ingester.events.letters import Letter
from ingester.events.model import Arrival, Event, Message, Rejected
from ingester.events.reader import Outcome, Reader, rejected
from ingester.events.rules import MIB

_MOST_REPEATED = 256 * MIB


async def validate(reader: Reader, avro: AvroReader, batch: Batch) -> None:
    async for messages in in_turns(batch.fetched.messages):
        for message in messages:
            if message.value is None:
                batch.outcomes["tombstone"] += 1
                continue
            value = message.value
            if value.startswith(FRAMINGS):
                try:
                    value = await avro.as_json(value)
                except Exception as error:
                    batch.letters.append(Letter.of(rejected(error, value, None), message))
                    continue
            outcomes = reader.read(value)
            if len(outcomes) > 1 and _repeated_bytes(message, outcomes) > _MOST_REPEATED:
                detail = "$ holds too many bad elements for each to repeat its key and headers"
                outcomes = [Rejected("too_large", detail, value)]
            for outcome in outcomes:
                if isinstance(outcome, Event):
                    batch.arrivals.append(Arrival(outcome, message))
                elif isinstance(outcome, Rejected):
                    batch.letters.append(Letter.of(outcome, message))
                else:
                    batch.outcomes["ignored"] += 1


def _repeated_bytes(message: Message, outcomes: list[Outcome]) -> int:
    """Each element's letter keeps the key and headers, so a megabyte could otherwise become 100 GB."""
    return message.bytes_beside_value * sum(isinstance(each, Rejected) for each in outcomes)
