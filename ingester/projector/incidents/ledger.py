"""Stores incidents, and does what follows from one opening or closing."""

from collections.abc import Collection, Container, Iterable, Mapping

from ingester.projector.incidents import tables
from ingester.projector.queue import Work
from ingester.projector.session import Session, columns, sql
from ingester.rules.basics import ALWAYS, NEVER, Id, Time
from ingester.rules.incidents import Incident, Kind, late

EXPLAINING: tuple[Kind, ...] = ("failed", "test_failed", "stuck")  # why a write is late


async def stored(session: Session, kind: Kind, since: Mapping[Id, Time]) -> list[Incident]:
    """Those of each subject that are open, or closed from a time on."""
    spans = list(since), list(since.values()), [NEVER] * len(since)
    return await session.rows(Incident, "incidents.of_subjects", *spans, [kind])


async def open_ones(session: Session, kinds: Collection[Kind]) -> list[Incident]:
    return await session.rows(Incident, "incidents.open", kinds)


async def doubt_all(session: Session, work: Work) -> None:
    """So that a repair leaves none whose subject has gone."""
    for kind, id, is_node in await session.connection.fetch(sql("incidents.subjects")):
        if is_node:
            work.nodes.add(id, ALWAYS)
        elif kind != "stuck":
            work.start_afresh("episodes", id)


async def replace(
    session: Session,
    old: Iterable[Incident],
    new: Iterable[Incident],
    *,
    is_repair: bool = False,
    unfixed: Container[Id] = (),
) -> None:
    """`unfixed` are those that close although nothing was put right."""
    was, now = ({each.id: each for each in side} for side in (old, new))
    about = columns(((id, each.job_id, each.node_id) for id, each in now.items()), 3)
    for (id,) in await session.fetch("incidents.hidden", *about):
        del now[id]
    others = await session.stored(tables.INCIDENTS, "id", now.keys() - was.keys())
    was |= {each.id: each for each in others}
    await session.sync(tables.INCIDENTS, was.values(), now.values())

    was_open, is_open = ({id for id, each in side.items() if each.closed_at is None} for side in (was, now))
    opened = [now[id] for id in is_open - was_open]
    ended = {id: now.get(id, was[id]) for id in was_open - is_open}
    brief = [] if is_repair else [now[id] for id in now.keys() - was.keys() - is_open]
    changes = [
        (each, each.id in unfixed) if each.id in now else (each._replace(closed_at=session.now), True)
        for each in sorted([*brief, *ended.values(), *opened], key=lambda each: (each.opened_at, each.id))
    ]
    await session.execute("incidents.note_changes", *columns(changes, 2))

    held = await session.stored(tables.WATCHES, "incident_id", ended)
    freed = [late.released(each, ended[each.incident_id], session.now) for each in held if each.incident_id]
    await session.sync(tables.WATCHES, held, freed)
    origins = {node for each in opened if each.kind in EXPLAINING for node in each.origins}
    await session.execute("incidents.look_again", list(origins))
