"""A write is overdue, and nothing else that is wrong explains it."""

from datetime import timedelta

import pytest

from ingester.rules.incidents import rhythm
from tests.annotations.support import annotate, hide
from tests.incidents.support import DAY, HOUR, affected, changes, closed_ones, hear, live, open_ones
from tests.store.relations.build import ask, child_of, table
from tests.store.relations.respell import apply

EXPECTED = "SELECT expected_by FROM lineage.datasets WHERE name = 't'"


def expect(period, name="t"):
    return f"[[dataset]]\nname = '{name}'\nexpect_every = '{period}'\n"


async def test_it_opens_when_the_allowance_runs_out_and_closes_with_the_next_write(store, clock):
    await live(store, *clock.regular("a", "t", 80), *clock.regular("a", "u", 70))
    assert await open_ones(store, "kind, name, opened_at") == [("late", "t", clock.ago(8))]
    assert await ask(store, EXPECTED) == [clock.ago(20)]

    await store.write(*clock.run("a", "t", 1))
    assert await closed_ones(store) == [("late", "t", clock.ago(1))]
    assert await changes(store) == [("late", "opened"), ("late", "closed")]


async def test_our_own_delay_makes_nothing_late(store, clock):
    await store.write(*clock.regular("a", "t", 200))
    assert await open_ones(store) == []
    await hear(store, behind=1)
    assert await open_ones(store) == []

    await live(store, *clock.regular("a", "t", 20, times=3))
    assert await changes(store) == []


async def test_it_is_withdrawn_if_only_the_event_was_late(store, clock):
    await live(store, *clock.regular("a", "t", 80))
    await live(store, *clock.run("a", "t", 20))
    assert await ask(store, "TABLE lineage.incidents") == []
    assert await changes(store) == [("late", "opened"), ("late", "withdrawn")]


async def test_too_few_writes_and_a_dropped_or_temporary_dataset_are_never_late(store, clock):
    await apply(store, "[[dataset]]\nname = 'v'\ntemporary = true")
    drop = table("u", lifecycleStateChange={"lifecycleStateChange": "DROP"})
    await live(
        store,
        *clock.regular("a", "t", 200, times=rhythm.FEWEST - 1),
        *(each for name in "uvw" for each in clock.regular("a", name, 200)),
        clock.event("", [drop], 190, job="drop"),
    )
    assert await open_ones(store) == [("late", "w")]


async def test_what_waits_for_a_late_table_is_listed_under_it(store, clock):
    await live(
        store,
        *clock.regular("a", "t", 100),
        *clock.run("t", "u", 5000),  # which has no rhythm
        *clock.regular("u", "v", 95),
        *clock.regular("v", "w", 90),
    )
    assert await open_ones(store) == [("late", "t")]
    assert await affected(store) == [("t", 0), ("u", 1), ("v", 2), ("w", 3)]

    await live(store, *clock.run("a", "t", 1))
    assert await open_ones(store) == []  # they have as long to follow as they usually take


async def test_it_has_its_own_once_it_has_not_followed_its_source(store, clock):
    await live(store, *clock.regular("a", "t", 100), *clock.regular("t", "u", 95))
    await live(store, *clock.run("a", "t", 25))
    await hear(store)
    assert await open_ones(store) == [("late", "u")]


def dag(clock, tables, hours):
    """Hourly runs that write these, each so many minutes before the hour."""
    events = []
    for n in hours:
        events += clock.run("", "", 30 + n * HOUR, takes=20, job="plan", run=n)
        for name, ago in tables.items():
            events += clock.run(name.upper(), name, ago + n * HOUR, run_facets={"parent": child_of(n)})
    return events


async def test_the_tables_of_a_dag_that_did_not_run_are_one_incident(store, clock):
    rerun = clock.run("", "", 90, job="plan", run=99)
    rerun += clock.run("U", "u", 91, run_facets={"parent": child_of(99)})
    await live(store, *dag(clock, {"t": 40, "u": 35}, range(1, 11)), *rerun)
    assert await open_ones(store) == [("late", "t")]
    assert await affected(store) == [("t", 0), ("u", 1)]


async def test_a_table_that_the_dag_left_out_earlier_does_not_hide_that_it_has_stopped(store, clock):
    await live(store, *dag(clock, {"t": 40}, range(4, 14)), *dag(clock, {"u": 35}, range(1, 14)))
    assert await open_ones(store) == [("late", "t"), ("late", "u")]


@pytest.mark.parametrize("is_heard_first", [True, False])
async def test_a_failure_upstream_is_the_only_incident(store, clock, is_heard_first):
    await store.write(*clock.regular("a", "t", 100), *clock.regular("t", "u", 95))
    if is_heard_first:
        await hear(store)
    await live(store, *clock.run("a", "t", 40, "FAIL"))
    assert await open_ones(store) == [("failed", "make_t")]
    assert await affected(store) == [("t", 0), ("u", 1)]
    assert await closed_ones(store) == []


async def test_a_table_that_nothing_reads_any_more_is_retired(store, clock):
    await live(
        store,
        *clock.regular("a", "t", 8 * DAY),
        *clock.regular("a", "u", 8 * DAY),
        *clock.run("u", "v", 2 * DAY),
    )
    assert await open_ones(store) == [("late", "u")]


async def test_the_rhythm_of_a_quick_table_knows_of_last_weeks_pause(store, clock):
    """The pause lies further back than the writes that the period is learned from."""
    quick = {"every": 10, "times": rhythm.RECENT + 10}
    await live(
        store,
        *(each for name in "tu" for each in clock.regular("a", name, 3 * HOUR, **quick)),
        *clock.regular("a", "t", 7 * DAY + 3 * HOUR, every=10),
        *clock.regular("a", "t", 6 * DAY, every=10),
    )
    assert await open_ones(store) == [("late", "u")]


async def test_what_the_site_expects_counts_at_once_and_in_place_of_the_rhythm(store, clock):
    await live(store, *clock.run("a", "t", 200), *clock.regular("a", "u", 200))
    await annotate(store, expect("2h") + expect("4h", "u"))
    assert await open_ones(store) == [("late", "t")]
    assert await ask(store, EXPECTED) == [clock.ago(200) + timedelta(hours=2)]

    await annotate(store, expect("never", "u"))
    assert (await open_ones(store), await ask(store, EXPECTED)) == ([], [None])
    await annotate(store, "")
    assert await open_ones(store) == [("late", "u")]
    assert ("late", "closed") not in await changes(store)


async def test_what_the_site_expects_holds_for_a_table_that_comes_later(store, clock):
    await annotate(store, expect("1h", ".*"))
    await live(store, *clock.run("a", "t", 200))
    assert await open_ones(store) == [("late", "t")]


async def test_a_hidden_table_is_never_late(store, clock):
    await live(store, *clock.regular("a", "t", 200))
    await annotate(store, hide("t") + expect("1h"))
    await hear(store)
    assert await open_ones(store) == []
    await annotate(store, "")
    await hear(store)
    assert await open_ones(store) == [("late", "t")]
