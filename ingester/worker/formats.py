"""How the records of each stream are written: as JSON or as Avro."""

from collections.abc import Callable

import msgspec

from ingester.kafka.avro.registry import Registry
from ingester.kafka.avro.writing import from_stream_record, writer
from ingester.settings import Settings

Encode = Callable[[msgspec.Struct], bytes]


class Formats:
    def __init__(self, settings: Settings, registry: Registry | None) -> None:
        self._as_avro = settings.stream_format == "avro"
        self._registry = registry
        self._encoders: dict[str, Encode] = {}

    async def encoders(self, topics: dict[str, str]) -> dict[str, Encode]:
        """One for each stream. The first call may have to wait for the registry."""
        for stream in topics.keys() - self._encoders.keys():
            self._encoders[stream] = await self._encoder(stream, topics[stream])
        return self._encoders

    async def _encoder(self, stream: str, topic: str) -> Encode:
        if not self._as_avro:
            return msgspec.json.Encoder().encode
        write = await writer(stream, topic, self._registry)
        return lambda record: write(from_stream_record(record))
