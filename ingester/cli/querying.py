"""What the commands that only read schema `lineage` share."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import closing
from typing import TypeVar

import typer

from ingester.cli.terminal import err
from ingester.queries.pool import Pool, Snapshot
from ingester.queries.rights import is_limited
from ingester.settings import Settings

T = TypeVar("T")

LARGEST = 2**31 - 1  # of Postgres's integers
_LIMITED = "This role sees only some namespaces, and no error messages, so there may be more than is shown."


def query(settings: Settings, work: Callable[[Snapshot], Awaitable[T]]) -> T:
    """Runs `work` on one snapshot. A person can interrupt a command, so it has no time limit."""

    async def run() -> T:
        with closing(Pool(settings)) as pool:
            async with pool.snapshot() as snapshot:
                if await is_limited(snapshot):
                    err.print(_LIMITED, soft_wrap=True)
                return await work(snapshot)

    return asyncio.run(run())


def text(value: str | None) -> str | None:
    """A callback for an argument that goes to Postgres, which takes no stray byte."""
    if value is not None and any(c == "\0" or "\ud800" <= c <= "\udfff" for c in value):
        raise typer.BadParameter("must be UTF-8 text")
    return value
