"""Marks what standing failures have left out of date."""

from ingester.projector import tables
from ingester.projector.queue import Work
from ingester.projector.session import Session, sql
from ingester.projector.tables import StaleNode, StaleRoot


async def project(session: Session, work: Work) -> None:
    nodes = list(work.missed | work.nodes.keys() if work.repairs else work.missed)
    stored = await session.stored(tables.STALE_ROOTS, "node_id", nodes)
    roots = await session.rows(StaleRoot, "failures.stale_roots", nodes)
    await session.sync(tables.STALE_ROOTS, stored, roots)
    has_other_roots = {each.node_id for each in stored} != {each.node_id for each in roots}
    if (
        has_other_roots
        or work.sweeps
        or await session.fetch("failures.has_stale_source", list(work.turned_sets))
    ):
        await _spread(session)


async def _spread(session: Session) -> None:
    """From all the roots at once, a level at a time, so that each node gets its nearest."""
    level = {id: id for (id,) in await session.connection.fetch(sql("failures.all_roots"))}
    found = dict(level)
    while level:
        steps = await session.fetch("failures.downstream", list(level), list(level.values()))
        level = {node: root for node, root in sorted(map(tuple, steps), reverse=True) if node not in found}
        found |= level
    stored = [StaleNode(*row) for row in await session.connection.fetch(sql("failures.all_stale"))]
    await session.sync(tables.STALE_NODES, stored, map(StaleNode._make, found.items()))
