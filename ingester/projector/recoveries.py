"""Works out when each failure's work next ended well, and what it should have written."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping

from ingester.projector import tables
from ingester.projector.queue import Work
from ingester.projector.session import Session, columns
from ingester.projector.tables import MissedWrite
from ingester.rules import failures as rules
from ingester.rules.basics import NEVER, Id, Time, grouped
from ingester.rules.failures import Failure, Success

_Key = tuple[Id, ...]  # a run and a job


async def project(session: Session, work: Work, ids: list[Id]) -> None:
    stored = await session.stored(tables.FAILED_RUNS, "run_id", ids)
    named = {row[:2]: row for row in await session.fetch("failures.missed", ids)}
    of_jobs = await _next_successes(
        session,
        work,
        [each for each in stored if each.has_failed],
        {key: row["outputs"] for key, row in named.items()},
    )
    of_tables = await _next_writes(session, filter(rules.is_judged_by_its_tables, stored))
    tests: dict[_Key, Failure] = {
        e[:2]: e for e in stored if rules.is_judged_by_its_tests(e, named[e[:2]]["outputs"])
    }
    passes = await _next_passes(session, tests)
    jobs = {each.job_id for each in stored if not named[each[:2]]["unfinished"]}
    usual = dict(map(tuple, await session.fetch("failures.usual_outputs", list(jobs))))
    silent = [e for e in stored if e.is_cause and not (named[e[:2]]["unfinished"] or usual[e.job_id])]
    delegated = await _usually_written_below(session, silent)
    steps = {
        each[:2] for each in stored if rules.answers_for_those_above(each, named[each[:2]]["unfinished"])
    }
    above = grouped(await session.fetch("failures.missed_above", [id for id, _ in steps]), lambda row: row[0])

    rows, missed = [], []
    for each in stored:
        key, own = each[:2], named[each[:2]]
        success = rules.first_success(each, of_jobs.get(key), of_tables.get(key, ()), passes.get(key, ()))
        row = each._replace(
            succeeded_at=success.ended_at if success else None,
            succeeded_by=success.run_id if success else None,
        )
        rows.append(row)
        until = success.ended_at if success else NEVER
        nodes = rules.missed_writes(
            row, own["unfinished"], usual.get(each.job_id) or delegated.get(key, ()), own["skipped"]
        )
        since = dict.fromkeys(nodes, each.missed_since)
        since.update((node, at) for _, node, at in above.get(each.run_id, ()) if key in steps)
        waits_until = until if rules.is_judged_by_its_tables(each) else None
        missed += [
            MissedWrite(*key, node, False, at, waits_until, each.is_cause) for node, at in since.items()
        ]
        waits_until = until if key in tests else None
        missed += [
            MissedWrite(*key, node, True, each.failed_at, waits_until, each.is_cause, own["tests"])
            for node in own["tested"]
        ]
    await session.sync(tables.FAILED_RUNS, stored, rows)
    work.note_failures([*stored, *rows])
    old = await session.stored(tables.MISSED_WRITES, "run_id", ids)
    await session.sync(tables.MISSED_WRITES, old, missed)
    work.missed.update(each.node_id for each in [*old, *missed])


async def note_jobs(session: Session, work: Work, jobs: list[Id]) -> None:
    await session.execute("failures.note_jobs", jobs)


async def _usually_written_below(session: Session, failures: list[Failure]) -> dict[_Key, set[Id]]:
    """What the runs below its job's last success wrote, and those below it have not."""
    jobs = list({each.job_id for each in failures})
    last = {job: run for job, run in await session.fetch("failures.last_completed", jobs) if run}
    failures = [each for each in failures if each.job_id in last]
    runs = [*last.values(), *(each.run_id for each in failures)]
    written = {run: set(nodes) for run, nodes in await session.fetch("failures.written_below", runs)}
    return {each[:2]: written[last[each.job_id]] - written[each.run_id] for each in failures}


async def _next_successes(
    session: Session, work: Work, failures: list[Failure], outputs: Mapping[_Key, list[Id]]
) -> dict[_Key, Success]:
    """Failures of one work share a search. One that stands is looked at only from the change on."""

    def start(failure: Failure) -> Time:
        return (
            failure.failed_at
            if failure.succeeded_by
            else max(failure.failed_at, work.failures[failure.run_id])
        )

    alike = list(
        grouped(failures, lambda f: (f.job_id, f.job_node, f.map_index, frozenset(outputs[f[:2]]))).values()
    )
    spans = [
        (*own[0][:2], own[0].job_node, own[0].map_index, min(map(start, own)), max(map(start, own)))
        for own in alike
    ]
    found = grouped(await session.fetch("failures.successes", *columns(spans, 6)), lambda row: row[:2])
    successes: dict[_Key, Success] = {}
    for own in alike:
        later = sorted(Success(*row[2:]) for row in found.get(own[0][:2], ()))
        for each in own:
            place = bisect_left(later, (start(each),))
            if success := next((one for one in later[place : place + 2] if one.run_id != each.run_id), None):
                successes[each[:2]] = success
    streams = columns((each[:2] for each in failures if rules.had_written(each)), 2)
    return successes | {
        row[:2]: Success(*row[2:]) for row in await session.fetch("failures.takeovers", *streams)
    }


async def _next_writes(session: Session, failures: Iterable[Failure]) -> dict[_Key, list[Success]]:
    asked = columns(((*each[:2], each.failed_at) for each in failures), 3)
    rows = grouped(await session.fetch("failures.next_writes", *asked), lambda row: row[:2])
    return {key: [Success(*row[2:]) for row in own] for key, own in rows.items()}


async def _next_passes(
    session: Session, failures: Mapping[_Key, Failure]
) -> dict[_Key, list[Success | None]]:
    """For each test of a dataset that a run failed, the next run that passed it, from one search."""
    rows = await session.fetch("failures.tests", *columns(failures, 2))
    by_test = grouped(rows, lambda row: row[2:])
    times = {test: [failures[row[:2]].failed_at for row in own] for test, own in by_test.items()}
    spans = columns(((*test, min(own), max(own)) for test, own in times.items()), 4)
    passes = grouped(await session.fetch("failures.passes", *spans), lambda row: row[:2])
    found: dict[_Key, list[Success | None]] = {}
    for test, own in by_test.items():
        later = sorted(row[2:] for row in passes.get(test, ()))
        for row, at in zip(own, times[test], strict=True):
            ahead = (later[place] for place in range(bisect_left(later, (at,)), len(later)))
            first = next((Success(began, run, end) for _, run, end, began in ahead if began >= at), None)
            found.setdefault(row[:2], []).append(first)
    return found
