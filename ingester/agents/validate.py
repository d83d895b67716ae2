"""Messages become events or dead letters."""

from ingester.agents.batch import Batch, in_turns
from ingester.avro.reading import FRAMINGS, AvroReader
from ingester.events.letters import Letter
from ingester.events.model import Arrival, Event, Rejected
from ingester.events.reader import Reader, rejected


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
            for outcome in reader.read(value):
                if isinstance(outcome, Event):
                    batch.arrivals.append(Arrival(outcome, message))
                elif isinstance(outcome, Rejected):
                    batch.letters.append(Letter.of(outcome, message))
                else:
                    batch.outcomes["ignored"] += 1
