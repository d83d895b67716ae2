"""Works out what failures have left stale, from each node that may have changed on downstream."""

from collections.abc import Collection, Iterable

from ingester.projector import tables
from ingester.projector.queue import Work
from ingester.projector.session import Session, columns, sql
from ingester.rules import staleness as rules
from ingester.rules.basics import NEVER, NIL, Id, Time, grouped
from ingester.rules.staleness import Path, Root, Staleness, Wait

_Asked = tuple[Id, Time, Id | None]  # a node, a time, and the run that ended at it


async def project(session: Session, work: Work) -> None:
    """A repair leaves it all to the sweep that ends it."""
    if work.sweeps:
        nodes = {id for (id,) in await session.connection.fetch(sql("stale.all_nodes"))}
        await _roots(session, nodes)
        await _spread(session, nodes)
    elif not work.repairs:
        written = list(work.nodes), list(work.nodes.values())
        roots = work.missed | {id for (id,) in await session.fetch("stale.written_roots", *written)}
        changed = await _roots(session, roots) | await _refreshed(session, written)
        changed.update(
            each.node_id for each in await session.stored(tables.STALE_NODES, "node_id", work.reflagged)
        )
        rewired = [(*key, len(outputs)) for key, outputs in work.rewired.items()]
        changed.update(id for (id,) in await session.fetch("stale.rewired", *columns(rewired, 3)))
        await _spread(session, changed)


async def _roots(session: Session, nodes: Collection[Id]) -> set[Id]:
    """Returns those that now pass on something else."""
    stored = await session.stored(tables.STALE_ROOTS, "node_id", nodes)
    causes = await session.rows(Root, "stale.causes", list(nodes))
    writes = await _next_writes(session, [(c.node_id, c.since, None) for c in causes if not c.is_tested])
    rows = [c if c.is_tested else Root(*c[:5], *writes[c.node_id, c.since, None]) for c in causes]
    await session.sync(tables.STALE_ROOTS, stored, rows)
    was, now = ({(*each[:2], *each[5:]) for each in side} for side in (stored, rows))
    return {each[0] for each in was ^ now}


async def _refreshed(session: Session, written: tuple[list[Id], list[Time]]) -> set[Id]:
    """Those whose first write since their sources recovered is another now."""
    waits = await session.rows(Wait, "stale.written", *written)
    writes = await _next_writes(session, [each[:3] for each in waits])
    return {each.node_id for each in waits if writes[each[:3]] != each[3:]}


async def _next_writes(session: Session, asked: Collection[_Asked]) -> dict[_Asked, tuple[Time, Id]]:
    found = {row[:3]: row[3:] for row in await session.fetch("stale.next_writes", *columns(asked, 3))}
    return {each: found.get(each, (NEVER, NIL)) for each in asked}


async def _spread(session: Session, changed: set[Id]) -> None:
    region = {row[0]: row for row in await session.fetch("stale.downstream", list(changed))}
    sets = {id for row in region.values() for id in row["source_sets"]}
    members: dict[Id, list[Id]] = dict(map(tuple, await session.fetch("stale.sources", list(sets))))
    sources = {
        node: {each for id in row["source_sets"] for each in members[id]} - {node}
        for node, row in region.items()
    }
    stored = await session.stored(tables.STALE_NODES, "node_id", set(region).union(*members.values()))
    roots = grouped(await session.stored(tables.STALE_ROOTS, "node_id", region), lambda each: each.node_id)
    onward: dict[Id, list[Id]] = {node: [] for node in region}
    for node in region:
        for each in sources[node] & region.keys():
            onward[each].append(node)

    now: dict[Id, Staleness | None] = {each.node_id: each for each in stored} | dict.fromkeys(region)
    waits: dict[_Asked, Wait] = {}

    async def passed_on(steps: Iterable[tuple[Id, Path]]) -> list[Path]:
        asked = [(node, path, (node, path.found.until, path.found.until_by)) for node, path in steps]
        wanted = {
            key
            for node, path, key in asked
            if rules.needs_a_write(path.found, region[node]["follows_sources"])
        }
        for key, write in (await _next_writes(session, wanted - waits.keys())).items():
            waits[key] = Wait._make([*key, *write])
        return [
            Path(
                rules.passed_on(node, found, waits.get(key), is_temporary=region[node]["is_temporary"]),
                passed,
            )
            for node, (found, passed), key in asked
        ]

    for generation in rules.generations(onward):
        paths, nodes = rules.Paths(onward, generation), [node for each in generation for node in each]
        arrived = [Path(own, 0) for node in nodes if (own := rules.of_roots(roots.get(node, ())))]
        arrived += await passed_on(
            (node, Path(each, 0))
            for node in nodes
            for each in rules.last_to_recover(map(now.get, sources[node]))
        )
        while arrived:
            arrived = await passed_on(paths.advance(arrived))
        now.update((node, paths.worst(node)) for node in nodes)
    await session.sync(tables.STALE_NODES, stored, filter(None, now.values()))
    await session.sync(
        tables.STALE_WAITS, await session.stored(tables.STALE_WAITS, "node_id", region), waits.values()
    )
