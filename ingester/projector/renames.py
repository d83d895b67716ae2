"""Carries the schema, the row count and columns over each RENAME whose old or new name has changed."""

from collections.abc import Iterable

from ingester.projector import tables
from ingester.projector.queue import Work
from ingester.projector.session import Session, columns
from ingester.projector.versions import column
from ingester.rules import renames as rules
from ingester.rules.basics import ALWAYS, NEVER, Id, grouped
from ingester.rules.renames import Carried, CarriedSchema, Given, Moment, Rename, carried_fields

_IDENTITY = "DIRECT", "IDENTITY", False


async def find_later_names(session: Session, work: Work) -> None:
    for node, since in await session.fetch(
        "renames.later_names", list(work.nodes), list(work.nodes.values())
    ):
        work.nodes.add(node, since)


async def carry(session: Session, work: Work, nodes: list[Id]) -> None:
    window = nodes, [work.nodes[node] for node in nodes]
    last = await _last(session, {(node, NEVER) for node in nodes})
    recent = [(row[0], Rename(*row[1:])) for row in await session.fetch("renames.recent", *window)]
    own = await _given(session, "renames.schemas", {(node, each.ended_at) for node, each in recent})
    recent = [
        (node, each) for node, each in recent if rules.is_superseded(own.get((node, each.ended_at)), each)
    ]

    earlier, counts = await _traced(session, "renames.counts", last.values())
    rows = [
        Carried(node, each.run_id, each.began_at, each.ended_at, *rules.carried(each, earlier, counts))
        for (node, _), each in last.items()
    ]
    await session.sync(tables.CARRIED, await session.stored(tables.CARRIED, "node_id", nodes), rows)

    earlier, schemas = await _traced(session, "renames.schemas", (each for _, each in recent))
    brought = [
        CarriedSchema(node, each.ended_at, each.run_id, *rules.carried(each, earlier, schemas))
        for node, each in recent
    ]
    stored = await session.rows(CarriedSchema, "renames.carried_schemas", *window)
    await session.sync(tables.CARRIED_SCHEMAS, stored, [each for each in brought if each.content_id])


async def _traced(
    session: Session, statement: str, starts: Iterable[Rename]
) -> tuple[dict[Moment, Rename], dict[Moment, Given]]:
    """Goes back through the old names until one has a value of its own."""
    renames: dict[Moment, Rename] = {}
    known: dict[Moment, Given] = {}
    asked = wanted = {each.source for each in starts}
    while wanted:
        renames |= (found := await _last(session, wanted))
        known |= await _given(session, statement, wanted)
        wanted = {
            each.source for at, each in found.items() if rules.is_superseded(known.get(at), each)
        } - asked
        asked = asked | wanted
    return renames, known


async def _last(session: Session, moments: set[Moment]) -> dict[Moment, Rename]:
    return {row[:2]: Rename(*row[2:]) for row in await session.fetch("renames.last", *columns(moments, 2))}


async def _given(session: Session, statement: str, moments: set[Moment]) -> dict[Moment, Given]:
    return {row[:2]: Given(*row[2:]) for row in await session.fetch(statement, *columns(moments, 2))}


async def project(session: Session, work: Work, nodes: list[Id]) -> None:
    if not (renames := await session.fetch("renames.affected", nodes)):
        return
    earlier: dict[Id, set[Id]] = {}
    for new, old in await session.fetch("renames.earlier_names", [old for _, _, old, _ in renames]):
        earlier.setdefault(new, set()).add(old)
    named = {node for row in renames for node in row[2:]}.union(*earlier.values())
    known = await session.fetch("renames.fields", list(named))
    fields, written = ({row[0]: row[place] for row in known} for place in (1, 2))

    stored = await session.stored(tables.OUTPUT_COLUMNS, "set_id", grouped(renames, lambda row: row[0]))
    sent = {each[:2] for each in stored if not each.is_carried}
    rows = [
        column(set_id, old_id, old, field, field, *_IDENTITY, False, False, True)
        for set_id, old_id, old, new in renames
        for field in carried_fields(old, new, fields, written, earlier)
    ]
    changed = await session.sync(
        tables.OUTPUT_COLUMNS,
        [each for each in stored if each.is_carried],
        [each for each in rows if each[:2] not in sent],
    )
    sets = {each.set_id for each in changed}
    work.recolumned.update((new, ALWAYS) for set_id, _, _, new in renames if set_id in sets)
