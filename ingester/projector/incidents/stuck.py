"""Sets an alarm for each job that has a run with no end, and judges the job when it rings."""

from collections.abc import Collection

from ingester.projector.incidents import ledger, tables
from ingester.projector.incidents.tables import JobAlarm
from ingester.projector.queue import Work
from ingester.projector.session import Session, columns, sql
from ingester.rules.basics import ALWAYS, NEVER, Id, Time, grouped
from ingester.rules.incidents import stuck as rules
from ingester.rules.incidents.stuck import OpenRun, Suspect

_JOBS_A_PASS = 100  # once workers catch up, every job's alarm is due, and new batches would wait for them all


async def project(session: Session, work: Work, runs: list[Id]) -> None:
    """A run is stuck only by the clock, but is freed at once."""
    jobs = list(work.successes) if work.revisits else []
    if (unended := [id for id in runs if id in work.unended]) or jobs:
        await session.connection.execute(sql("clock.set_alarms"), unended, jobs, rules.SOONEST)
    if stuck := await ledger.open_ones(session, ["stuck"]):
        changed = {
            id for (id,) in await session.fetch("clock.jobs_of", runs, [each.job_id for each in stuck])
        }
        moved = [each for each in stuck if each.job_id in changed or not work.trees.isdisjoint(each.rests_on)]
        await _judge(session, [each.subject_id for each in moved], ALWAYS)


async def ring(session: Session, heard_until: Time) -> bool:
    """Returns whether that was all that are due. If not, the next pass goes on."""
    due = await session.connection.fetch(sql("clock.due_jobs"), heard_until, _JOBS_A_PASS + 1)
    await _judge(session, [id for (id,) in due[:_JOBS_A_PASS]], heard_until)
    return len(due) <= _JOBS_A_PASS


async def _judge(session: Session, jobs: list[Id], heard_until: Time) -> None:
    was = {
        each.subject_id: each for each in await ledger.stored(session, "stuck", dict.fromkeys(jobs, NEVER))
    }
    found, alarms = {}, []
    for job, suspect in (await _suspects(session, jobs)).items():
        incident = rules.incident(suspect)
        if incident and job in was and was[job].id == incident.id:  # a sign of life is not an end
            found[job] = incident._replace(opened_at=was[job].opened_at)
        elif incident and incident.opened_at <= heard_until:
            found[job] = incident
        else:
            stuck_at = incident.opened_at if incident else None
            alarms.append(JobAlarm(job, max(suspect.stuck_at, session.now), stuck_at))
    await session.sync(tables.JOB_ALARMS, await session.stored(tables.JOB_ALARMS, "job_id", jobs), alarms)

    freed = [each for job, each in was.items() if job not in found or found[job].id != each.id]
    times = await session.fetch("clock.freed_at", *columns(((e.run_id, e.job_id) for e in freed), 2))
    closed = [rules.freed(was[job], max(seen, well or seen), session.now) for job, seen, well in times]
    unfixed = {was[job].id for job, _, well in times if (well or ALWAYS) <= was[job].began_at}
    await ledger.replace(session, was.values(), [*found.values(), *closed], unfixed=unfixed)


async def _suspects(session: Session, jobs: Collection[Id]) -> dict[Id, Suspect]:
    """Each job's first run to be stuck. What is costly is loaded only for those whose time has come."""
    by_job = grouped(await session.rows(OpenRun, "clock.open_runs", jobs), lambda each: each.job_id)
    batches = [job for job, own in by_job.items() if not own[0].is_stream]
    suspects = [
        each
        for job, durations in await session.fetch("clock.durations", batches, rules.RECENT)
        for each in rules.of_batch(by_job[job], durations)
    ]
    suspects += filter(None, (rules.of_stream(max(own)) for own in by_job.values() if own[0].is_stream))

    ripe = [each for each in suspects if each.stuck_at <= session.now]
    beating = [each.run.run_id for each in ripe if each.run.is_stream]
    beats = dict(map(tuple, await session.fetch("clock.beats", beating, rules.RECENT, session.horizon)))
    asked = [(run.run_id, run.job_id, run.last_success, run.began_at) for _, run, *_ in ripe]
    below = {row[:2]: rules.Below(*row[2:]) for row in await session.fetch("clock.below", *columns(asked, 4))}
    checked = [
        rules.checked(each, below[each.run[1:3]], beats.get(each.run.run_id, [])[::-1], session.now)
        for each in ripe
    ]
    kept = [*(each for each in suspects if each.stuck_at > session.now), *filter(None, checked)]
    return {each.run.job_id: each for each in sorted(kept, key=lambda e: (e.stuck_at, e.run.run_id))[::-1]}
