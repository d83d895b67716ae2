"""`test_failed`: a dataset fails a test. Tests that begin to fail in one run are one incident."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from ingester.rules.basics import NEVER, NIL, Id, Time, grouped, id_of
from ingester.rules.incidents import Incident, distinct, spoken_list


class Result(NamedTuple):
    began_at: Time
    at: Time
    run_id: Id  # NIL if it came with no run
    has_failed: bool  # a test that only warns has not
    test: int


class Streak(NamedTuple):
    """The runs that failed one test of a node in a row: the first, the last, and the one that passed next."""

    incident_id: Id
    test: int
    began_at: Time  # as in `Result`, of the first failure
    first_at: Time
    first_run: Id
    last_began_at: Time  # the same of the last
    last_at: Time
    last_run: Id
    node_id: Id
    until: Time = NEVER  # when the run that passed it began
    passed_at: Time | None = None
    passed_by: Id | None = None

    def failures(self) -> list[Result]:
        """The first and the last, from which the same streak can be made again."""
        return [
            Result(self.began_at, self.first_at, self.first_run, True, self.test),
            Result(self.last_began_at, self.last_at, self.last_run, True, self.test),
        ]


def streaks(node: Id, history: Iterable[Result], latest: Iterable[Result]) -> Iterator[Streak]:
    """Takes what runs reported. One that began after a test's latest result waits for a later pass."""
    by_test = grouped(sorted(history), lambda each: each.test)
    for last in latest:
        failures: list[Result] = []
        for each in by_test.get(last.test, ()):
            if each.began_at > last.at:
                break
            if each.has_failed:
                failures.append(each)
            elif failures:
                ended = _streak(node, failures[0], failures[-1])
                yield ended._replace(until=each.began_at, passed_at=each.at, passed_by=each.run_id)
                failures = []
        if failures:
            yield _streak(node, failures[0], failures[-1])


def settled(node: Id, own: Collection[Streak], latest: Iterable[Result]) -> Iterator[Streak]:
    """A test's latest result alone decides whether it fails now. It may be a warning, or have no run."""
    yield from (each for each in own if each.until != NEVER)
    lasting = {each.test: each for each in own if each.until == NEVER}
    for last in latest:
        if not (streak := lasting.get(last.test)):
            if last.has_failed:
                yield _streak(node, last, last)
        elif not last.has_failed:
            yield streak._replace(passed_at=last.at)
        else:
            yield streak if streak.last_run == last.run_id else _streak(node, streak.failures()[0], last)


def incident(own: Collection[Streak], names: Mapping[int, str]) -> Incident:
    """Takes all the streaks that have one `incident_id`."""
    failing = [each for each in own if each.passed_at is None]
    shown = failing or own
    last = max(shown, key=lambda each: each.failures()[-1])
    opened_at = min(each.first_at for each in own)
    return Incident(
        id=last.incident_id,
        kind="test_failed",
        subject_id=last.node_id,
        job_id=None,
        node_id=last.node_id,
        run_id=None if last.last_run == NIL else last.last_run,
        began_at=min(each.began_at for each in own),
        opened_at=opened_at,
        closed_at=None if failing else max(opened_at, *(e.passed_at for e in own if e.passed_at is not None)),
        summary="A test failed" if len(shown) == 1 else f"{len(shown)} tests failed",
        detail=spoken_list(sorted(names[each.test] for each in shown)),
        origins=[last.node_id] if failing else [],
        rests_on=distinct(run for e in own for run in (e.first_run, e.last_run, e.passed_by)),
    )


def _streak(node: Id, first: Result, last: Result) -> Streak:
    id = id_of("test_failed", node, first.at if first.run_id == NIL else first.run_id)
    return Streak(id, first.test, *first[:3], *last[:3], node)
