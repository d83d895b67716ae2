"""What failed, told apart from what only failed because of it, and what it should have written."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ingester.rules.basics import Id, Time, id_of
from ingester.rules.jobs import MODEL, STATEMENTS, TEST, Job
from ingester.rules.outcomes import Run

_NUMBERS_AND_IDS = re.compile(r"[-0-9a-f]{8,}|[0-9]+")
_GIST = 300  # characters, after which a message is mostly a stack trace


class Failure(NamedTuple):
    """A run, or a job's part of one, that failed or reported a failed test."""

    run_id: Id
    job_id: Id
    job_type: str | None
    outcome: str
    has_failed: bool
    began_at: Time
    failed_at: Time
    missed_since: Time  # a write from then on makes up for it
    map_index: int
    has_failing_test: bool
    failed_tests: list[str]
    message_id: Id | None
    gist_id: Id | None
    work_id: Id  # runs with the same work and gist share a cause
    subject_id: Id  # the same, whichever outputs a run came as far as naming
    job_node: Id
    # The rest depends on other runs.
    root_id: Id = b""
    branch_id: Id = b""
    root_namespace: str = ""
    root_name: str = ""
    is_cause: bool = False
    was_cause: bool = False  # it is one, or would be but for a retry
    is_counted: bool = False  # among the root's failed descendants
    retried_by: Id | None = None
    succeeded_at: Time | None = None
    succeeded_by: Id | None = None


class Report(NamedTuple):
    """What a failing run said."""

    message: str | None
    failed_tests: list[str]
    inputs: list[Id]  # nodes
    outputs: list[Id]


class Tries(NamedTuple):
    """Of the runs that do one run's work under its parent, the (first event, id) of the last to begin…"""

    ended: tuple[Time, Id] | None  # that has ended, or is a stream that runs
    completed: tuple[Time, Id] | None  # that has ended well


def describe(run: Run, job: Job, report: Report, has_failing_test: bool) -> Failure:
    """dbt names one model's or test's job in several ways, so those are known by their tables."""
    message, inputs, outputs = report.message, sorted(report.inputs), sorted(report.outputs)
    tells_of_tests = job.job_type == TEST or message is None or run.outcome == "COMPLETE"
    tests = sorted(report.failed_tests) if tells_of_tests else []
    subject: tuple[object, ...] = (job.job_node,)
    if job.job_type == TEST and tests:
        subject, outputs = (tests, inputs), []
    elif job.job_type == MODEL and outputs:
        subject = (outputs,)
    elif not run.has_failed:  # the job's next success fixes a crash, and must not hide this with it
        subject, outputs = (*subject, TEST), [*outputs, id_of(tests, inputs)]
    failed_at = run.last_seen if run.ended_at is None else run.ended_at
    return Failure(
        run_id=run.id,
        job_id=run.job_id,
        job_type=job.job_type,
        outcome=run.outcome,
        has_failed=run.has_failed,
        began_at=run.first_seen,
        failed_at=failed_at,
        missed_since=run.first_seen if run.running_at is None else failed_at + 1,
        map_index=run.map_index,
        has_failing_test=has_failing_test,
        failed_tests=tests,
        message_id=None if message is None else id_of(message),
        gist_id=None if message is None else id_of(_NUMBERS_AND_IDS.sub("", message[:_GIST])),
        work_id=id_of(*subject, run.map_index, outputs),
        subject_id=id_of(*subject, run.map_index),
        job_node=job.job_node,
    )


def failed_parts(
    parts: Collection[Run], with_datasets: Collection[Id], with_failed_tests: Collection[Id] = ()
) -> list[Run]:
    """Of a run that jobs share. One with no datasets, beside one with some, is the pipeline as a whole."""
    failed = [each for each in parts if each.has_failed]
    failed = [each for each in failed if each.outcome != "ABORT"] or failed
    failed = [each for each in failed if each.job_id in with_datasets] or failed
    return failed + [each for each in parts if not each.has_failed and each.job_id in with_failed_tests]


def stands_alone(failure: Failure, whole: Run) -> bool:
    """A job's failed test is a cause, whatever made the run that it shares fail."""
    return whole.has_failed and not failure.has_failed


