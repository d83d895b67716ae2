"""Works out the incidents of each node that has lost a column, when that changes or its readers do."""

from ingester.projector import names
from ingester.projector.incidents import ledger, tables
from ingester.projector.incidents.tables import ColumnWatcher
from ingester.projector.queue import Work
from ingester.projector.session import Session, columns
from ingester.rules.basics import ALWAYS, Id, grouped
from ingester.rules.incidents import columns as rules
from ingester.rules.incidents.columns import Change, Gone, Reader


async def find_more(session: Session, work: Work) -> None:
    since = dict.fromkeys(work.reshaped, ALWAYS) | work.nodes
    rewired = [(node, ALWAYS, False) for node, _ in work.rewired]
    asked = columns([*((node, at, node in work.reshaped) for node, at in since.items()), *rewired], 3)
    work.refielded.update(id for (id,) in await session.fetch("incidents.watched_sources", *asked))
    work.refielded.update(node for node, at in since.items() if at == ALWAYS or node in work.reshaped)


async def project(session: Session, work: Work, nodes: list[Id]) -> None:
    changes = grouped(await session.fetch("incidents.changes", nodes), lambda row: row[0])
    stores = await names.stores(session, changes)
    gone = [
        (node, each)
        for node, store in stores.items()
        for each in rules.gone((Change(*row[1:]) for row in changes[node]), store.key)
    ]
    asked = [(node, c.change.field, stores[node].ignores_case, c.change.changed_at) for node, c in gone]
    readers: dict[Id, dict[Gone, list[Reader]]] = {}
    watchers = []
    for place, *row in await session.fetch("incidents.readers", *columns(asked, 4)):
        (node, column), reader = gone[place - 1], Reader(*row)
        readers.setdefault(node, {}).setdefault(column, []).append(reader)
        until = rules.matters_until(column, reader)
        watchers += [ColumnWatcher(id, node, until) for id in (reader.node_id, reader.moved_to) if id]

    old = await session.stored(tables.COLUMN_WATCHERS, "source_id", nodes)
    await session.sync(tables.COLUMN_WATCHERS, old, sorted(watchers))  # of several, the latest is kept
    stored = await ledger.stored(session, "column_removed", dict.fromkeys(nodes, ALWAYS))
    found = [each for node, own in readers.items() for each in rules.incidents(node, own)]
    await ledger.replace(session, stored, found, is_repair=work.repairs)
