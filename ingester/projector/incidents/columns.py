"""Works out the incidents of each node that has lost a column, when that changes or its readers do."""

from ingester.projector import names
from ingester.projector.incidents import ledger, tables
from ingester.projector.incidents.tables import ColumnWatcher
from ingester.projector.queue import Since, Work
from ingester.projector.session import Session, columns
from ingester.rules.basics import ALWAYS, Id, grouped
from ingester.rules.incidents import columns as rules
from ingester.rules.incidents.columns import Change, Gone, Reader


async def find_more(session: Session, work: Work) -> None:
    since = Since(dict.fromkeys(work.reshaped, ALWAYS) | work.nodes)
    for node, at in work.recolumned.items():
        since.add(node, at)
    changed = [(node, at, node in work.reshaped or node in work.recolumned) for node, at in since.items()]
    turned = [(source_set, since.get(node, ALWAYS)) for node, source_set in work.rewired]
    sources = await session.fetch("incidents.watched_sources", *columns(changed, 3))
    for node, at in sources + await session.fetch("incidents.rewired_sources", *columns(turned, 2)):
        work.refielded.add(node, at)
    work.refielded.update((node, at) for node, at in since.items() if at == ALWAYS)


async def project(session: Session, work: Work, nodes: list[Id]) -> None:
    """Leaves alone the writes whose columns were all back before the change, so that a column which comes and
    goes every day costs no more after a year."""
    changes = grouped(await session.fetch("incidents.changes", nodes), lambda row: row[0])
    stores = await names.stores(session, changes)
    gone: list[tuple[Id, Gone]] = []
    watched: set[tuple[Id, Gone]] = set()
    for node, store in stores.items():
        own = list(rules.gone((Change(*row[1:]) for row in changes[node]), store.key))
        last = {store.key(each.change.field): each for each in own}.values()
        doubted = [*last, *(each for each in own if each.until >= work.refielded[node])]
        times = {each.change.changed_at for each in doubted}
        gone += [(node, each) for each in own if each.change.changed_at in times]
        watched.update((node, each) for each in last)

    asked = [(n, c.change.field, stores[n].ignores_case, c.change.changed_at, c.until) for n, c in gone]
    readers: dict[Id, dict[Gone, list[Reader]]] = {}
    watchers = []
    for place, *row in await session.fetch("incidents.readers", *columns(asked, 5)):
        (node, column), reader = gone[place - 1], Reader(*row)
        readers.setdefault(node, {}).setdefault(column, []).append(reader)
        if (node, column) in watched:  # which covers the times before it
            until = rules.matters_until(column, reader)
            watchers += [ColumnWatcher(id, node, until) for id in (reader.node_id, reader.moved_to) if id]
    old = await session.stored(tables.COLUMN_WATCHERS, "source_id", nodes)
    await session.sync(tables.COLUMN_WATCHERS, old, sorted(watchers))  # of several, the latest is kept

    writes = {(node, each.change.changed_at) for node, each in gone}
    since = Since({node: work.refielded[node] for node in nodes})
    for node, at in writes:
        since.add(node, at)
    stored = [
        each
        for each in await ledger.stored(session, "column_removed", since)
        if each.began_at >= work.refielded[each.subject_id] or (each.subject_id, each.began_at) in writes
    ]
    found = [each for node, own in readers.items() for each in rules.incidents(node, own)]
    await ledger.replace(session, stored, found, is_repair=work.repairs)