class Trees:
    """Failing runs and all above them. A parent that has sent no event is not among the runs."""

    def __init__(self, runs: Mapping[Id, Run], tries: Mapping[Id, Tries]) -> None:
        self._runs = runs
        self._tries = tries  # of each failed run that has a parent

    def above(self, run_id: Id) -> list[Id]:
        """Its ancestors, nearest first. Parents may form a ring."""
        found = {run_id: None}
        while (run := self._runs.get(run_id)) and run.parent_id and run.parent_id not in found:
            found[run_id := run.parent_id] = None
        return list(found)[1:]

    def top(self, run_id: Id) -> Id:
        """Of a ring, its least id."""
        chain = [run_id, *self.above(run_id)]
        last = self._runs.get(chain[-1])
        return min(chain[chain.index(last.parent_id) :]) if last and last.parent_id else chain[-1]

    def branch(self, run_id: Id) -> Id:
        """The child of the top that it is, or is below. For the top, and in a ring, the top."""
        chain, top = [run_id, *self.above(run_id)], self.top(run_id)
        is_ring = top in self._runs and self._runs[top].parent_id is not None
        return top if is_ring or len(chain) == 1 else chain[-2]

    def causes(self, failures: Iterable[Failure]) -> set[Id]:
        """Those that were not retried, and are no echo of another."""
        return self.origins(each for each in failures if not self._is_retried(each))

    def origins(self, failures: Iterable[Failure]) -> set[Id]:
        """Leaves out three kinds of echo.

        A statement may add nothing to its failed parent. An ABORT beside a real failure is how dbt skips,
        unless it gives a reason and its parent does not. And a run may have failed because one below it did.
        """
        standing = {each.run_id: each for each in failures}
        really_failed = {self.top(id) for id, each in standing.items() if each.outcome != "ABORT"}

        def is_echo(failure: Failure) -> bool:
            parent = standing.get(self._runs[failure.run_id].parent_id or b"")
            if failure.job_type in STATEMENTS and parent and failure.message_id in (None, parent.message_id):
                return True
            is_beside_another = failure.outcome == "ABORT" and self.top(failure.run_id) in really_failed
            return is_beside_another and (failure.message_id is None or bool(parent and parent.message_id))

        own = {id for id, each in standing.items() if not is_echo(each)}
        return own - {ancestor for id in own for ancestor in self.above(id)}

    def failed_descendants(self, failures: Iterable[Failure]) -> Counter[Id]:
        failed = {each.run_id for each in failures if each.has_failed}
        return Counter(ancestor for id in failed for ancestor in self.counting(id))

    def counting(self, run_id: Id) -> Iterator[Id]:
        """The runs above a failed one that count it.

        A failed run whose work later ended well under the same parent is left out, with all below it.
        """
        for run, parent in self._links(run_id):
            if _is_after(self._tries_of(run).completed, run):
                return
            yield parent

    def _is_retried(self, failure: Failure) -> bool:
        for run, parent_id in self._links(failure.run_id):
            if _is_after(self._tries_of(run).ended, run):
                return True
            parent = self._runs.get(parent_id)
            cleared_at = parent.cleared_at if parent and parent.outcome == "COMPLETE" else None
            if cleared_at is not None and cleared_at >= failure.began_at:
                return True
        return False

    def _links(self, run_id: Id) -> Iterator[tuple[Run, Id]]:
        for parent in self.above(run_id):
            yield self._runs[run_id], parent
            run_id = parent

    def _tries_of(self, run: Run) -> Tries:
        return self._tries.get(run.id, Tries(None, None))


def _is_after(other: tuple[Time, Id] | None, run: Run) -> bool:
    """A run that began before the failure is no retry."""
    return other is not None and other[0] >= run.until and other > (run.first_seen, run.id)


class Success(NamedTuple):
    began_at: Time
    run_id: Id
    ended_at: Time


def first_success(
    failure: Failure, of_job: Success | None, of_tables: Sequence[Success], passes: Sequence[Success | None]
) -> Success | None:
    """Takes the job's next run that did the same work well, the next write of each of the run's outputs, and
    for each test that it failed, the next run that passed it."""
    if not failure.has_failed:
        of_job, of_tables = None, ()
    if passes and all(passes):
        return min(filter(None, [of_job, max(filter(None, passes), key=_end)]), key=_end)
    return of_job or min(of_tables, key=_end, default=None)


def _end(success: Success) -> tuple[Time, Id]:
    return success.ended_at, success.run_id


def had_written(failure: Failure) -> bool:
    """It is a stream's, and its next deployment may have begun before it failed."""
    return failure.missed_since > failure.failed_at


def is_judged_by_its_tables(failure: Failure) -> bool:
    return failure.job_type == MODEL


def is_judged_by_its_tests(failure: Failure, outputs: Collection[Id]) -> bool:
    """They are all that went wrong, and may pass under any job's name."""
    return failure.job_type == TEST or not failure.has_failed or bool(failure.failed_tests and not outputs)


def answers_for_those_above(failure: Failure, unfinished: Collection[Id]) -> bool:
    """A step that names no output stands in for the failed runs above it, and so for what they named."""
    return failure.has_failed and failure.job_type != TEST and not unfinished


def missed_writes(
    failure: Failure, unfinished: Collection[Id], usual: Collection[Id], skipped: Collection[Id]
) -> Collection[Id]:
    """What it and the unfinished runs below it named; else, until it succeeds, what its job last wrote.

    A test writes nothing, but has the readers of what it tested skipped.
    """
    if failure.job_type == TEST:
        return skipped
    if not failure.has_failed:
        return ()
    return unfinished or (usual if failure.succeeded_at is None else ())
