"""Judges how each changed run ended, and stores that where its row in `runs` would mislead."""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from ingester.model.task_states import decode
from ingester.projector import names, tables
from ingester.projector.queue import Work
from ingester.projector.session import Session
from ingester.projector.tables import Deferred, RunAttempt
from ingester.rules import outcomes
from ingester.rules.basics import GRACE, Id, Time, grouped
from ingester.rules.jobs import Job
from ingester.rules.outcomes import Events, Run, Task, Verdict


class Facts(NamedTuple):
    id: Id
    job_id: Id
    parent_id: Id | None
    first_seen: Time
    last_seen: Time
    ended_at: Time | None
    map_index: int
    types: int
    has_one_attempt: bool
    has_several_jobs: bool
    running_since: Time | None
    running_at: Time | None
    task_states: bytes | None

    def as_run(self) -> Run:
        return Run(*self[:6], outcomes.state(self.types), self.map_index)


class Judged(NamedTuple):
    runs: dict[Id, Run]  # without those of which no event counts yet
    parts: dict[tuple[Id, Id], Run]  # by run and job, where jobs share a run

    def of(self, run_id: Id, job_id: Id) -> Run | None:
        return self.parts.get((run_id, job_id)) or self.runs.get(run_id)

    def successes(self) -> list[Run]:
        shared = {run_id for run_id, _ in self.parts}
        whole = (run for id, run in self.runs.items() if id not in shared)
        return [run for run in (*whole, *self.parts.values()) if run.status == "completed"]


async def reported(session: Session, reports: Mapping[Id, bytes]) -> tuple[dict[Id, Verdict], set[Id]]:
    """What these runs say of those below them, and for which of those that does or did matter."""
    below = grouped(await session.fetch("runs.tasks", list(reports)), lambda row: row[0])
    verdicts: dict[Id, Verdict] = {}
    affected = set()
    for parent, rows in below.items():
        at, states = decode(reports[parent], {row["job_id"] for row in rows})
        if at <= session.horizon:
            verdicts.update(outcomes.verdicts((Task(*row[3:]) for row in rows), states, at))
        for _, types, is_judged, _, id, *_ in rows:
            if is_judged or (id in verdicts and outcomes.is_overruled(outcomes.state(types), verdicts[id])):
                affected.add(id)
    return verdicts, affected


async def beside_failures(session: Session, facts: Iterable[Facts]) -> set[Id]:
    """The runs that may wrap one of these that has failed."""
    failed = [e.id for e in facts if e.parent_id and e.has_one_attempt and outcomes.state(e.types) == "FAIL"]
    return {id for (id,) in await session.fetch("runs.beside_failures", failed)}


async def judge(
    session: Session, work: Work, ids: list[Id], facts: Collection[Facts], verdicts: Mapping[Id, Verdict]
) -> Judged:
    by_run = await _events(session, [each.id for each in facts if _needs_its_events(each, session.horizon)])
    jobs = await names.jobs(session, work, {each.job_id for each in facts}.union(*by_run.values()))
    streams = {id for id, job in jobs.items() if job.is_stream}
    undone = await _undone(session, facts, jobs)

    def by_events(run: Run, events: Events, has_one_attempt: bool) -> Run:
        run = outcomes.last_attempt(run, events, has_one_attempt)
        return outcomes.as_stream(run, events) if run.job_id in streams else run

    judged, attempts = Judged({}, {}), []
    for each in facts:
        run = plain = each.as_run()
        parts: list[Run] = []
        if (by_job := by_run.get(each.id)) is None:
            if run.job_id in streams:
                times = each.running_since, each.running_at
                run = outcomes.as_stream(run, [(at, "RUNNING") for at in times if at is not None])
        elif not by_job:
            attempts.append(RunAttempt(each.id))
            continue
        else:
            events = [event for own in by_job.values() for event in own]
            run = by_events(plain, events, each.has_one_attempt)
            if outcomes.is_shared(by_job):
                for job, own in by_job.items():
                    parts.append(by_events(plain._replace(job_id=job), own, each.has_one_attempt))
                    judged.parts[each.id, job] = parts[-1]
                run = outcomes.summed_up(run, parts)
        if each.id in verdicts and not parts:
            run = outcomes.as_reported(run, verdicts[each.id])
        if each.task_states and not parts and _owns_to_a_failure(each.task_states, run, session.horizon):
            run = run._replace(outcome="FAIL")
        if each.id in undone and not parts:
            run = outcomes.as_undone(run)
        judged.runs[each.id] = run
        if parts or run != plain:
            attempts.append(RunAttempt.of(run))

    stored = await session.stored(tables.RUN_ATTEMPTS, "run_id", ids)
    await session.sync(tables.RUN_ATTEMPTS, stored, attempts)
    may_have_parts = ids if work.repairs else [each.run_id for each in stored]
    old_parts = await session.stored(tables.RUN_PARTS, "id", may_have_parts)
    await session.sync(tables.RUN_PARTS, old_parts, judged.parts.values())
    return judged


async def _undone(session: Session, facts: Collection[Facts], jobs: Mapping[Id, Job]) -> set[Id]:
    """Those that wrap a write which failed."""
    ended = [e for e in facts if e.parent_id and e.has_one_attempt and outcomes.state(e.types) == "COMPLETE"]
    wrappers = [each.id for each in ended if each.job_id in jobs and jobs[each.job_id].wraps]
    return {id for (id,) in await session.fetch("runs.around_failures", wrappers, session.horizon)}


def _owns_to_a_failure(report: bytes, run: Run, horizon: Time) -> bool:
    at, states = decode(report, [run.job_id])
    return run.outcome == "COMPLETE" and at <= horizon and states.get(run.job_id) == "FAIL"


def _needs_its_events(facts: Facts, horizon: Time) -> bool:
    return (
        facts.last_seen > horizon
        or facts.has_several_jobs
        or outcomes.may_be_retried(facts.types, facts.has_one_attempt)
        or outcomes.has_failed_after_all(facts.types)
    )


async def _events(session: Session, ids: Iterable[Id]) -> dict[Id, dict[Id, list[tuple[Time, str]]]]:
    """Those that count, by run and job. A run with others is looked at again when they are due."""
    found: dict[Id, dict[Id, list[tuple[Time, str]]]] = {id: {} for id in ids}
    due: dict[Id, Time] = {}
    for run, job, type, first, last in await session.fetch("runs.events", list(found), session.horizon):
        if first > session.horizon:
            due[run] = min(first, due.get(run, first))
        else:
            found[run].setdefault(job, []).extend({(first, type), (last, type)})
    await session.sync(tables.DEFERRED, [], [Deferred(run, "run", at - GRACE) for run, at in due.items()])
    return found
