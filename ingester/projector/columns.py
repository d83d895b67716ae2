"""Gives a current output that sent no column lineage the last known column edges of its node."""

from collections.abc import Mapping

from ingester.projector import names, tables
from ingester.projector.queue import Work
from ingester.projector.session import Session
from ingester.projector.tables import OutputColumn
from ingester.projector.versions import column
from ingester.rules import columns as rules
from ingester.rules.basics import Id, grouped, id_of
from ingester.rules.columns import Edge
from ingester.rules.versions import Output


async def keep(session: Session, work: Work, nodes: list[Id], typed: Mapping[Id, Id]) -> None:
    """`typed` has the content of each node's schema, where that has types and so lists every field."""
    stored = await session.rows(Output, "columns.silent", nodes)
    nodes = list({each.node_id for each in stored})
    known = grouped(await session.rows(Output, "columns.known", nodes), lambda each: each.node_id)
    donors = {
        each: last
        for each in filter(rules.is_silent, stored)
        if (last := rules.last_known(each, known.get(each.node_id, ())))
    }
    sets = {each.column_set for last in donors.values() for each in last if each.column_set}
    sent = grouped(await session.stored(tables.OUTPUT_COLUMNS, "set_id", sets), lambda each: each.set_id)
    sources = dict(
        map(tuple, await session.fetch("stale.sources", list({each.source_set for each in donors})))
    )
    nodes = list({each.node_id for each in donors})
    stores = await names.stores(session, nodes)
    contents = {typed[node] for node in nodes if node in typed}
    fields = grouped(
        await session.stored(tables.FIELDS, "content_id", contents), lambda each: each.content_id
    )

    rows = []
    new_sets: dict[Id, list[OutputColumn]] = {}
    for output in stored:
        set_id = None
        if last := donors.get(output, []):
            node = output.node_id
            edges = rules.kept(
                {Edge(*each[2:-1]) for donor in last for each in sent.get(donor.column_set or b"", ())},
                set(sources[output.source_set]),
                [each.field for each in fields[typed[node]]] if node in typed else None,
                stores[node],
            )
            if edges:
                set_id = id_of(sorted(id_of(*each) for each in edges))
                new_sets[set_id] = [column(set_id, *each, False) for each in edges]
        rows.append(
            output._replace(
                column_set=set_id, columns_from=max((each.version_id for each in last), default=None)
            )
        )
    old_sets = await session.stored(tables.OUTPUT_COLUMNS, "set_id", new_sets)
    await session.sync(tables.OUTPUT_COLUMNS, old_sets, [each for own in new_sets.values() for each in own])
    changed = await session.sync(tables.OUTPUTS, stored, rows)
    work.left_sets.update(each.column_set for each in changed if each.column_set)
    for was, now in zip(stored, rows, strict=True):
        for set_id in filter(None, {was.column_set} ^ {now.column_set}):
            work.column_sets.add(set_id, now.first_seen)
