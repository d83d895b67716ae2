"""Namespaces, and the tags that are used in them."""

from datetime import datetime
from typing import NamedTuple

from ingester.queries.marquez.pages import fetch
from ingester.queries.pool import Snapshot


class Namespace(NamedTuple):
    name: str
    first_seen: datetime | None
    first_dataset_at: datetime | None


class Tag(NamedTuple):
    key: str
    value: str | None


async def namespaces(snapshot: Snapshot) -> list[Namespace]:
    """By name."""
    return [Namespace(*row) for row in await fetch(snapshot, "namespaces")]


async def namespace(snapshot: Snapshot, name: str) -> Namespace | None:
    return next((Namespace(*row) for row in await fetch(snapshot, "namespace", name)), None)


async def tags(snapshot: Snapshot) -> list[Tag]:
    return [Tag(*row) for row in await fetch(snapshot, "tags")]
