"""Turns Avro messages into JSON, which is then read like any other."""

import io
from uuid import UUID

from fastavro import schemaless_reader

from ingester.kafka.avro.events import to_json
from ingester.kafka.avro.registry import Registry, SchemaId
from ingester.kafka.avro.schemas import CONFLUENT, CONFLUENT_GUID, ID_HEADER, SINGLE_OBJECT, Schema, published
from ingester.model.events import Headers, Json, Rejection
from ingester.parsing.limits import MAX_PARTS, too_many_parts
from ingester.settings.parsing import ParsingSettings

_FRAMINGS = (CONFLUENT, CONFLUENT_GUID, SINGLE_OBJECT)
_MOST_READS = 13 * MAX_PARTS  # decoding a dataset takes up to 13, and a facet fewer


def names_schema(message: bytes, headers: Headers | None) -> bool:
    return message.startswith(_FRAMINGS) or _id_header(headers) is not None


def _id_header(headers: Headers | None) -> bytes | None:
    return dict(headers).get(ID_HEADER) if headers else None


def _schema_id(prefix: bytes) -> tuple[SchemaId | None, int]:
    """The id in one of Confluent's prefixes, and the length of that prefix."""
    if prefix.startswith(CONFLUENT) and len(prefix) >= 5:
        return int.from_bytes(prefix[1:5]), 5
    if prefix.startswith(CONFLUENT_GUID) and len(prefix) >= 17:
        return UUID(bytes=prefix[1:17]), 17
    return None, 0


def _for_parser(message: bytes, start: int) -> bytes:
    """The parser takes off the short prefix itself, and must do so only once."""
    return message if message.startswith(CONFLUENT) else message[start:]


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
        self._by_id: dict[SchemaId, Schema | None] = {}  # None for a JSON Schema

    async def as_json(self, message: bytes, headers: Headers | None = None) -> bytes:
        """Takes a message that `names_schema`. One that is not Avro comes back as it is."""
        if len(message) > self._rules.max_event_bytes:
            return message
        if message.startswith(self._ours.header):
            return self._decode(message, len(self._ours.header), self._ours)
        if (header := _id_header(headers)) is not None:
            id, start = _schema_id(header)[0], 0
        elif message.startswith(SINGLE_OBJECT):
            raise Rejection("unknown_schema", "$ is Avro, but not of the published event schema")
        else:
            id, start = _schema_id(message)
        if self._registry is None or id is None:
            return _for_parser(message, start)
        try:
            if id not in self._by_id:
                self._by_id[id] = await self._fetch(self._registry, id)
            schema = self._by_id[id]
            return self._decode(message, start, schema) if schema else _for_parser(message, start)
        except Rejection:
            # JSON needs no schema to be read, and a header can outlive the Avro that it described.
            if message[start : start + 1] in (b"{", b"[") and (header or id not in self._by_id):
                return _for_parser(message, start)
            raise

    async def _fetch(self, registry: Registry, id: SchemaId) -> Schema | None:
        found = await registry.schema(id)
        if found is None:
            raise Rejection("unknown_schema", f"$ names schema {id}, which the registry does not have")
        try:
            return None if found.type == "JSON" else Schema(found.text, found.references)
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
