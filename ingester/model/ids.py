"""Ids are 128 bits of SHA-256, so no worker looks one up. They are stored: never change a recipe."""

import json
import re
import uuid
from hashlib import sha256

_UUID = re.compile(r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")


def digest(data: bytes) -> str:
    return sha256(data).hexdigest()[:32]


def name_id(namespace: str, name: str) -> str:
    """The id of a job or dataset. NUL can part the two, since it is replaced in all text."""
    return digest(f"{namespace}\0{name}".encode())


def facet_id(place: str, name: str, body: bytes) -> str:
    return digest(f"{place}\0{name}\0".encode() + body)


def hyphenated(id: str) -> str:
    """An id as Postgres prints it."""
    return f"{id[:8]}-{id[8:12]}-{id[12:16]}-{id[16:20]}-{id[20:]}"


def as_uuid(sent: str | int) -> str | None:
    return sent.lower() if isinstance(sent, str) and _UUID.fullmatch(sent) else None


def derived_run_id(namespace: str, name: str, sent: str | int) -> str:
    """Stands in for a `runId` that is no UUID, so that a parent and its children still meet."""
    text = json.dumps([namespace, name, str(sent)], separators=(",", ":"), ensure_ascii=False)
    return str(uuid.uuid5(uuid.NAMESPACE_URL, text))
