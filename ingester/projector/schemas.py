"""Works out each changed node's fields, the schemas that it has had, and the changes between those."""

from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise

from ingester.projector import columns, names, tables
from ingester.projector.queue import Since, Work
from ingester.projector.session import Session
from ingester.projector.tables import (
    ContentField,
    FieldChange,
    MemberSchema,
    NodeFields,
    NodeSchema,
    SchemaTurn,
)
from ingester.rules import schemas
from ingester.rules.basics import ALWAYS, NIL, Id, grouped, id_of
from ingester.rules.schemas import Change, Field, SchemaWrite, Sent, Store


async def copy_members(session: Session, work: Work, ids: list[Id]) -> None:
    stored = await session.stored(tables.MEMBER_SCHEMAS, "dataset_id", ids)
    rows = await session.rows(
        MemberSchema, "schemas.members", ids, session.horizon, [work.datasets[id] for id in ids]
    )
    for each in await session.sync(tables.MEMBER_SCHEMAS, stored, rows):
        work.nodes.add(each.node_id, work.datasets[each.dataset_id])


async def project(session: Session, work: Work, nodes: list[Id]) -> None:
    sent = {
        node: [Sent(*row[1:]) for row in rows]
        for node, rows in grouped(await session.fetch("schemas.sent", nodes), lambda row: row[0]).items()
    }
    varied = [node for node, own in sent.items() if len({each.content_id for each in own}) > 1]
    stores = await names.stores(session, varied)
    contents: dict[Id, list[Field]] = {}
    mixed = [own for own in sent.values() if not schemas.is_plain(own)]
    await _load(session, contents, {each.content_id for own in mixed for each in own})

    accepted = {
        node: schemas.accepted(own, contents, stores.get(node, Store())) for node, own in sent.items()
    }
    history = [
        NodeSchema(
            node, each.content_id, each.first_at, each.last_at, not place and node not in work.without_schema
        )
        for node, own in accepted.items()
        for place, each in enumerate(own)
    ]
    await session.sync(
        tables.NODE_SCHEMAS, await session.stored(tables.NODE_SCHEMAS, "node_id", nodes), history
    )

    shown = {node: own[0] for node, own in accepted.items() if node not in work.without_schema}
    typed = {node: each.content_id for node, each in shown.items() if each.has_types}
    await columns.keep(session, work, nodes, typed)
    untyped = [node for node in nodes if node not in typed and node not in work.without_schema]
    written: dict[Id, list[str]] = dict(map(tuple, await session.fetch("columns.written", untyped)))
    stores |= await names.stores(session, written.keys() - stores.keys())
    await _load(session, contents, {shown[node].content_id for node in written if node in shown})

    current, merged = [], {}
    for node in shown.keys() | written:
        id = shown[node].content_id if node in shown else NIL
        if node in written or not schemas.is_plain(sent[node]):
            fields = own = contents.get(id, [])
            if node in shown and not schemas.is_plain(sent[node]):
                fields = schemas.fields(sent[node], accepted[node], contents, stores[node])
            fields = schemas.with_written(fields, written.get(node, ()), stores[node])
            if fields != own:
                merged[id := id_of(fields)] = fields
        current.append(NodeFields(node, id))
    await _store_fields(session, work, nodes, current, merged)
    await _store_changes(session, work, nodes, accepted, contents, stores)


async def _load(session: Session, contents: dict[Id, list[Field]], ids: Collection[Id]) -> None:
    missing = [id for id in ids if id not in contents]
    contents.update((id, []) for id in missing)
    for each in sorted(await session.stored(tables.FIELDS, "content_id", missing), key=lambda each: each[:2]):
        contents[each.content_id].append(Field(*each[2:]))


async def _store_fields(
    session: Session, work: Work, nodes: list[Id], rows: list[NodeFields], merged: Mapping[Id, list[Field]]
) -> None:
    stored = await session.stored(tables.NODE_FIELDS, "node_id", nodes)
    changed = await session.sync(tables.NODE_FIELDS, stored, rows)
    work.reshaped.update(each.node_id for each in changed)
    ids = merged.keys() if work.repairs else merged.keys() & {each.content_id for each in changed}
    fields = [ContentField(id, place, *each) for id in ids for place, each in enumerate(merged[id], 1)]
    await session.sync(tables.FIELDS, await session.stored(tables.FIELDS, "content_id", ids), fields)
    await session.execute("schemas.delete_unused", [each.content_id for each in set(stored) - set(rows)])


async def _store_changes(
    session: Session,
    work: Work,
    nodes: list[Id],
    accepted: Mapping[Id, Sequence[Sent]],
    contents: dict[Id, list[Field]],
    stores: Mapping[Id, Store],
) -> None:
    typed = {node: [each for each in own if each.has_types] for node, own in accepted.items()}
    written = [node for node, own in typed.items() if len(own) > 1 and own[0].is_written]
    # Where turns before the change are stored, the comparison goes on from them.
    earlier = await session.rows(
        SchemaTurn, "schemas.turns_before", written, [work.nodes[n] for n in written]
    )
    met = {
        node: [each.content_id for each in own] for node, own in grouped(earlier, lambda e: e.node_id).items()
    }
    since = Since({node: work.nodes[node] if node in met else ALWAYS for node in nodes})
    rows = await session.fetch("schemas.writes", written, [since[node] for node in written], session.horizon)
    writes = {
        node: [SchemaWrite(*row[1:]) for row in own]
        for node, own in grouped(rows, lambda row: row[0]).items()
    }
    writes = {n: own for n, own in writes.items() if {each.content_id for each in own} - {*met.get(n, ())}}
    await _load(
        session,
        contents,
        {id for n in writes for id in [*met.get(n, ()), *(w.content_id for w in writes[n])]},
    )

    turns, changes = [], []
    for node, own in writes.items():
        for write, found in schemas.turns(own, met.get(node, ()), contents, stores[node]):
            turns.append(SchemaTurn(node, *write[:3], bool(found)))
            changes += _changes(node, write, found)
    for node, reads in typed.items():
        for new, old in pairwise(each for each in reads if not each.is_written):
            found = schemas.differences(contents[old.content_id], contents[new.content_id], stores[node])
            changes += _changes(
                node, SchemaWrite(new.first_at, NIL, new.content_id, new.first_at, None), found
            )

    window = nodes, [since[node] for node in nodes]
    await session.sync(tables.SCHEMA_TURNS, await session.rows(SchemaTurn, "schemas.turns", *window), turns)
    stored = await session.rows(FieldChange, "schemas.changes", *window)
    for changed in await session.sync(tables.FIELD_CHANGES, stored, changes):
        work.refielded.add(changed.node_id, changed.changed_at)


def _changes(node: Id, write: SchemaWrite, changes: Sequence[Change]) -> list[FieldChange]:
    numbered = enumerate(changes, 1)
    return [FieldChange._make([node, *write[:3], place, *each, *write[3:]]) for place, each in numbered]
