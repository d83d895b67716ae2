"""Works out the incidents of each node that has lost a column, when that changes or its readers do."""

from ingester.projector import names
from ingester.projector.incidents import ledger, tables
from ingester.projector.incidents.tables import ColumnWatcher
from ingester.projector.queue import Since, Work
from ingester.projector.session import Session, columns
from ingester.rules.basics import ALWAYS, NEVER, Id, grouped
from ingester.rules.incidents import columns as rules
from ingester.rules.incidents.columns import Absence, Change, Reader
from ingester.rules.schemas import Store


async def find_more(session: Session, work: Work) -> None:
    since = Since(dict.fromkeys(work.reshaped, ALWAYS) | work.nodes)
    for node, at in work.recolumned.items():
        since.add(node, at)
    changed = [(node, at, node in work.reshaped or node in work.recolumned) for node, at in since.items()]
    turned = [(source_set, since.get(node, ALWAYS)) for node, source_set in work.rewired]
    sources = await session.fetch("incidents.watched_sources", *columns(changed, 3))
    sources += await session.fetch("incidents.rewired_sources", *columns(turned, 2))
    sources += await session.fetch("incidents.read_sources", *columns(work.column_sets.items(), 2))
    for node, at in sources:
        work.refielded.add(node, at)
    work.refielded.update((node, at) for node, at in since.items() if at == ALWAYS)


async def project(session: Session, work: Work, nodes: list[Id]) -> None:
    """Skips absences that ended before the change, or a column that comes and goes would cost ever more."""
    since = work.refielded
    old, new, stores = await _store_absences(session, nodes, since)
    doubted = {each.incident_id for each in [*old, *new] if each.until >= since[each.node_id]}
    absences = await session.stored(tables.COLUMN_ABSENCES, "incident_id", doubted)
    afresh = {node: ALWAYS for node in nodes if since[node] == ALWAYS}
    changed = afresh.keys() | {each.node_id for each in [*old, *new] if each.incident_id in doubted}
    absences = list({*absences, *(each for each in new if each.next_at == NEVER and each.node_id in changed)})

    readers = await _readers(session, absences, stores)
    watchers = sorted(  # of several, the latest is kept
        ColumnWatcher(id, absence.node_id, rules.matters_until(absence, reader))
        for absence, reader in readers
        if absence.next_at == NEVER  # which covers the column's earlier absences
        for id in (reader.node_id, reader.moved_to)
        if id
    )
    watched = await session.stored(tables.COLUMN_WATCHERS, "source_id", changed)
    await session.sync(tables.COLUMN_WATCHERS, watched, watchers)

    stored = await session.stored(tables.INCIDENTS, "id", doubted)
    stored += await ledger.stored(session, "column_removed", afresh)
    found = rules.incidents(each for each in readers if each[0].incident_id in doubted)
    await ledger.replace(session, stored, found, is_repair=work.repairs)


async def _readers(
    session: Session, absences: list[Absence], stores: dict[Id, Store]
) -> list[tuple[Absence, Reader]]:
    """A job with dated targets is a reader for each of them. Those share one search for where it moved to."""
    asked = [(e.node_id, e.field, stores[e.node_id].ignores_case, e.changed_at, e.until) for e in absences]
    found = []
    for place, node, is_current, since, until, ran_at, *job in await session.fetch(
        "incidents.readers", *columns(asked, 5)
    ):
        absence, reader = absences[place - 1], Reader(node, is_current, since, until, ran_at)
        found.append((absence, reader, (absence.changed_at, absence.until, *job)))
    searches = list({search for _, _, search in found})
    moves = {
        searches[place - 1]: {"moved_at": at, "moved_to": node}
        for place, at, node in await session.fetch("incidents.moves", *columns(searches, 7))
    }
    return [(absence, reader._replace(**moves.get(search, {}))) for absence, reader, search in found]


async def _store_absences(
    session: Session, nodes: list[Id], since: Since
) -> tuple[list[Absence], list[Absence], dict[Id, Store]]:
    """Returns the old and new rows that the change may bear on. Each column's last is among them."""
    window = nodes, [since[node] for node in nodes]
    old = await session.rows(Absence, "incidents.absences", *window)
    changes = grouped(await session.fetch("incidents.changes", *window), lambda row: row[0])
    by_node = grouped(old, lambda each: each.node_id)
    stores = await names.stores(session, by_node.keys() | changes)
    new = [
        each
        for node, store in stores.items()
        for own in [[Change(*row[1:]) for row in changes.get(node, ())]]
        for each in rules.absences(node, by_node.get(node, ()), since[node], own, store.key)
    ]
    await session.sync(tables.COLUMN_ABSENCES, old, new)
    return old, new, stores
