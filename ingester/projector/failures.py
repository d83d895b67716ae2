"""Keeps the failures of each changed tree of runs."""

from collections.abc import Collection, Mapping

from ingester.projector import names, tables
from ingester.projector.queue import Work
from ingester.projector.session import Session, columns, sql
from ingester.projector.tables import FailedDescendants
from ingester.projector.trees import load, with_ancestors
from ingester.rules import failures as rules
from ingester.rules.basics import ALWAYS, Id, grouped
from ingester.rules.failures import Failure, Report, Trees, Tries
from ingester.rules.jobs import TEST
from ingester.rules.outcomes import Run


async def find_waiting(session: Session, work: Work) -> None:
    """Adds the failures that other runs bear on: by a later test result, a success, or a write."""
    doubted = await session.connection.fetch(
        sql("failures.forget_jobs"), list(work.runs), list(work.successes)
    )
    work.failing_jobs.update(id for (id,) in doubted)
    for (id,) in await session.connection.fetch(sql("failures.retested")):
        work.trees.add(id)
        work.rechecked.add(id)  # the statements below it may echo it
    asked = [
        column
        for since in (work.successes, work.edges, work.passes)
        for column in (list(since), list(since.values()), list(map(since.until, since)))
    ]
    passed = [(node, test, since) for node, since in work.passes.items() for test in work.passed_tests[node]]
    waiting = await session.connection.fetch(sql("failures.waiting"), *asked, list(work.runs))
    for id, since in waiting + await session.fetch("failures.waiting_for_tests", *columns(passed, 3)):
        work.failures.add(id, since)


async def project(session: Session, work: Work, ids: list[Id], in_full: Collection[Id] = ()) -> None:
    failing = dict(map(tuple, await session.fetch("failures.failing", ids, session.horizon)))
    runs = await with_ancestors(session, failing)
    loaded = await load(session, work, ids, runs, in_full)
    stored, in_hand = loaded.failures, set(ids)
    others = [each for each in stored.values() if each.run_id not in in_hand]
    found = [each for each in others if each.run_id in runs] + await _described(session, work, failing, runs)

    trees = Trees(runs, await _tries(session, runs.values()))
    found.sort(key=lambda each: (each.run_id, each.has_failed, each.job_id))  # a run's last speaks for it
    causes, origins = trees.causes(found), trees.origins(found)
    tops = {each.run_id: trees.top(each.run_id) for each in found}
    vouching = {(tops[id], id) for id in causes & origins}
    if doubted := {root for root, _ in loaded.witnesses.items() - vouching}:  # by facts that are still queued
        await project(session, work, ids, {*in_full, *doubted})
        return
    labels = {id: rest for id, *rest in await session.fetch("failures.labels", *_labelled(trees, tops, runs))}
    failed = [(id, runs[id].until) for id in tops if runs[id].has_failed and runs[id].parent_id]
    retries = dict(map(tuple, await session.fetch("failures.retries", *columns(failed, 2))))
    rows = [
        each._replace(
            root_id=tops[each.run_id],
            branch_id=trees.branch(each.run_id),
            root_namespace=labels[each.run_id][0],
            root_name=labels[each.run_id][1],
            is_cause=each.run_id in causes or rules.stands_alone(each, runs[each.run_id]),
            was_cause=each.run_id in causes
            or each.run_id in origins
            or rules.stands_alone(each, runs[each.run_id]),
            is_counted=each.has_failed and tops[each.run_id] in trees.counting(each.run_id),
            retried_by=retries.get(each.run_id),
            succeeded_at=stored.get(each[:2], each).succeeded_at,
            succeeded_by=stored.get(each[:2], each).succeeded_by,
        )
        for each in found
    ]
    changed = await session.sync(tables.FAILED_RUNS, stored.values(), rows)
    sent = work.runs | work.rechecked
    for each in rows:
        if each.run_id in in_hand or each.job_type == TEST or not sent.isdisjoint(trees.above(each.run_id)):
            changed.append(each)
    for each in changed:
        work.failures.add(each.run_id, ALWAYS)
    work.note_failures(changed)

    counts = dict(trees.failed_descendants(rows))
    counts |= dict(map(tuple, await session.fetch("trees.counted", list(loaded.witnesses))))
    await session.sync(
        tables.FAILED_DESCENDANTS,
        loaded.counts,
        [FailedDescendants(id, trees.top(id), trees.branch(id), n) for id, n in counts.items() if n],
    )


async def _described(
    session: Session, work: Work, failing: Mapping[Id, bool], runs: Mapping[Id, Run]
) -> list[Failure]:
    shared = grouped(await session.fetch("failures.parts", list(failing)), lambda row: row["id"])
    described = [
        each
        for id in failing
        for rows in [shared.get(id, ())]
        for each in rules.failed_parts(
            [Run(*row[2:]) for row in rows], *({row["job_id"] for row in rows if row[n]} for n in (0, 1))
        )
        or [runs[id]]
    ]
    jobs = await names.jobs(session, work, {each.job_id for each in described})
    asked = [(each.id, each.job_id, each is not runs[each.id]) for each in described]
    reports = {
        row[:2]: Report(*row[2:])
        for row in await session.fetch("failures.reports", *columns(asked, 3), session.horizon)
    }
    return [
        rules.describe(each, jobs[each.job_id], reports[each[:2]], failing[each.id]) for each in described
    ]


async def _tries(session: Session, runs: Collection[Run]) -> dict[Id, Tries]:
    failed = [each.id for each in runs if each.has_failed and each.parent_id]
    last = {
        (id, only_completed): (began, other)
        for ids, began, other, only_completed in await session.fetch("failures.tries", failed)
        for id in ids
    }
    return {id: Tries(last.get((id, False)), last.get((id, True))) for id in failed}


def _labelled(trees: Trees, tops: Mapping[Id, Id], runs: Collection[Id]) -> list[list[object]]:
    """A top that has sent no event is known only by what the run below it calls it."""
    return columns(
        (
            (id, top, False) if top in runs else (id, [id, *trees.above(id)][-2], True)
            for id, top in tops.items()
        ),
        3,
    )
