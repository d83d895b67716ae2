"""When each edge into a dataset was current, and when the dataset was dropped or led nowhere.

How long a run's edges last depends only on the runs that end after it. So a change is followed from its own
time on, however long the history before it is.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

from ingester.rules.basics import ALWAYS, NEVER, NIL, Id, Interval, Time, grouped, minus, union
from ingester.rules.versions import Output


class Attempt(NamedTuple):
    """One run's, or declaring event's, go at one output."""

    output: Output
    run_id: Id
    status: str
    first_seen: Time  # of the run
    named_at: Time  # when it first named the dataset
    at: Time  # its end, or else its latest event
    cohort: Id | None = None  # runs of one do not end each other's edges


class Deployment(NamedTuple):
    """A run of a stream that has outputs, and has not ended or got as far as RUNNING."""

    at: Time
    run_id: Id
    first_seen: Time


Lives = dict[tuple[Output, str], list[Interval]]  # by the status of the runs that give them


def lives(
    attempts: Sequence[Attempt],
    declarations: Mapping[Id, Sequence[Time]],
    deployments: Mapping[Id, "Deployments"],
    lapses: Mapping[Id, Mapping[Id, Time]],
) -> Lives:
    """Takes attempts on one node. And of each canonical job, the sorted times of its job events.

    `lapses` has, for a version, the cohorts in which a run of it failed, and when it last did.
    """
    successes = {
        job: _Successes(own)
        for job, own in grouped(filter(_is_success, attempts), lambda each: each.output.job_node).items()
    }
    jobless = {
        is_stated: sorted(each.at for each in alike)
        for is_stated, alike in grouped(filter(_is_jobless, attempts), lambda e: e.output.is_stated).items()
    }
    replacements = _Replacements(attempts)

    def own_end(attempt: Attempt) -> Time:
        job = attempt.output.job_node
        if attempt.status == "declared":
            times = jobless.get(attempt.output.is_stated, ()) if job == NIL else declarations.get(job, ())
            return times[place] if (place := bisect_right(times, attempt.at)) < len(times) else NEVER
        if attempt.status == "failed":
            return attempt.at
        end = (
            successes[job].end_of(attempt, lapses.get(attempt.output.version_id, {}))
            if job in successes
            else NEVER
        )
        if attempt.output.is_stream and job in deployments:
            return min(end, deployments[job].end_of(attempt))
        return end

    found: Lives = {}
    for each in attempts:
        if each.output.has_edges and (each.output.is_write or each.status == "declared"):
            until = min(own_end(each), replacements.end_of(each))
            found.setdefault((each.output, each.status), []).append((min(each.named_at, each.at), until))
    return {key: union(intervals) for key, intervals in found.items()}


def dropped(attempts: Iterable[Attempt], dropped_before: Time | None = None) -> list[Interval]:
    """From each drop that did not fail, until a run begins that shows the dataset to exist after it."""
    unfailed = [each for each in attempts if each.status != "failed"]
    drops = [each.at for each in unfailed if each.output.is_drop and each.status != "open"]
    signs = sorted((each.at, min(each.named_at, each.at)) for each in unfailed if each.output.is_alive)
    began = [NEVER]
    for _, since in reversed(signs):
        began.append(min(began[-1], since))
    drops += [] if dropped_before is None else [dropped_before]
    return union((at, began[len(signs) - bisect_left(signs, (at,))]) for at in drops)


def dead_ends(
    passing: Mapping[Id, list[Interval]],
    onward: Iterable[tuple[Id, Id, Interval]],
    known: Mapping[Id, list[Interval]],
) -> dict[Id, list[Interval]]:
    """When each node was dropped or temporary (`passing`), with no current edge that led on.

    `onward` has source, target and life of the edges that leave them, and `known` the answers for others.
    """
    found = {**known, **{node: union(intervals) for node, intervals in passing.items()}}
    into = grouped(onward, lambda edge: edge[1])
    waiting = set(into)
    while waiting:
        target = waiting.pop()
        for source, edges in grouped(into.get(target, ()), lambda edge: edge[0]).items():
            leads_on = minus([life for _, _, life in edges], found.get(target, ()))
            if (left := minus(found[source], leads_on)) != found[source]:
                found[source] = left
                waiting.add(source)
    return {node: found[node] for node in passing}


class _Successes:
    """A job's success on a dataset ends the edges of its earlier runs into that dataset.

    It spares those of its own cohort, and those that an instance in its cohort failed to renew.
    """

    def __init__(self, attempts: Iterable[Attempt]) -> None:
        self._all = sorted(attempts, key=_order)
        count = len(self._all)
        self._past_cohort = [count] * count  # for each, the place of the next in another cohort
        self._renewed_at: dict[tuple[Id, Output], Time] = {}  # by run, the end of the output's next
        following: dict[Output, Time] = {}
        for place, each in reversed(list(enumerate(self._all))):
            if each.cohort:
                self._renewed_at[each.run_id, each.output] = following.get(each.output, NEVER)
            following[each.output] = each.at
            if place + 1 < count:
                is_same = self._all[place + 1].cohort == each.cohort
                self._past_cohort[place] = self._past_cohort[place + 1] if is_same else place + 1

    def end_of(self, attempt: Attempt, lapses: Mapping[Id, Time]) -> Time:
        is_success = attempt.status == "completed"
        place = bisect_right(self._all, _order(attempt) if is_success else (attempt.at + 1, b""), key=_order)
        renewed_at = self._renewed_at.get((attempt.run_id, attempt.output))
        while place < len(self._all):
            at, cohort = self._all[place].at, self._all[place].cohort
            if renewed_at is None:
                return at
            if (
                at >= renewed_at
                or not cohort
                or (cohort != attempt.cohort and lapses.get(cohort, ALWAYS) < attempt.at)
            ):
                return min(at, renewed_at)
            place = self._past_cohort[place]
        return NEVER if renewed_at is None else renewed_at


def _order(attempt: Attempt) -> tuple[Time, Id]:
    return attempt.at, attempt.run_id


class Deployments:
    """A stream's edges are those of its run that was heard from last, whatever the earlier ones wrote."""

    def __init__(self, runs: Iterable[Deployment]) -> None:
        self._all = sorted(runs)
        self._began = list(accumulate((each.first_seen for each in reversed(self._all)), min, initial=NEVER))

    def end_of(self, attempt: Attempt) -> Time:
        """Not at the later run's end, which moves on for as long as it runs."""
        place = bisect_right(self._all, (attempt.at, attempt.run_id, NEVER))
        return max(attempt.at, self._began[len(self._all) - place])


