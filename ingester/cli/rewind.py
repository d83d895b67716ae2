"""`ingester rewind`: has the group read events again, as after a database was restored."""

from typing import Annotated

import typer

from ingester.cli.moments import moment
from ingester.cli.options import KAFKA, with_settings
from ingester.cli.terminal import err, out, printable, table
from ingester.kafka import groups
from ingester.kafka.admin import Admin
from ingester.observability.errors import UserError
from ingester.settings import Settings, label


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
    since = None if to == "earliest" else moment(to)
    admin, group = Admin(settings), _only_group(settings)
    admin.reach(settings.startup_timeout or float("inf"))
    progress = admin.progress(group, settings.source_topics)
    if members := groups.membership(admin, group).members:
        busy = (
            f"group {group} has {len(members)} running worker{'s' * (len(members) > 1)}; stop them all first "
            "(a killed one stays in the group until its session ends, 45 s by default)"
        )
        if not dry_run:
            raise UserError(busy)
        err.print(f"note: {printable(busy)}", soft_wrap=True)

    if all(each.committed is None for each in progress):
        raise UserError(
            f"group {group} has no offsets in {', '.join(settings.source_topics)}, so a worker would start "
            f"at the earliest anyway; check {label('prefix')} and {label('group')}"
        )
    moves = groups.plan_rewind(admin, progress, since)
    if not moves:
        out.print("Nothing to do: the group has read nothing that Kafka holds from then on.")
        return
    if not dry_run:
        groups.rewind(admin, group, moves)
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


def _only_group(settings: Settings) -> str:
    first, *others = settings.groups
    if others:
        raise UserError(
            "each forwarding target has a group of its own; leave out the topology, and give --group one of "
            + ", ".join(settings.groups)
        )
    return first
