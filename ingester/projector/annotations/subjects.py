"""Gives datasets and jobs what the annotations say of their canonical names."""

from collections.abc import Sequence
from operator import xor
from typing import NamedTuple

from ingester.model.annotations import Entry
from ingester.projector.annotations.tables import ANNOTATED
from ingester.projector.queue import Work
from ingester.projector.session import Session, sql
from ingester.rules.annotations import Annotated, Annotator
from ingester.rules.basics import Id

_compiled: dict[tuple[Id, str], Annotator] = {}  # of the last file, by its id and the kind


class Outcome(NamedTuple):
    names: dict[Id, tuple[str, str]]
    was: dict[Id, Annotated]
    now: dict[Id, Annotated]
    entries: Sequence[Entry]
    matched: dict[Id, frozenset[int]]  # places among those


async def annotate_datasets(session: Session, work: Work, ids: list[Id]) -> None:
    if await session.connection.fetchval(sql("annotations.are_any")):
        nodes = {id for (id,) in await session.fetch("annotations.nodes", ids)}
        await annotate(session, work, "dataset", list(nodes.union(ids)))


async def annotate_jobs(session: Session, work: Work, ids: list[Id]) -> None:
    if await session.connection.fetchval(sql("annotations.are_any")):
        await annotate(session, work, "job", ids)


async def annotate(session: Session, work: Work, kind: str, ids: list[Id]) -> Outcome:
    """An id that is no node, or no job, loses its row."""
    annotator = await _annotator(session, kind)
    names = {
        id: (namespace, name) for id, namespace, name in await session.fetch(f"annotations.{kind}s", ids)
    }
    matched = {id: found for id, name in names.items() if (found := annotator.matching(*name))}
    was = {
        each.id: each for each in await session.stored(ANNOTATED, "id", ids) if each.of_job == (kind == "job")
    }
    now = {id: annotator.annotated(id, found) for id, found in matched.items()}
    await session.sync(ANNOTATED, was.values(), now.values())

    hidden_before, hidden = ({id for id, each in side.items() if each.is_hidden} for side in (was, now))
    turned = list(hidden_before ^ hidden)
    if kind == "dataset":
        turned = [id for (id,) in await session.fetch("annotations.members", turned)]
        await session.execute("annotations.queue_datasets", turned, work.queued_at)
        stated = ({(id, e.expect_every) for id, e in side.items() if e.expect_every} for side in (was, now))
        work.rewritten.update(id for id, _ in xor(*stated))
    await session.execute(f"names.queue_runs_of_{kind}s", turned, work.queued_at)

    return Outcome(names, was, now, annotator.entries, matched)


async def _annotator(session: Session, kind: str) -> Annotator:
    """Thousands of patterns take too long to compile for each pass."""
    file_id = await session.connection.fetchval(sql("annotations.file_id"))
    if not (annotator := _compiled.get((file_id, kind))):
        annotator = Annotator(await session.rows(Entry, "annotations.entries", [kind]))
        if len(_compiled) >= 2:
            _compiled.clear()
        _compiled[file_id, kind] = annotator
    return annotator
