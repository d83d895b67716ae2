"""Outlines statements: quick ones for the pass that needs them, and the rest between passes."""

import asyncio
import logging
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from typing import NamedTuple

import msgspec

from ingester.projector.queue import Work
from ingester.projector.session import columns, sql
from ingester.projector.statements.parser import Parser
from ingester.rules.basics import Id
from ingester.store.connection import Connection
from ingester.store.schema import CATALOG_VERSION, routines_checksum

log = logging.getLogger(__name__)

_AT_ONCE, MOST_BYTES = 100, 8 * 2**20
_SECONDS = 2.0  # after which the rest of a portion is given back
_SECONDS_OF_A_PASS = 0.5  # after which it begins no other statement,
_LONGEST_WAIT = 3.0  # and after which it gives up on a parser that is starved
_parser = cache(Parser)
_quick_parser = cache(lambda: Parser(seconds=0.25))  # so that no pass waits behind a slow statement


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
    dialect: msgspec.Raw = msgspec.Raw()  # whatever was sent, and not every number can be decoded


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
    rows = await connection.fetch(sql("statements.claim"), _AT_ONCE, MOST_BYTES, insists, CATALOG_VERSION)
    return [Wanted(*row) for row in rows]


async def parse(wanted: Iterable[Wanted]) -> list[Read]:
    done = await asyncio.to_thread(list, _read(_parser(), wanted, _SECONDS))
    for each in done:
        if each.problem:
            log.warning("Statement %s gives no column lineage: it is %s", each.id.hex(), each.problem)
    return done


def seconds_left(work: Work) -> float:
    return _SECONDS_OF_A_PASS - work.parsing_seconds


async def parse_quickly(work: Work, wanted: list[Wanted]) -> list[Read]:
    """Those that a pass has time for. `parse` gets the others, and reports what is wrong."""
    began, done = time.monotonic(), []
    if wanted:
        with suppress(OSError, RuntimeError):
            async with asyncio.timeout(_LONGEST_WAIT):
                done = await asyncio.to_thread(list, _read(_quick_parser(), wanted, seconds_left(work)))
        work.parsing_seconds += time.monotonic() - began
    return [each for each in done if not each.problem]


async def save(connection: Connection, wanted: list[Wanted], done: list[Read]) -> None:
    left = [each.id for each in wanted[len(done) :]]
    await connection.execute(
        sql("statements.save"), *columns(done, 4), left, CATALOG_VERSION, routines_checksum()
    )


def _read(parser: Parser, wanted: Iterable[Wanted], seconds: float) -> Iterator[Read]:
    deadline = time.monotonic() + seconds
    for id, scheme, payload in wanted:
        if payload:
            sent = msgspec.json.decode(payload, type=_Event).job.facets.sql
            named = [msgspec.json.decode(sent.dialect)] if bytes(sent.dialect).startswith(b'"') else []
            yield Read(id, scheme, *parser.parse(sent.query, [*named, scheme]))
        else:
            yield Read(id, scheme, None, None)
        if time.monotonic() > deadline:
            return
