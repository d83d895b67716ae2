"""Puts a site's annotations in force in one transaction, in place of the projector."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ingester.model.annotations import Entry
from ingester.projector import names
from ingester.projector.annotations import subjects
from ingester.projector.name_rules import in_the_projectors_place
from ingester.projector.queue import Work
from ingester.projector.session import Session, raw_values, sql
from ingester.rules.annotations import Annotated
from ingester.rules.basics import Id, id_of
from ingester.store.connection import Connection

_AT_ONCE = 20_000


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
            texts = [{e.position: e.description for e in side if e.kind == kind} for side in (old, entries)]
            ids = [id for (id,) in await connection.fetch(sql(f"annotations.all_{kind}s"))]
            for start in range(0, len(ids), _AT_ONCE):
                outcome = await subjects.annotate(session, work, kind, ids[start : start + _AT_ONCE])
                matches.update({(kind, position): count for position, count in outcome.matches.items()})
                changes += _changes(kind, outcome, texts)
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


def _changes(kind: str, outcome: subjects.Outcome, texts: list[dict[int, str | None]]) -> Iterator[Change]:
    blank = Annotated(b"", False, [], [], [], [], None, None, False)

    def effect(each: Annotated, descriptions: dict[int, str | None]) -> tuple[object, ...]:
        tags = set(zip(each.tag_fields, each.tag_keys, each.tag_values, strict=True))
        return (
            each.owners,
            tags,
            descriptions.get(each.description_from or 0),
            each.expect_every,
            each.is_hidden,
        )

    ids: set[Id] = (outcome.was.keys() | outcome.now.keys()) & outcome.names.keys()
    for id in ids:
        now = outcome.now.get(id, blank)
        pairs = zip(_KEYS, effect(outcome.was.get(id, blank), texts[0]), effect(now, texts[1]), strict=True)
        if keys := [key for key, old, new in pairs if old != new]:
            yield Change(kind, *outcome.names[id], keys, now.is_hidden)


_KEYS = "owners", "tags", "description", "expect_every", "hidden"
