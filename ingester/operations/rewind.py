"""Moves a stopped group back, so that its workers read events again."""

from datetime import datetime
from typing import NamedTuple

from ingester.kafka import groups
from ingester.kafka.admin import Admin
from ingester.observability.errors import UserError
from ingester.settings import Settings, label


class Rewind(NamedTuple):
    group: str
    moves: list[groups.Move]
    obstacle: str | None  # what would stop a dry run from being done


def rewind(settings: Settings, since: datetime | None, *, dry_run: bool) -> Rewind:
    """`since` is a Kafka timestamp; None is the oldest message."""
    admin, group = Admin(settings), _only_group(settings)
    admin.reach(settings.startup_timeout or float("inf"))
    progress = admin.progress(group, settings.source_topics)
    obstacle = None
    if members := groups.membership(admin, group).members:
        obstacle = (
            f"group {group} has {len(members)} running worker{'s' * (len(members) > 1)}; stop them all first "
            "(a killed one stays in the group until its session ends, 45 s by default)"
        )
        if not dry_run:
            raise UserError(obstacle)
    if all(each.committed is None for each in progress):
        raise UserError(
            f"group {group} has no offsets in {', '.join(settings.source_topics)}, so a worker would start "
            f"at the earliest anyway; check {label('prefix')} and {label('group')}"
        )
    moves = groups.plan_rewind(admin, progress, since)
    if moves and not dry_run:
        groups.rewind(admin, group, moves)
    return Rewind(group, moves, obstacle)


def _only_group(settings: Settings) -> str:
    first, *others = settings.groups
    if others:
        raise UserError(
            "each forwarding target has a group of its own; leave out the topology, and give --group one of "
            + ", ".join(settings.groups)
        )
    return first
