"""Gives each changed run its job version."""

from collections.abc import Collection, Iterable, Mapping

from ingester.model import flags
from ingester.projector import names, outcomes, tables, versions
from ingester.projector.annotations.edges import hidden_among
from ingester.projector.outcomes import Facts
from ingester.projector.queue import Work
from ingester.projector.session import Session
from ingester.projector.statements.plans import with_plans
from ingester.projector.tables import Deferred, RuledSuccess, VersionRun
from ingester.rules.basics import GRACE, NEVER, Id, Time
from ingester.rules.corrections import without_hidden
from ingester.rules.jobs import Job, routes
from ingester.rules.outcomes import Run, has_completed
from ingester.rules.versions import (
    Routes,
    Source,
    SourceFacet,
    SourceFacets,
    Use,
    Version,
    delegations,
    sourced_nodes,
    unlisted_sources,
    version_of,
    with_inputs_meant,
)

Unit = tuple[Id, Id]  # a run, or an event that stands in for one, and a job that it names


async def project(session: Session, work: Work, ids: list[Id]) -> None:
    above = await session.fetch("runs.above", ids)
    facts = {each.id: each for each in await session.rows(Facts, "runs.facts", ids)}
    reports = {id: states for id, _, states, *_ in above if states}
    reports |= {id: each.task_states for id, each in facts.items() if each.task_states}
    verdicts, tasks = await outcomes.reported(session, reports)
    tasks |= await outcomes.beside_failures(session, facts.values())
    # A run above may now have another to speak for it.
    others = tasks.union(id for id, has_outputs, *_ in above if has_outputs) - set(ids)
    facts |= {each.id: each for each in await session.rows(Facts, "runs.facts", list(others))}
    ids = [*ids, *others]
    work.runs |= tasks
    work.trees.update(ids, (row[0] for row in above))
    work.unended.update(
        id for id, e in facts.items() if e.has_several_jobs or e.ended_at is None or e.last_seen > e.ended_at
    )

    judged = await outcomes.judge(session, work, ids, facts.values(), verdicts)
    uses, declared = await _uses(session, work, ids, judged.runs)
    source_facets = await _source_facets(
        session, {id for own in uses.values() for use in own for id in use.source_facets}
    )
    successes = judged.successes()
    states = [*(row[3:] for row in above), *((each.job_id, each.types) for each in facts.values())]
    completed = {job for job, types in states if job and has_completed(types)}
    jobs = await names.jobs(
        session, work, completed.union((job for _, job in uses), (r.job_id for r in successes))
    )
    for job in completed & jobs.keys():  # what it usually writes may be another now
        work.successes.add(jobs[job].job_node, NEVER)
    delegated = await _delegated(session, ids, uses, source_facets)
    hidden = await hidden_among(session, uses, source_facets)

    named = await _names_to_compare(session, uses.values(), source_facets)

    known: dict[object, Version] = {}
    rows = []
    for (run_id, job_id), own in uses.items():
        if job_id not in jobs:  # a rebuild has yet to bring it back
            continue
        nodes = delegated.get(run_id, set())
        key = job_id, frozenset(own), frozenset(nodes)
        if not (version := known.get(key)):
            routed = await _routes(session, jobs[job_id], own) if jobs[job_id].router else None
            meant = with_inputs_meant(own, source_facets, named) if named else source_facets
            version = known[key] = version_of(jobs[job_id], own, meant, nodes, routed)
            if hidden:
                version = known[key] = without_hidden(version, meant, hidden)
        if run := judged.of(run_id, job_id):
            times = run.first_seen, run.last_seen, run.at
            magnitude = run.magnitude if version.job.is_stream and run.status == "completed" else None
            rows.append(VersionRun(run_id, job_id, version.id, run.status, *times, run.cohort, magnitude))
        else:
            at = declared[run_id]
            rows.append(VersionRun(run_id, job_id, version.id, "declared", at, at, at))

    by_id, rows = await with_plans(session, work, {each.id: each for each in known.values()}, rows)
    stored = await session.stored(tables.VERSION_RUNS, "run_id", ids)
    changed = {*await session.sync(tables.VERSION_RUNS, stored, rows)}
    changed.update(row for row in rows if row.run_id in work.runs)
    await versions.project(session, work, by_id, stored, rows, changed)
    await _note_successes(session, work, ids, successes, jobs)


