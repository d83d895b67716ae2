"""`ingester show`: all about one dataset, job or run."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated

import typer

from ingester.cli import details, wording
from ingester.cli.moments import moment_option
from ingester.cli.options import DATABASE, AsJson, with_settings
from ingester.cli.querying import query, text
from ingester.cli.terminal import err, printable
from ingester.observability.errors import UserError
from ingester.queries.pool import Snapshot
from ingester.queries.subjects import Ambiguous, Details, find
from ingester.settings import Settings

_LISTED = 20


class Kind(StrEnum):
    DATASET = "dataset"
    JOB = "job"


@with_settings(*DATABASE)
def show(
    settings: Settings,
    name: Annotated[
        str,
        typer.Argument(
            metavar="NAME|RUN_ID", help="Any part of a dataset's or job's name, or a run's id.", callback=text
        ),
    ],
    namespace: Annotated[
        str | None, typer.Option(help="Its namespace, or a part of that.", callback=text)
    ] = None,
    kind: Annotated[Kind | None, typer.Option(help="What the name is, if it could be either.")] = None,
    limit: Annotated[
        int,
        typer.Option(
            min=1,
            max=2_000,
            metavar="N",
            help="At most N in each list; 5 N of a job's datasets, 10 N of a run's.",
        ),
    ] = 10,
    as_json: AsJson = False,
    failed: Annotated[
        bool, typer.Option("--failed", help="Of a job's runs and the jobs under it, only those that failed.")
    ] = False,
    as_of: Annotated[
        datetime | None, moment_option("A dataset's columns and writes as they were then.")
    ] = None,
) -> None:
    """Show a dataset with its columns and writes, a job with its runs, or a run with its tree."""
    kind = kind or (Kind.JOB if failed else Kind.DATASET if as_of else None)
    if (failed and kind is not Kind.JOB) or (as_of and kind is not Kind.DATASET):
        raise UserError("--failed is only for a job, and --as-of only for a dataset")

    async def work(snapshot: Snapshot) -> Details:
        try:
            return await find(snapshot, name, namespace, kind, limit, failed=failed, as_of=as_of)
        except Ambiguous as error:
            for what, node in error.candidates[:_LISTED]:
                err.print(printable(f"{what:9}{node.name}  {node.namespace}"), soft_wrap=True)
            if len(error.candidates) > _LISTED:
                err.print(f"and {len(error.candidates) - _LISTED:,} more", style="dim")
            raise

    found = query(settings, work)
    if as_json:
        wording.print_as_json(found)
    else:
        if as_of:
            wording.line(0, f"As it was at {wording.when(as_of)} UTC.")
        details.print_details(found)
