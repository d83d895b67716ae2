"""Our published schemas, and the ways of saying which one a message has."""

import io
import json
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from fastavro import parse_schema, schemaless_writer
from fastavro.repository import AbstractSchemaRepository
from fastavro.schema import fingerprint, fullname, load_schema, to_parsing_canonical_form

from ingester.settings.resources import SCHEMAS

SINGLE_OBJECT = b"\xc3\x01"  # then the schema's 8-byte fingerprint
CONFLUENT = b"\0"  # then the registry's 4-byte id
CONFLUENT_GUID = b"\1"  # then the registry's 16-byte GUID
ID_HEADER = "__value_schema_id"  # may hold either of Confluent's prefixes, in the value's place


class _References(AbstractSchemaRepository):
    """Lets fastavro spell out each named type where it is first used. The schema itself has no name."""

    def __init__(self, text: str, references: Sequence[str]) -> None:
        self._texts = {"": text} | {fullname(json.loads(each)): each for each in references}

    def load(self, name: str) -> Any:
        return json.loads(self._texts[name])


class Schema:
    def __init__(self, text: str, references: Sequence[str] = ()) -> None:
        self.text = text
        self.parsed = (
            load_schema("", repo=_References(text, references))
            if references
            else parse_schema(json.loads(text))
        )
        self.header = SINGLE_OBJECT + bytes.fromhex(
            fingerprint(to_parsing_canonical_form(self.parsed), "CRC-64-AVRO")
        )

    def write(self, header: bytes, record: Mapping[str, Any]) -> bytes:
        buffer = io.BytesIO()
        buffer.write(header)
        schemaless_writer(buffer, self.parsed, record)
        return buffer.getvalue()


@cache
def published(name: str) -> Schema:
    """`event`, or the name of a stream."""
    return Schema((SCHEMAS / "avro" / f"{name}.avsc").read_text(encoding="utf-8"))