async def _note_successes(
    session: Session, work: Work, ids: list[Id], runs: list[Run], jobs: Mapping[Id, Job]
) -> None:
    ruled = []
    for run in runs:
        node = jobs[run.job_id].job_node if run.job_id in jobs else run.job_id
        if run.id in work.runs or work.repairs:
            work.successes.add(node, run.first_seen)
        if node != run.job_id:
            at = run.until if run.running_since is None else run.running_since
            ruled.append(RuledSuccess(run.id, run.job_id, run.map_index, run.first_seen, at, node))
    await session.sync(tables.RULED_SUCCESSES, await session.stored(tables.RULED_SUCCESSES, "id", ids), ruled)


async def _uses(
    session: Session, work: Work, ids: list[Id], runs: Mapping[Id, Run]
) -> tuple[dict[Unit, list[Use]], dict[Id, Time]]:
    """Also returns the times of the events that stand in for runs."""
    uses: dict[Unit, list[Use]] = {}
    declared, deferred = {}, []
    rows = await session.fetch("runs.uses", ids, session.horizon, flags.LISTED)
    for run_id, job_id, at, is_output, dataset, node, bits, source_facets, has_count, passed in rows:
        if at is not None and at > session.horizon:
            deferred.append(Deferred(run_id, "run", at - GRACE))
        elif at is not None or run_id in runs:
            declared[run_id] = at
            use = Use(is_output, dataset, node, bits, tuple(source_facets or ()), has_count)
            uses.setdefault((run_id, job_id), []).append(use)
            if passed is not None:
                work.testing.add(run_id)
            if passed:
                work.passes.add(node, runs[run_id].first_seen)
                work.passed_tests.setdefault(node, set()).update(passed)
    await session.sync(tables.DEFERRED, [], deferred)
    return uses, declared


async def _names_to_compare(
    session: Session, units: Iterable[list[Use]], source_facets: SourceFacets
) -> dict[Id, tuple[str, str]]:
    """Of the sources that only column lineage names, and of their runs' inputs."""
    ids: set[Id] = set()
    for own in set(map(tuple, units)) if source_facets else ():
        if unlisted := unlisted_sources(own, source_facets):
            ids.update(unlisted, (use.dataset_id for use in own if not use.is_output))
    return {
        id: (namespace, name) for id, namespace, name in await session.fetch("runs.sent_names", list(ids))
    }


async def _routes(session: Session, job: Job, uses: Collection[Use]) -> Routes:
    rows = await session.fetch("runs.names", [use.dataset_id for use in uses], job.job_id)
    named = {id: name for id, name, _ in rows}
    inputs, outputs = (
        {
            use.dataset_id: named[use.dataset_id]
            for use in uses
            if use.is_output == side and use.dataset_id in named
        }
        for side in (False, True)
    )
    return routes(job, rows[0]["job"], inputs, outputs) if rows else {}


async def _source_facets(session: Session, ids: Collection[Id]) -> SourceFacets:
    source_facets: dict[tuple[Id, Id], SourceFacet] = {}
    for id, target, content, is_stated, has_columns, is_untyped, *source in await session.fetch(
        "runs.source_facets", list(ids)
    ):
        source_facets.setdefault(
            (id, target), SourceFacet(id, content, is_stated, [], has_columns, is_untyped)
        ).sources.append(Source(*source))
    return source_facets


async def _delegated(
    session: Session, ids: list[Id], uses: Mapping[Unit, list[Use]], source_facets: SourceFacets
) -> dict[Id, set[Id]]:
    written = {unit: [use.node_id for use in own if use.is_output] for unit, own in uses.items()}
    writers = [run for (run, _), nodes in written.items() if nodes]
    if not (below := await session.fetch("runs.below", writers)):
        return {}
    parents, in_hand = {id: parent for id, parent, _ in below}, set(ids)
    sourced = [(id, node) for id, _, nodes in below if id not in in_hand for node in nodes]
    sourced += [
        (run, node)
        for (run, _), own in uses.items()
        if run in parents
        for node in sourced_nodes(own, source_facets)
    ]
    with_children = set(parents.values())
    wanted = {node for (run, _), nodes in written.items() if run in with_children for node in nodes}
    return delegations(parents, sourced, wanted)
