"""Turns Avro messages into JSON, which is then read like any other."""

import io

from fastavro import schemaless_reader

from ingester.kafka.avro.events import to_json
from ingester.kafka.avro.registry import Registry
from ingester.kafka.avro.schemas import CONFLUENT, SINGLE_OBJECT, Schema, published
from ingester.model.events import Json, Rejection
from ingester.parsing.limits import MAX_PARTS, too_many_parts
from ingester.settings.parsing import ParsingSettings

FRAMINGS = (CONFLUENT, SINGLE_OBJECT)
_MOST_READS = 13 * MAX_PARTS  # decoding a dataset takes up to 13, and a facet fewer


class _Metered(io.BytesIO):
    """Stops the decoder early, since six bytes of Avro can become a dataset of 500."""

    _reads = 0

    def read(self, size: int | None = -1, /) -> bytes:
        self._reads += 1
        if self._reads > _MOST_READS:
            raise too_many_parts()
        return super().read(size)


class AvroReader:
    def __init__(self, rules: ParsingSettings, registry: Registry | None) -> None:
        self._rules = rules
        self._registry = registry
        self._ours = published("event")
        self._by_id: dict[int, Schema | None] = {}  # None for a JSON Schema

    async def as_json(self, message: bytes) -> bytes:
        """Takes a message that starts with one of FRAMINGS. One that is not Avro comes back as it is."""
        if len(message) > self._rules.max_event_bytes:
            return message
        if message.startswith(SINGLE_OBJECT):
            if not message.startswith(self._ours.header):
                raise Rejection("unknown_schema", "$ is Avro, but not of the published event schema")
            return self._decode(message, len(self._ours.header), self._ours)
        if self._registry is None or len(message) < 5:
            return message
        id = int.from_bytes(message[1:5])
        if id not in self._by_id:
            try:
                self._by_id[id] = await self._fetch(self._registry, id)
            except Rejection:
                if message[5:6] in (b"{", b"["):  # JSON needs no schema to be read
                    return message
                raise
        schema = self._by_id[id]
        return self._decode(message, 5, schema) if schema else message

    async def _fetch(self, registry: Registry, id: int) -> Schema | None:
        found = await registry.schema(id) if id < 2**31 else None
        if found is None:
            raise Rejection("unknown_schema", f"$ names schema {id}, which the registry does not have")
        kind, text = found
        try:
            return None if kind == "JSON" else Schema(text)
        except Exception:  # fastavro has no one class for these
            raise Rejection(
                "unknown_schema", f"$ names schema {id}, which is no Avro that we can read"
            ) from None

    def _decode(self, message: bytes, start: int, schema: Schema) -> bytes:
        body = _Metered(message) if len(message) > _MOST_READS // 2 else io.BytesIO(message)
        body.seek(start)
        try:
            resolve_to = None if schema.header == self._ours.header else self._ours.parsed
            record: Json = schemaless_reader(body, schema.parsed, resolve_to)
        except Rejection:
            raise
        except Exception as error:
            detail = f"$ cannot be read as an Avro event ({type(error).__name__})"
            raise Rejection("not_avro", detail) from None
        if body.read(1):
            raise Rejection("not_avro", "$ goes on after the end of its Avro event")
        return to_json(record, allow_nan=self._rules.validation == "lenient")
