"""Works out when each written node's next write is due, and what it means when that time has passed."""

from bisect import bisect_right
from collections.abc import Collection, Container

from ingester.projector.incidents import ledger, tables
from ingester.projector.queue import Work
from ingester.projector.session import Session, sql
from ingester.rules.basics import Id, Time
from ingester.rules.incidents import Incident, rhythm
from ingester.rules.incidents import late as rules
from ingester.rules.incidents.late import Overdue, Scene, Watch


async def expect(session: Session, work: Work, nodes: list[Id]) -> None:
    await expect_from(session, nodes, session.now)


async def expect_from(session: Session, nodes: list[Id], now: Time) -> None:
    """None becomes late before all that was sent by `now` is stored."""
    stored = {each.node_id: each for each in await session.stored(tables.WATCHES, "node_id", nodes)}
    rows, next_writes = {}, {}
    for node, written_at, expect_every, latest_first, probed in await session.fetch(
        "writes.histories", nodes, rhythm.RECENT, rhythm.SPACING, rhythm.PROBES
    ):
        times = latest_first[::-1]
        if (old := stored.get(node)) and written_at > old.written_at:
            next_writes[node] = [*times, written_at][bisect_right(times, old.written_at)]
        history = rhythm.History(times, dict(zip(rhythm.PROBES, probed or (), strict=False)))
        if expected := rhythm.expected(history, written_at, expect_every):
            rows[node] = rules.watch(node, written_at, expected, now, old)
    await session.sync(tables.WATCHES, stored.values(), rows.values())

    ended = {
        each.own_id: node
        for node, each in stored.items()
        if each.has_its_own and not (node in rows and rows[node].incident_id)
    }
    was = await session.stored(tables.INCIDENTS, "id", ended)
    closed = [rules.unwatched(each, next_writes.get(ended[each.id])) for each in was]
    await ledger.replace(session, was, filter(None, closed))


async def ring(session: Session, heard_until: Time) -> None:
    due = [Watch(*row) for row in await session.connection.fetch(sql("clock.due_nodes"), heard_until)]
    if not due:
        return
    scene = await _scene(session, due)
    watches = rules.judge(scene, heard_until)
    await session.sync(tables.WATCHES, due, watches.values())

    was = await session.stored(tables.INCIDENTS, "id", (each.own_id for each in due if each.has_its_own))
    retired = [
        each._replace(closed_at=rules.retires_at(watch, scene.overdue[watch.node_id]), origins=[])
        for each in was
        if (watch := watches[each.subject_id]).is_retired
    ]
    opened = [rules.incident(each) for each in watches.values() if each.has_its_own]
    await ledger.replace(session, was, retired + opened, unfixed={each.id for each in retired})


async def _scene(session: Session, due: Collection[Watch]) -> Scene:
    watches = {each.node_id: each for each in due}
    overdue = dict.fromkeys(watches, Overdue(None, None, None))
    overdue |= {node: Overdue(*rest) for node, *rest in await session.fetch("clock.overdue", list(watches))}
    troubles: dict[Id, list[Incident]] = {}
    for incident in await ledger.open_ones(session, ledger.EXPLAINING):
        for node in incident.origins:
            troubles.setdefault(node, []).append(incident)

    # Upstream, through the nodes that have no rhythm.
    leads_to: dict[Id, list[Id]] = {}  # a node to its sets of sources, and a set to its members
    frontier = set(watches)
    while frontier:
        leads_to.update(sets := dict(map(tuple, await session.fetch("clock.source_sets", list(frontier)))))
        new = {id for own in sets.values() for id in own if id not in leads_to}
        leads_to.update(members := dict(map(tuple, await session.fetch("clock.sources", list(new)))))
        frontier = {id for own in members.values() for id in own if id not in leads_to and id not in watches}
        watches |= {each.node_id: each for each in await session.stored(tables.WATCHES, "node_id", frontier)}
        frontier = {id for id in frontier if id not in watches}
    of_nodes = {node: frozenset(leads_to[node]) for node in overdue}
    nearest = {own: _nearest(own, leads_to, watches, troubles) for own in set(of_nodes.values())}

    dags = {each.dag_id for each in overdue.values() if each.dag_id}
    watches |= {each.node_id: each for each in await session.stored(tables.WATCHES, "dag_id", dags)}
    return Scene(watches, overdue, {node: nearest[own] for node, own in of_nodes.items()}, troubles)


def _nearest(
    sets: Collection[Id], leads_to: dict[Id, list[Id]], watched: Container[Id], troubled: Container[Id]
) -> list[Id]:
    seen, stack = set(sets), list(sets)
    while stack:
        new = [id for id in leads_to[stack.pop()] if id not in seen]
        seen.update(new)
        stack += (id for id in new if id not in watched)
    return [id for id in seen if id in watched or id in troubled]
