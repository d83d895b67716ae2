"""Works out the incidents of each node whose tests have new results."""

from ingester.model.shared import time_of
from ingester.projector.incidents import ledger
from ingester.projector.queue import Work
from ingester.projector.session import Session, columns
from ingester.rules.basics import ALWAYS, NIL, Id, grouped
from ingester.rules.incidents import Incident
from ingester.rules.incidents import tests as rules
from ingester.rules.incidents.tests import Result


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
    stored = await ledger.stored(session, "test_failed", dict.fromkeys(nodes, ALWAYS))
    by_node = grouped(stored, lambda each: each.subject_id)
    since = {node: rules.window(by_node.get(node, ()), work.tested[node]) for node in nodes}
    stored = [each for each in stored if each.began_at >= since[each.subject_id]]
    failing = await session.fetch("incidents.with_failed_tests", nodes, list(since.values()))
    troubled = [id for (id,) in failing]

    rows = await session.fetch(
        "incidents.test_history", troubled, [since[n] for n in troubled], session.horizon
    )
    history = grouped(rows, lambda row: row[0])
    found: list[Incident] = []
    for node, latest in grouped(
        await session.fetch("incidents.latest_tests", troubled), lambda r: r[0]
    ).items():
        names = {row[-1]: row[1] for row in latest}
        earlier = [Result(*row[1:]) for row in history.get(node, ())]
        found += rules.incidents(node, earlier, [Result(*row[2:]) for row in latest], names)
    await ledger.replace(session, stored, found, is_repair=work.repairs)
