"""Finds the dataset or column that an argument means, or lists what it may mean."""

import shlex

from ingester.cli.terminal import err
from ingester.cli.tree import named
from ingester.queries import resolve as resolving
from ingester.queries.graph import Node
from ingester.queries.jobs import jobs_named
from ingester.queries.pool import Snapshot

_LISTED = 20


async def resolve(snapshot: Snapshot, name: str, namespace: str | None, column: str | None) -> Node:
    try:
        return await resolving.resolve(snapshot, name, namespace, column)
    except resolving.Unresolved as error:
        list_candidates(error)
        if not error.candidates and (jobs := await jobs_named(snapshot, name, namespace)):
            command = shlex.join(
                ["ingester", "show", "--kind", "job", jobs[0].name if len(jobs) == 1 else name]
            )
            raise resolving.Unresolved(
                f"no dataset matches '{name}', but a job does; `{command}` lists what it reads and writes"
            ) from None
        raise


def list_candidates(error: resolving.Unresolved) -> None:
    for each in error.candidates[:_LISTED]:
        err.print(named(each), soft_wrap=True)
    if len(error.candidates) > _LISTED:
        err.print(f"and {len(error.candidates) - _LISTED:,} more", style="dim")
