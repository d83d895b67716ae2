"""A batch run has no end long past its usual duration, or a stream's heartbeats stop."""

import pytest

from ingester.projector.incidents import stuck
from tests.incidents.support import affected, changes, closed_ones, hear, live, open_ones
from tests.store.relations.build import child_of
from tests.support.events import facet

_STREAM = {"jobType": facet(integration="FLINK", jobType="JOB", processingType="STREAMING")}


def hung(clock, ago=40):
    """It is hourly, and usually takes two minutes."""
    return [*clock.regular("a", "t", ago + 58), clock.event("a", "t", ago, "START", run=1)]


def beats(clock, times):
    start = clock.event("a", "t", 500, "START", "stream", 1, job_facets=_STREAM)
    return [start, *(clock.event("", "", each, "RUNNING", "stream", 1) for each in times)]


async def test_it_is_the_one_incident_for_all_that_waits_for_it(store, clock):
    await store.write(*hung(clock), *clock.regular("t", "u", 90))
    await hear(store, behind=1)
    assert await open_ones(store) == []

    await hear(store)
    assert await open_ones(store, "kind, name, opened_at") == [("stuck", "make_t", clock.ago(28))]
    assert await affected(store) == [("t", 0), ("u", 1)]


async def test_more_than_a_pass_judges_are_each_the_one_incident(store, clock):
    tables = [f"t{n}" for n in range(2 * stuck._JOBS_A_PASS + 1)]
    await store.write(*(each for name in tables for each in clock.regular("a", [name], 98, job=name)))
    await store.write(*(clock.event("a", [name], 40, "START", name) for name in tables))
    await hear(store)
    assert sorted(await open_ones(store)) == [("stuck", name) for name in sorted(tables)]
    assert set(await changes(store)) == {("stuck", "opened")}


async def test_a_run_within_its_usual_duration_is_not_stuck(store, clock):
    await live(store, *clock.regular("a", "t", 50, takes=45), clock.event("a", "t", 35, "START"))
    assert await open_ones(store) == []


@pytest.mark.parametrize("run", [1, 2], ids=["it ends", "a later run ends well"])
async def test_it_closes_without_waiting_for_the_clock(store, clock, run):
    await live(store, *hung(clock))
    await store.write(clock.event("a", "t", 1, run=run))
    assert await closed_ones(store) == [("stuck", "make_t", clock.ago(1))]
    await hear(store)
    assert await changes(store) == [("stuck", "opened"), ("stuck", "closed")]


async def test_one_that_then_fails_is_a_failure_and_was_not_fixed(store, clock):
    await live(store, *hung(clock))
    await live(store, clock.event("a", "t", 1, "FAIL", run=1))
    assert await open_ones(store) == [("failed", "make_t")]
    assert ("stuck", "withdrawn") in await changes(store)


def under_a_dag(clock):
    events = []
    for n in range(1, 11):
        events += clock.run("", "", 30 + n * 60, takes=12, job="plan", run=n)
        events += clock.run("a", "t", 38 + n * 60, run_facets={"parent": child_of(n)})
    task = clock.event("a", "t", 40, "START", run_facets={"parent": child_of(11)})
    return [*events, clock.event("", "", 42, "START", "plan", 11), task]


async def test_a_task_is_stuck_rather_than_its_dag_and_only_until_that_ends(store, clock):
    await live(store, *under_a_dag(clock))
    assert await open_ones(store) == [("stuck", "make_t")]

    await live(store, clock.event("", "", 1, "FAIL", "plan", 11))
    assert "stuck" not in await open_ones(store, "kind")


async def test_a_stream_whose_heartbeats_stop_is_stuck_until_the_next(store, clock):
    await live(store, *beats(clock, range(30, 60)))
    assert await open_ones(store, "kind, name, opened_at") == [("stuck", "stream", clock.ago(17))]
    assert await affected(store) == [("t", 0)]

    await store.write(*beats(clock, [1]))
    assert await closed_ones(store) == [("stuck", "stream", clock.ago(1))]


@pytest.mark.parametrize("times", [range(2, 30), [400], [30, 31, 90, 95, 300, 499], range(30, 400, 60)])
async def test_one_that_beats_on_or_never_beat_steadily_is_not(store, clock, times):
    await live(store, *beats(clock, times))
    assert await open_ones(store) == []


async def test_a_stream_that_was_stopped_is_not(store, clock):
    await live(store, *beats(clock, range(30, 60)), clock.event("", "", 29, "ABORT", "stream", 1))
    assert await open_ones(store) == []
