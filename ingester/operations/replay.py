"""Sends dead letters back to the topics that they came from."""

import asyncio
from collections.abc import Callable, Sequence

from ingester.kafka.admin import Admin
from ingester.kafka.outgoing import Outgoing
from ingester.kafka.publisher import Publisher
from ingester.model.letters import REPLAY_FOR, REPLAY_OF
from ingester.observability.errors import UserError
from ingester.settings import Settings
from ingester.store import letters
from ingester.store.connection import Connection
from ingester.store.letters import Contents, Summary


async def replay(
    settings: Settings, connection: Connection, chosen: Sequence[Summary], on_progress: Callable[[int], None]
) -> dict[str, str]:
    """Returns why, for each letter that Kafka did not take. The others are marked once it confirms them."""
    admin, topics = Admin(settings), {letter.kafka_topic for letter in chosen}
    await asyncio.to_thread(admin.reach, settings.startup_timeout or float("inf"))
    if gone := topics - (await asyncio.to_thread(admin.partitions, topics)).keys():
        raise UserError(
            f"topic {min(gone)} does not exist here; use `ingester dlq export` and `ingester send`"
        )
    publisher = Publisher(settings, await asyncio.to_thread(admin.size_limits, topics))
    failed = {}
    async for chunk in letters.read(connection, chosen):
        records = [_outgoing(letter) for letter in chunk]
        errors = {id(failure.record): failure.error.str() for failure in await publisher.deliver(records)}
        for letter, record in zip(chunk, records, strict=True):
            if id(record) in errors:
                failed[letter.summary.id] = errors[id(record)]
        await letters.mark_replayed(
            connection, [each.summary.id for each in chunk if each.summary.id not in failed]
        )
        on_progress(len(chunk))
    return failed


def _outgoing(letter: Contents) -> Outgoing:
    headers = [header for header in letter.headers if header[0] not in (REPLAY_OF, REPLAY_FOR)]
    headers.append((REPLAY_OF, letter.summary.id.encode()))
    if letter.summary.target:
        headers.append((REPLAY_FOR, letter.summary.target.encode()))
    return Outgoing(letter.summary.kafka_topic, letter.key, letter.value, headers)
