"""Works out when dropped and temporary nodes led nowhere, and with that which outputs are current today."""

from ingester.projector import tables
from ingester.projector.queue import Since, Work
from ingester.projector.session import Session, columns, sql
from ingester.projector.tables import NodeInterval
from ingester.rules import currency
from ingester.rules.basics import ALWAYS, NEVER, Id, Interval, grouped, spliced


async def project(session: Session, work: Work, nodes: list[Id]) -> None:
    since, temporary = await _affected(session, work, nodes)
    onward = await session.fetch("intervals.onward", list(since), list(since.values()))
    reach = Since(since)
    for source, target, _, _ in onward:
        reach.add(target, since[source])
    around = await session.rows(NodeInterval, "intervals.drops_and_dead_ends", *columns(reach.items(), 2))
    by_kind = grouped(around, lambda each: each[:2])

    def stored(node: Id, *, is_dead_end: bool) -> list[Interval]:
        return [each[2:] for each in by_kind.get((node, is_dead_end), ())]

    passing = {
        node: spliced(
            stored(node, is_dead_end=True),
            [(ALWAYS, NEVER)] if node in temporary else stored(node, is_dead_end=False),
            at,
        )
        for node, at in since.items()
    }
    edges = [(source, target, (max(began, since[source]), until)) for source, target, began, until in onward]
    found = currency.dead_ends(
        passing, edges, {target: stored(target, is_dead_end=True) for _, target, _ in edges}
    )
    changed = await session.sync(
        tables.NODE_INTERVALS,
        [each for each in around if each.is_dead_end and each.node_id in since],
        [NodeInterval(node, True, *each) for node, intervals in found.items() for each in intervals],
    )

    for each in changed:
        work.recolumned.add(each.node_id, since[each.node_id])

    outputs = {
        each[:2]
        for node in nodes
        for each in work.judged.get(node, ())
        if work.revisits or work.edges[node] == ALWAYS or each[:2] in work.unsure
    }
    turned = list({each.node_id for each in changed if each.until == NEVER})
    outputs.update(map(tuple, await session.fetch("intervals.lasting_outputs", turned)))
    outputs.update(
        map(
            tuple, await session.fetch("intervals.all_outputs", [n for n in nodes if work.edges[n] == ALWAYS])
        )
    )
    for row in await session.fetch("intervals.mark_current", *columns(outputs, 2)):
        work.rewire(*row)
        work.nodes.add(row[0], NEVER)  # its column edges bear on its fields


async def _affected(session: Session, work: Work, nodes: list[Id]) -> tuple[Since, set[Id]]:
    """The dropped or temporary ones among these nodes and their sources, and on up through such nodes."""
    since, temporary, sets = Since(), set(), Since()
    for node in nodes:
        for _, _, set_id in work.judged.get(node, ()):
            if set_id:
                sets.add(set_id, work.edges[node])
    found = await session.fetch(
        "intervals.passing", nodes, [work.edges[node] for node in nodes], list(sets), list(sets.values())
    )
    while found:
        level = Since()
        for node, at, is_temporary in found:
            if at < since.get(node, NEVER):
                level.add(node, at)
                temporary.update([node] * is_temporary)
        since.update(level)
        feeding = columns(
            map(tuple, await session.fetch("intervals.feeding_sets", list(level), list(level.values()))), 2
        )
        found = (
            await session.connection.fetch(sql("intervals.passing"), [], [], *feeding) if feeding[0] else []
        )
    return since, temporary
