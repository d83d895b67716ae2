"""`ingester rewind`: has the group read events again."""

from typing import Annotated

import typer

from ingester.cli.moments import moment
from ingester.cli.options import KAFKA, with_settings
from ingester.cli.terminal import err, out, printable, table
from ingester.operations.rewind import rewind as move_back
from ingester.settings import Settings


@with_settings(*KAFKA, "group")
def rewind(
    settings: Settings,
    to: Annotated[
        str,
        typer.Option(metavar="earliest|TIME|AGE", help="The oldest message in Kafka, or a Kafka timestamp."),
    ],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would be read again.")] = False,
) -> None:
    """Move the stopped workers' group back, so that they read events again. That never doubles a row."""
    group, moves, obstacle = move_back(settings, None if to == "earliest" else moment(to), dry_run=dry_run)
    if obstacle:
        err.print(f"note: {printable(obstacle)}", soft_wrap=True)
    if not moves:
        out.print("Nothing to do: the group has read nothing that Kafka holds from then on.")
        return
    out.print(table(["topic", "partition", "from", "to"], [each[:4] for each in moves]))
    verb = "Would rewind" if dry_run else "Rewound"
    count = sum(each.committed - each.to for each in moves)
    out.print(f"{verb} {printable(group)} by {count:,} offset{'s' * (count > 1)}.")
    if short := sum(each.cut_short for each in moves):
        err.print(
            f"warning: in {short} of these partitions Kafka has deleted older messages; "
            "any that the database lacks cannot come back this way",
            soft_wrap=True,
        )
