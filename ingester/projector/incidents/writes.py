"""Keeps each changed node's list of writes, and judges their row counts."""

from bisect import bisect_left

from ingester.projector.incidents import ledger
from ingester.projector.queue import Work
from ingester.projector.session import Session, columns
from ingester.rules.basics import ALWAYS, NEVER, Id, grouped
from ingester.rules.incidents import Incident, volume


async def project(session: Session, work: Work, nodes: list[Id]) -> None:
    spans = [
        (node, since, work.edges.until(node) if work.edges.get(node) == since else NEVER)
        for node in nodes
        for since in [work.nodes[node]]
    ]
    afresh = [(node, ALWAYS) for node, since, _ in spans if since == ALWAYS]
    changed = [(node, since) for node, since in await session.fetch("writes.sync", *columns(spans, 3))]
    for node, counted_since in changed + afresh:
        work.rewritten.add(node)
        if counted_since is not None:
            work.recounted.add(node, counted_since)


async def judge_counts(session: Session, work: Work, nodes: list[Id]) -> None:
    since = {node: work.recounted[node] for node in nodes}
    stored = await ledger.stored(session, "volume", since)
    for each in stored:
        since[each.subject_id] = min(since[each.subject_id], each.began_at)
    rows = await session.fetch("writes.counts", nodes, list(since.values()), volume.RECENT)
    odd = [(node, since[node]) for node, start, counts in rows if volume.is_any_odd(counts, start)]
    found: list[Incident] = []
    rows = await session.fetch("writes.counted", *columns(odd, 2), volume.HISTORY)
    for node, counted in grouped(rows, lambda row: row[0]).items():
        writes = sorted(volume.Write(*row[1:]) for row in counted)
        found += volume.incidents(node, writes, bisect_left(writes, (since[node],)))
    await ledger.replace(session, stored, found, is_repair=work.repairs)
