"""Works out when the edges into each changed node were current, from the time of the change on."""

from collections.abc import Iterable

from ingester.projector import tables
from ingester.projector.queue import Since, Work
from ingester.projector.session import Session, columns
from ingester.projector.tables import NodeInterval, OutputInterval
from ingester.rules import currency
from ingester.rules.basics import NEVER, NIL, Id, Time, grouped, spliced
from ingester.rules.currency import Attempt, Deployment, Deployments
from ingester.rules.versions import Output

_BITS = {"open": 1, "completed": 2, "failed": 4, "declared": 8}  # as in `intervals.attempts`


async def project(session: Session, work: Work, nodes: list[Id]) -> None:
    since = work.edges
    times = [since[node] for node in nodes]
    # Jobs leave each other's edges alone, unless one replaces or drops the dataset.
    contested = {node for (node,) in await session.fetch("intervals.contested", nodes, times)}
    writers = columns(
        (
            (node, since[node], job)
            for node in nodes
            for job in (None if node in contested else work.writers[node]) or [None]
        ),
        3,
    )
    stored = await session.rows(OutputInterval, "intervals.stored", *writers)
    outputs = {each[:2]: each for each in await session.rows(Output, "intervals.recent_outputs", *writers)}
    lasting = columns({each[:2] for each in stored} - outputs.keys(), 2)
    outputs |= {each[:2]: each for each in await session.rows(Output, "intervals.outputs", *lasting)}

    drops = await session.rows(NodeInterval, "intervals.drops", nodes, times)
    settled = await _settled(session, since, outputs, drops)
    attempts = await _attempts(session, outputs, stored, since, settled)
    declarations = await _declarations(session, attempts, since)
    deployments = await _deployments(session, attempts, since)
    lapses = await _lapses(session, attempts)
    by_node = grouped(attempts, lambda each: each.output.node_id)

    old = grouped(stored, lambda each: (each.node_id, each.job_node, *each[:3]))
    new = {
        (node, output.job_node, *output[:2], status): intervals
        for node, own in by_node.items()
        for (output, status), intervals in currency.lives(own, declarations, deployments, lapses).items()
    }
    rows = []
    for key in old.keys() | new.keys():
        if key[2:4] in outputs:
            was = [each[3:5] for each in old.get(key, ())]
            intervals = spliced(was, new.get(key, ()), since[key[0]])
            if key[0] in settled:
                intervals = spliced(intervals, was, settled[key[0]])
            rows += [OutputInterval(*key[2:], *each, *key[:2]) for each in intervals]
    work.unsure.update(each[:2] for each in await session.sync(tables.OUTPUT_INTERVALS, stored, rows))
    await _store_drops(session, nodes, drops, by_node, since)
    for each in outputs.values():
        work.judged.setdefault(each.node_id, []).append((each.version_id, each.target_id, each.source_set))


async def _settled(
    session: Session,
    since: Since,
    outputs: dict[tuple[Id, Id], Output],
    drops: list[NodeInterval],
) -> dict[Id, Time]:
    """For nodes that have only lost runs, a time from which that makes no difference.

    By then each job that wrote among those runs has ended well again.
    So a prune does not pay for what it leaves.
    """
    unbounded = {each.node_id for each in drops} | {
        each.node_id
        for each in outputs.values()
        if each.is_drop or each.is_stream or each.declared_at is not None or not each.is_listed
    }
    ends = {node: since.until(node) for node in {each.node_id for each in outputs.values()} - unbounded}
    ends = {node: until for node, until in ends.items() if until != NEVER}
    writers = {
        (each.node_id, each.job_node, ends[each.node_id])
        for each in outputs.values()
        if each.node_id in ends and each.first_seen <= ends[each.node_id]
    }
    for node, at in await session.fetch("intervals.next_successes", *columns(writers, 3)):
        ends[node] = max(ends[node], at)
    return {node: until for node, until in ends.items() if until != NEVER}


async def _attempts(
    session: Session,
    outputs: dict[tuple[Id, Id], Output],
    stored: list[OutputInterval],
    since: Since,
    settled: dict[Id, Time],
) -> list[Attempt]:
    """Those between the change and its settling, and the last before it of each output that was current."""
    lasted: dict[tuple[Id, Id], int] = {}
    for each in stored:
        if each.since < since[each.node_id] and each.status != "failed":
            lasted[each[:2]] = lasted.get(each[:2], 0) | _BITS[each.status]
    asked = [
        (*key, at, recent, statuses & lasted.get(key, 0), settled.get(output.node_id, NEVER))
        for key, output in outputs.items()
        for at, statuses in [(since[output.node_id], _statuses(output))]
        for recent in [statuses if output.last_seen >= at else 0]
    ]
    rows = await session.fetch("intervals.attempts", *columns(asked, 6))
    ongoing = [
        (*key, output.job_id, at)
        for key, output in outputs.items()
        if (at := settled.get(output.node_id)) is not None
    ]
    rows += await session.fetch("intervals.under_way", *columns(ongoing, 4))
    return [Attempt(outputs[version, target], *rest) for version, target, *rest in rows]


def _statuses(output: Output) -> int:
    """Those that its runs may have."""
    completed, declared = output.completed_by is not None, output.declared_at is not None
    return _BITS["open"] | _BITS["failed"] | _BITS["completed"] * completed | _BITS["declared"] * declared


async def _declarations(session: Session, attempts: list[Attempt], since: Since) -> dict[Id, list[Time]]:
    jobs = _jobs((e for e in attempts if e.status == "declared" and e.output.job_node != NIL), since)
    return dict(map(tuple, await session.fetch("intervals.declarations", *jobs)))


async def _deployments(session: Session, attempts: list[Attempt], since: Since) -> dict[Id, Deployments]:
    rows = await session.fetch(
        "intervals.deployments", *_jobs((e for e in attempts if e.output.is_stream), since)
    )
    return {
        job: Deployments(Deployment(*row[1:]) for row in own)
        for job, own in grouped(rows, lambda row: row[0]).items()
    }


async def _lapses(session: Session, attempts: list[Attempt]) -> dict[Id, dict[Id, Time]]:
    versions = Since()
    for each in attempts:
        if each.cohort and each.status == "completed":
            versions.add(each.output.version_id, each.at)
    rows = await session.fetch("intervals.lapses", list(versions), list(versions.values()))
    return {id: dict(row[1:] for row in own) for id, own in grouped(rows, lambda row: row[0]).items()}


def _jobs(attempts: Iterable[Attempt], since: Since) -> tuple[list[Id], list[Time]]:
    jobs = Since()
    for each in attempts:
        jobs.add(each.output.job_node, since[each.output.node_id])
    return list(jobs), list(jobs.values())


async def _store_drops(
    session: Session,
    nodes: list[Id],
    stored: list[NodeInterval],
    attempts: dict[Id, list[Attempt]],
    since: Since,
) -> None:
    by_node = grouped(stored, lambda each: each.node_id)
    rows = []
    for node in nodes:
        old = [each[2:] for each in by_node.get(node, ())]
        # An earlier drop may be loaded for its edges, without the writes that undid it.
        own = [each for each in attempts.get(node, ()) if each.at >= since[node]]
        if old or any(each.output.is_drop for each in own):
            was_dropped = any(began < since[node] for began, _ in old)
            new = currency.dropped(own, since[node] if was_dropped else None)
            rows += [NodeInterval(node, False, *each) for each in spliced(old, new, since[node])]
    await session.sync(tables.NODE_INTERVALS, stored, rows)
