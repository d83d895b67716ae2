"""Works out the incidents of each node whose tests have new results."""

from collections.abc import Mapping
from itertools import chain
from operator import itemgetter

from ingester.model.shared import time_of
from ingester.projector.incidents import ledger, tables
from ingester.projector.queue import Work
from ingester.projector.session import Session, columns
from ingester.rules.basics import ALWAYS, NIL, Id, Time, grouped
from ingester.rules.incidents import tests as rules
from ingester.rules.incidents.tests import Result, Streak


async def find_more(session: Session, work: Work) -> None:
    sent = [
        (each.dataset_id, time_of(each.sort_key))
        for each in work.shared["tests"].values()
        if NIL not in (each.dataset_id, each.test_id)
    ]
    renamed = [(id, ALWAYS) for id in work.names | work.renamed]  # their results may have come with no run
    # NIL has the statement sent even if there is no run.
    rows = await session.fetch(
        "incidents.tested", [NIL, *(work.runs & work.testing)], *columns(sent + renamed, 2)
    )
    if work.revisits:
        rows += await session.fetch("incidents.tested_by", list(work.runs))
    for node, since in [*map(tuple, rows), *renamed]:
        work.tested.add(node, since)
    for node, since in work.nodes.items():
        if work.revisits or since == ALWAYS:
            work.tested.add(node, since)


async def project(session: Session, work: Work, nodes: list[Id]) -> None:
    """Goes on from the streaks as they were at each change, or a failing test would cost ever more."""
    since = {node: work.tested[node] for node in nodes}
    stored = await ledger.stored(session, "test_failed", since)
    old = await session.rows(Streak, "incidents.streaks", nodes, list(since.values()))
    failing = await session.fetch("incidents.with_failed_tests", nodes, list(since.values()))
    troubled = {*(id for (id,) in failing), *(e.node_id for e in old), *(e.subject_id for e in stored)}
    rows = await session.fetch("incidents.latest_tests", list(troubled))
    latest = {node: [Result(*row[2:]) for row in own] for node, own in grouped(rows, itemgetter(0)).items()}
    names = {node: {row[-1]: row[1] for row in own} for node, own in grouped(rows, itemgetter(0)).items()}

    history = await _history(session, old, {node: since[node] for node in troubled})
    new = {node: list(rules.streaks(node, history.get(node, ()), own)) for node, own in latest.items()}
    found = [each for node, own in new.items() for each in rules.settled(node, own, latest[node])]
    await session.sync(tables.TEST_STREAKS, old, chain(*new.values()))

    ids = {each.id for each in stored} | {each.incident_id for each in [*old, *found]}
    found += [
        each
        for each in await session.stored(tables.TEST_STREAKS, "incident_id", ids)
        if each.until < since[each.node_id]
    ]
    known = (each for each in found if each.test in names.get(each.node_id, ()))
    incidents = [
        rules.incident(own, names[own[0].node_id]) for own in grouped(known, lambda e: e.incident_id).values()
    ]
    await ledger.replace(session, stored, incidents, is_repair=work.repairs)


async def _history(session: Session, old: list[Streak], since: Mapping[Id, Time]) -> dict[Id, list[Result]]:
    """Each node's results from its change on, and the ends of the streaks that were then under way."""
    rows = await session.fetch("incidents.test_history", list(since), list(since.values()), session.horizon)
    cut = [
        (each.node_id, each.test, each.began_at, each.first_at, each.first_run, since[each.node_id])
        for each in old
        if each.began_at < since[each.node_id] <= each.last_began_at
    ]
    rows += await session.fetch("incidents.failed_before", *columns(cut, 6))
    history = {node: [Result(*row[1:]) for row in own] for node, own in grouped(rows, itemgetter(0)).items()}
    for each in old:
        earlier = (one for one in each.failures() if one.began_at < since[each.node_id])
        history.setdefault(each.node_id, []).extend(earlier)
    return history
