"""`failed`: a failure stands. The failures of one work that one success fixes are one incident."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ingester.model.messages import gist
from ingester.rules.basics import Id, Time, grouped, id_of
from ingester.rules.incidents import Incident, distinct, spoken_list
from ingester.rules.jobs import TEST


class Failed(NamedTuple):
    """A failure that is a cause, or was one until it was retried."""

    failed_at: Time
    run_id: Id
    job_id: Id
    subject_id: Id
    succeeded_at: Time | None
    succeeded_by: Id | None
    work_id: Id
    is_cause: bool
    has_message: bool


class Particulars(NamedTuple):
    """Of an episode's latest failure."""

    outcome: str
    job_type: str | None
    has_failed: bool
    failed_tests: list[str]
    message: str | None
    has_tested: bool  # it names a dataset that failed a test
    missed: list[Id]  # the nodes that it should have written
    is_any_unwritten: bool
    earlier_success: Id | None  # of its job, or of that of a failure above it which stands


def episodes(failures: Iterable[Failed], outputs: Mapping[Id, Sequence[Id]]) -> Iterator[list[Failed]]:
    """Each is in order of time. Takes the outputs of each work: a run that fails early names only some."""
    for own in grouped(sorted(failures), lambda each: (each.subject_id, each.succeeded_at)).values():
        found: list[tuple[set[Id], list[Failed]]] = []
        places: dict[Id, list[int]] = {}  # of the episodes that have each output
        for work, runs in grouped(own, lambda each: each.work_id).items():
            named = set(outputs[work])
            near = {0, *(place for node in named for place in places.get(node, ()))} if found else set()
            alike = [place for place in near if named <= found[place][0] or named >= found[place][0]]
            if (place := min(alike, default=len(found))) == len(found):
                found.append((set(), []))
            for node in named - found[place][0]:
                places.setdefault(node, []).append(place)
            found[place][0].update(named)
            found[place][1].extend(runs)
        for _, runs in found:
            if any(each.is_cause or each.succeeded_by for each in runs):
                yield sorted(runs)


def latest(episode: Sequence[Failed]) -> Failed:
    return max(episode, key=lambda each: (each.is_cause, each))


def last_message(episode: Sequence[Failed]) -> Failed:
    return max(episode, key=lambda each: (each.has_message, each))


def incident(episode: Sequence[Failed], found: Particulars) -> Incident | None:
    """None for a test of a dataset, which has its own, and for a failure that nobody is waiting on."""
    first, last = episode[0], latest(episode)
    is_open = last.succeeded_at is None
    is_test = not found.has_failed or bool(
        found.failed_tests and (found.job_type == TEST or not found.missed)
    )
    if is_test and found.has_tested:
        return None
    if is_open and not (is_test or found.earlier_success or found.is_any_unwritten):
        return None
    summary = "A test failed" if is_test else "Aborted" if found.outcome == "ABORT" else "Failed"
    return Incident(
        id=id_of("failed", first.run_id, first.job_id),
        kind="test_failed" if is_test else "failed",
        subject_id=last.subject_id,
        job_id=last.job_id,
        node_id=None,
        run_id=last.run_id,
        began_at=first.failed_at,
        opened_at=first.failed_at,
        closed_at=last.succeeded_at,
        summary=summary,
        detail=spoken_list(found.failed_tests) if is_test else gist(found.message or "") or None,
        origins=distinct(found.missed) if is_open else [],
        rests_on=distinct([first.run_id, found.earlier_success]) if is_open else [],
    )
