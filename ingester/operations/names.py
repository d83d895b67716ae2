"""Puts a site's naming rules in force for all history, while workers go on."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import asyncpg

from ingester import projector
from ingester.model.name_rules import Rule
from ingester.observability.errors import UserError
from ingester.operations.site_files import read_site_file
from ingester.parsing.name_patterns import postgres_regex
from ingester.parsing.name_rules import parse_rules
from ingester.projector import name_rules
from ingester.projector.name_rules import Name
from ingester.store.connection import Connection, describe


class Change(NamedTuple):
    """`change` is merged, split, renamed, hidden or shown. All names are canonical."""

    change: str
    kind: str
    before: list[Name]
    after: list[Name]


def read_rules(path: Path) -> list[Rule]:
    return read_site_file(path, parse_rules)


async def apply(connection: Connection, rules: Sequence[Rule], *, dry_run: bool = False) -> list[Change]:
    """Replaces the rules in force, wholly or not at all, and returns what that changed."""
    rows = [await _row(connection, rule) for rule in rules]
    await projector.catch_up(connection)  # so that the report has every name
    moves, was, now = await name_rules.replace(connection, rows, dry_run=dry_run)
    if not dry_run:
        await projector.catch_up(connection)
    vanished = {old for kind, old, _ in moves if kind == "dataset"} - {new for _, _, new in moves}
    return [
        *_regrouped(moves),
        *(Change("hidden", "dataset", [name], [name]) for name in sorted(now - was)),
        *(Change("shown", "dataset", [name], [name]) for name in sorted(was - now - vanished)),
    ]


async def _row(connection: Connection, rule: Rule) -> tuple[object, ...]:
    """As `store.name_rules` has it."""
    regexes = [await _regex(connection, rule, key) for key in ("namespace", "name")]
    return *rule[:-1], *regexes, rule.ignore_symlinks


async def _regex(connection: Connection, rule: Rule, key: str) -> str:
    regex = postgres_regex(getattr(rule, key))
    try:
        await connection.execute("SELECT '' COLLATE \"C\" ~ $1", regex)
    except asyncpg.InvalidRegularExpressionError as error:
        raise UserError(f"{rule}: {key} is refused by Postgres: {describe(error)}") from None
    return regex


def _regrouped(moves: Iterable[tuple[str, Name, Name]]) -> list[Change]:
    sources: dict[tuple[str, Name], list[Name]] = defaultdict(list)
    targets: dict[tuple[str, Name], list[Name]] = defaultdict(list)
    for kind, old, new in sorted(moves):
        sources[kind, new].append(old)
        targets[kind, old].append(new)
    changes = [Change("split", kind, [old], news) for (kind, old), news in targets.items() if len(news) > 1]
    for (kind, new), olds in sources.items():
        if len(olds) > 1:
            changes.append(Change("merged", kind, olds, [new]))
        elif olds != [new] and len(targets[kind, olds[0]]) == 1:
            changes.append(Change("renamed", kind, olds, [new]))
    return sorted(changes)
