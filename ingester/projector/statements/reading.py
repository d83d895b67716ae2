"""Outlines the statements that runs wait for, outside any pass, and queues those runs again."""

import asyncio
import logging
import time
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import msgspec

from ingester.projector.session import columns, sql
from ingester.projector.statements.parser import Parser
from ingester.rules.basics import Id
from ingester.store.connection import Connection
from ingester.store.schema import CATALOG_VERSION, routines_checksum

log = logging.getLogger(__name__)

_AT_ONCE, _MOST_BYTES = 100, 8 * 2**20
_SECONDS = 2.0  # after which the rest of a portion is given back
_parser = cache(Parser)


class Wanted(NamedTuple):
    id: Id
    scheme: str
    payload: bytes | None  # of an event that has it, unless that is gone


class Read(NamedTuple):
    id: Id
    scheme: str
    outline: bytes | None
    problem: str | None


class _Sql(msgspec.Struct):
    query: str
    dialect: object = None


class _Facets(msgspec.Struct):
    sql: _Sql


class _Job(msgspec.Struct):
    facets: _Facets


class _Event(msgspec.Struct):
    job: _Job


async def read_some(connection: Connection) -> bool:
    """For a command, which does not wait for what a worker has claimed: that may have been killed."""
    if wanted := await claim(connection, insists=True):
        await save(connection, wanted, await parse(wanted))
    return bool(wanted)


async def claim(connection: Connection, insists: bool = False) -> list[Wanted]:
    """The latest first, so that today's lineage does not wait for history."""
    rows = await connection.fetch(sql("statements.claim"), _AT_ONCE, _MOST_BYTES, insists, CATALOG_VERSION)
    return [Wanted(*row) for row in rows]


async def parse(wanted: Iterable[Wanted]) -> list[Read]:
    done, deadline = [], time.monotonic() + _SECONDS
    for each in wanted:
        done.append(await asyncio.to_thread(_read, each) if each.payload else Read(*each[:2], None, None))
        if time.monotonic() > deadline:
            break
    return done


async def save(connection: Connection, wanted: list[Wanted], done: list[Read]) -> None:
    left = [each.id for each in wanted[len(done) :]]
    await connection.execute(
        sql("statements.save"), *columns(done, 4), left, CATALOG_VERSION, routines_checksum()
    )


def _read(wanted: Wanted) -> Read:
    sent = msgspec.json.decode(wanted.payload or b"", type=_Event).job.facets.sql
    dialects = [each for each in (sent.dialect, wanted.scheme) if isinstance(each, str)]
    parsed = _parser().parse(sent.query, dialects)
    if parsed.problem:
        log.warning("Statement %s gives no column lineage: it is %s", wanted.id.hex(), parsed.problem)
    return Read(wanted.id, wanted.scheme, *parsed)