class _Replacements:
    """A write that replaces the dataset ends the edges of other jobs that were last seen before it began."""

    def __init__(self, attempts: Iterable[Attempt]) -> None:
        writes = sorted(
            (each.first_seen, each.at, each.output.job_node)
            for each in attempts
            if each.output.replaces and each.status == "completed"
        )
        self._began = [began for began, _, _ in writes]
        # Among the last n to begin: the first to end, and the first of any other job.
        self._firsts: list[tuple[tuple[Time, Id | None], ...]] = [((NEVER, None), (NEVER, None))]
        for _, at, job in reversed(writes):
            best, *rest = sorted([*self._firsts[-1], (at, job)], key=lambda each: each[0])
            self._firsts.append((best, next((each for each in rest if each[1] != best[1]), (NEVER, None))))

    def end_of(self, attempt: Attempt) -> Time:
        best, other = self._firsts[len(self._began) - bisect_right(self._began, attempt.at)]
        return other[0] if best[1] == attempt.output.job_node else best[0]


def _is_success(attempt: Attempt) -> bool:
    return attempt.status == "completed" and attempt.output.is_write


def _is_jobless(attempt: Attempt) -> bool:
    """Edges with no job last until the dataset's next facet of their kind."""
    return attempt.output.job_node == NIL and (attempt.output.is_stated or attempt.output.has_source_facets)
