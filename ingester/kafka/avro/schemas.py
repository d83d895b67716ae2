"""Our published schemas, and the two ways of saying which one a message has."""

import io
import json
from collections.abc import Mapping
from functools import cache
from typing import Any

from fastavro import parse_schema, schemaless_writer
from fastavro.schema import fingerprint, to_parsing_canonical_form

from ingester.settings.resources import SCHEMAS

SINGLE_OBJECT = b"\xc3\x01"  # then the schema's 8-byte fingerprint
CONFLUENT = b"\0"  # then the registry's 4-byte id


class Schema:
    def __init__(self, text: str) -> None:
        self.text = text
        self.parsed = parse_schema(json.loads(text))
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
