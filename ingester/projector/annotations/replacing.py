"""Puts a site's annotations in force in one transaction, in place of the projector."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ingester.model.annotations import Entry
from ingester.projector import names
from ingester.projector.annotations import subjects
from ingester.projector.incidents import late
from ingester.projector.name_rules import in_the_projectors_place
from ingester.projector.queue import Work
from ingester.projector.session import Session, raw_values, sql
from ingester.rules.annotations import Annotated
from ingester.rules.basics import ALWAYS, Id, id_of
from ingester.store.connection import Connection

_AT_ONCE = 20_000
_KEYS = "owners", "tags", "description", "expect_every", "hidden", "dashboard"
_BLANK = Annotated(b"", False, [], [], [], [], None, None, False, False)


class Change(NamedTuple):
    """`keys` are those of the file whose effect on a dataset or job is another now."""

    kind: str
    namespace: str
    name: str
    keys: list[str]
    is_hidden: bool


class Report(NamedTuple):
    matches: Counter[tuple[str, int]]  # by the entry's kind and position
    changes: list[Change]
    old_edges: list[Entry]
    unknown: list[tuple[int, str, str]]  # the position of an edge, and an end of it that no event has named


async def replace(connection: Connection, entries: Sequence[Entry], *, dry_run: bool) -> Report:
    # Workers add names too, which an older snapshot would not show.
    async with (
        raw_values(connection),
        in_the_projectors_place(connection, "read_committed", dry_run) as session,
    ):
        work = Work(session.now)
        old = await session.rows(Entry, "annotations.entries", ["dataset", "job", "edge"])
        await connection.execute(sql("annotations.queue_ends"))
        await _store(session, entries)
        if new_names := await connection.fetchval("SELECT store.add_site_names()"):
            await names.name_datasets(session, work, new_names)
            await connection.execute(sql("name_rules.queue"), list(work.renamed), [])
        await connection.execute(sql("annotations.queue_ends"))

        matches, changes = Counter[tuple[str, int]](), list[Change]()
        for kind in ("dataset", "job"):
            every = [id for (id,) in await connection.fetch(sql(f"annotations.all_{kind}s"))]
            for start in range(0, len(every), _AT_ONCE):
                ids = every[start : start + _AT_ONCE]
                before = await _effects(session, kind, old, ids)
                outcome = await subjects.annotate(session, work, kind, ids)
                after = await _effects(session, kind, entries, ids)
                matches.update(_matches(outcome, after))
                changes += _changes(kind, outcome, before, after)
        rescheduled = sorted(work.rewritten)
        for start in range(0, len(rescheduled), _AT_ONCE):
            await late.expect_from(session, rescheduled[start : start + _AT_ONCE], ALWAYS)
        matches.update(
            ("edge", position) for (position,) in await connection.fetch(sql("annotations.matching_edges"))
        )
        unknown = [tuple(row) for row in await connection.fetch(sql("annotations.unknown_ends"))]
    return Report(matches, sorted(changes), [each for each in old if each.kind == "edge"], unknown)


async def _store(session: Session, entries: Sequence[Entry]) -> None:
    """An edge that stays keeps the time at which it was added."""
    rows = await session.connection.fetch(sql("annotations.delete"))
    added_at = {(*source, *target): at for source, target, at in rows}
    file_id = id_of(entries)
    await session.execute(
        "annotations.insert",
        [
            (
                *each,
                file_id,
                added_at.get((*(each.source or ()), *(each.target or ())), session.now),
                None,
                None,
            )
            for each in entries
        ],
    )


class _Effects(NamedTuple):
    """What it takes to tell what a row of `annotated` comes to."""

    descriptions: dict[int, str | None]  # by the entry's position
    fields: set[tuple[Id, str]]  # those that are to be tagged, and that their nodes have

    def of(self, each: Annotated) -> tuple[object, ...]:
        """As `_KEYS`."""
        tags = zip(each.tag_fields, each.tag_keys, each.tag_values, strict=True)
        shown = {tag for tag in tags if tag[0] is None or (each.id, tag[0]) in self.fields}
        description = self.descriptions.get(each.description_from or 0)
        return each.owners, shown, description, each.expect_every, each.is_hidden, each.is_dashboard


async def _effects(session: Session, kind: str, entries: Sequence[Entry], ids: list[Id]) -> _Effects:
    own = [each for each in entries if each.kind == kind]
    found = await session.fetch("annotations.tagged_fields", ids if any(each.fields for each in own) else [])
    return _Effects({each.position: each.description for each in own}, {(id, field) for id, field in found})


def _matches(outcome: subjects.Outcome, effects: _Effects) -> Iterator[tuple[str, int]]:
    """An entry for fields matches only a dataset that has one."""
    for id, places in outcome.matched.items():
        for entry in map(outcome.entries.__getitem__, places):
            if not entry.fields or any((id, field) in effects.fields for field in entry.fields):
                yield entry.kind, entry.position


def _changes(kind: str, outcome: subjects.Outcome, before: _Effects, after: _Effects) -> Iterator[Change]:
    for id in (outcome.was.keys() | outcome.now.keys()) & outcome.names.keys():
        was, now = outcome.was.get(id, _BLANK), outcome.now.get(id, _BLANK)
        sides = zip(_KEYS, before.of(was), after.of(now), strict=True)
        if keys := [key for key, old, new in sides if old != new]:
            yield Change(kind, *outcome.names[id], keys, now.is_hidden)
