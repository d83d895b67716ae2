"""`test_failed`: a dataset fails a test. Tests that begin to fail in one run are one incident."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from ingester.rules.basics import NEVER, NIL, Id, Time, grouped, id_of
from ingester.rules.incidents import Incident, distinct, spoken_list


class Result(NamedTuple):
    began_at: Time
    at: Time
    run_id: Id  # NIL if no run's row has it
    has_failed: bool  # a test that only warns has not
    test: int


class _Spell(NamedTuple):
    first: Result
    last: Result
    passed: Result | None


def incidents(
    node: Id, history: Iterable[Result], latest: Collection[Result], names: Mapping[int, str]
) -> Iterator[Incident]:
    """Takes what runs reported, and each test's latest result, which alone decides whether it fails now."""
    by_test = grouped(history, lambda each: each.test)
    spells = [spell for last in latest for spell in _spells(by_test.get(last.test, ()), last)]
    for key, own in grouped(spells, _beginning).items():
        failing = [each for each in own if not each.passed]
        shown = failing or own
        last = max(each.last for each in shown)
        passed = None if failing else max(filter(None, (each.passed for each in own)), key=lambda e: e.at)
        opened_at = min(each.first.at for each in own)
        yield Incident(
            id=id_of("test_failed", node, key),
            kind="test_failed",
            subject_id=node,
            job_id=None,
            node_id=node,
            run_id=None if last.run_id == NIL else last.run_id,
            began_at=min(each.first.began_at for each in own),
            opened_at=opened_at,
            closed_at=max(opened_at, passed.at) if passed else None,
            summary="A test failed" if len(shown) == 1 else f"{len(shown)} tests failed",
            detail=spoken_list(sorted(names[each.last.test] for each in shown)),
            origins=[node] if failing else [],
            rests_on=distinct(one.run_id for each in own for one in each if one),
        )


def window(stored: Iterable[Incident], since: Time) -> Time:
    """The time from which results must be read again, if those from `since` on have changed."""
    for each in sorted(stored, key=_end, reverse=True):
        if _end(each) >= since:
            since = min(since, each.began_at)
    return since


def _end(incident: Incident) -> Time:
    return NEVER if incident.closed_at is None or NIL in incident.rests_on else incident.closed_at


def _beginning(spell: _Spell) -> Id | Time:
    return spell.first.at if spell.first.run_id == NIL else spell.first.run_id


def _spells(history: Collection[Result], last: Result) -> Iterator[_Spell]:
    own = min((each for each in history if each.run_id == last.run_id), default=None)
    if own and own.has_failed == last.has_failed:
        last = own
    elif not last.has_failed:  # such as a warning, which the next result leaves no trace of
        last = last._replace(run_id=NIL)
    earlier = sorted(each for each in history if each is not last and each.began_at <= last.at)
    failures: list[Result] = []
    for each in [*earlier, last]:
        if each.has_failed:
            failures.append(each)
        elif failures:
            yield _Spell(failures[0], failures[-1], each)
            failures = []
    if failures:
        yield _Spell(failures[0], failures[-1], None)
