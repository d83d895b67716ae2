"""After every batch, the catalog is the one that the same facts give from scratch.

Set INGESTER_TEST_SEEDS=100:200 to try other seeds.
"""

from random import Random

import pytest

from ingester import projector
from tests.operations.test_prune import run_prune
from tests.projector.generate import MINUTES, RULES, seeds, shuffled_batches, site
from tests.projector.scratch import assert_as_from_scratch
from tests.store.relations import respell
from tests.store.relations.build import copy, mention, moment, table
from tests.store.relations.compare import assert_as_modelled
from tests.store.relations.model import History
from tests.support.events import at, facet, job_event


async def write_and_compare(store, dice, events, rules, *, prunes=False):
    for batch in shuffled_batches(events, dice):
        await store.write(*batch)
        await assert_as_from_scratch(store)
        if (luck := dice.random()) < 0.15:
            await respell.apply(store, dice.choice(rules))
        elif prunes and luck < 0.35:
            await run_prune(store, moment(dice.randrange(MINUTES)), step_size=100)
        else:
            continue
        await assert_as_from_scratch(store)


@pytest.mark.parametrize("seed", seeds(1, 2))
async def test_late_events_and_changing_rules(store, seed):
    await write_and_compare(store, Random(seed), site(seed), RULES)


@pytest.mark.parametrize("seed", seeds(0, 28, 81))
async def test_names_that_join_and_split(store, seed):
    events = [respell.spelled_event(100 * seed + n) for n in range(30)]
    await write_and_compare(store, Random(seed), events, ["", respell.RULES, respell.OTHER_RULES])


@pytest.mark.parametrize("seed", seeds(3, 7, 33))
async def test_events_dated_in_the_future(store, seed):
    dice = Random(seed)
    events = [
        each | {"eventTime": each["eventTime"].replace("2025", "2062")} if dice.random() < 0.2 else each
        for each in site(seed)
    ]
    await write_and_compare(store, dice, events, RULES)


@pytest.mark.parametrize("seed", seeds(4))
async def test_prunes_in_between(store, seed):
    await write_and_compare(store, Random(seed), site(seed), RULES, prunes=True)


@pytest.fixture
async def small_passes(store, monkeypatch):
    """So that a few runs go past every size by which the work is divided."""
    monkeypatch.setattr(projector, "_STAGES", [each._replace(at_once=2) for each in projector._STAGES])
    monkeypatch.setattr(projector.queue, "RUNS_A_PASS", 10)
    monkeypatch.setattr(projector.queue, "_BESIDE_BATCHES", 10)
    usual = await store.value("SELECT pg_get_functiondef('store.enqueue'::regproc)")
    assert "2000" in usual
    await store.connection.execute(usual.replace("2000", "4").replace("500", "1"))
    yield
    monkeypatch.undo()
    await store.connection.execute(usual)


@pytest.mark.parametrize("seed", seeds(5))
async def test_batches_and_new_rules_that_overtake_a_backlog(store, small_passes, monkeypatch, seed):
    async def leave_it_queued(connection):
        pass

    dice, rules = Random(seed), ""
    monkeypatch.setattr(projector, "catch_up", leave_it_queued)
    for batch in shuffled_batches(site(seed), dice):
        await store.write_facts(*batch)
        if (luck := dice.random()) < 0.3:
            await respell.apply(store, rules := dice.choice(RULES))
        elif luck < 0.35:
            await store.connection.execute("SELECT store.queue_everything()")
        for _ in range(dice.randrange(4)):
            await store.projecting.call(projector.project)
    await store.catch_up()
    await assert_as_from_scratch(store)
    await assert_as_modelled(store, History(site(seed), rules), ["dataset_edges", "datasets", "runs"])


async def test_a_failure_has_an_incident_only_while_what_it_missed_is_not_temporary(store):
    await store.write(copy("a", "f", 1, 0, "FAIL"))
    for rules, incidents in ((RULES[1], 0), ("", 1)):
        await respell.apply(store, rules)
        assert await store.value("SELECT count(*) FROM lineage.incidents") == incidents


async def test_a_drop_that_a_job_event_declared_stays_undone(store):
    gone = table(
        "t", lifecycleStateChange={"lifecycleStateChange": "DROP"}, lineage={"inputs": [mention("a")]}
    )
    await store.write(job_event("tidy", at(0), outputs=[gone]), copy("", "t", 1, 5))
    await store.write(copy("b", "t", 2, 10, "FAIL"))
    assert await store.value("SELECT dropped_at FROM lineage.datasets WHERE name = 't'") is None
    await assert_as_from_scratch(store)


@pytest.mark.parametrize("jobs", ["xy", "yx"])
async def test_a_prune_whose_passes_meet_a_schemas_last_write_before_its_first(
    store, small_passes, caplog, jobs
):
    written = [table("t", schema=facet(fields=[{"name": "id", "type": "int"}]))]
    await store.write(*(copy("a", written, run, run, job=jobs[run > 4]) for run in range(1, 9)))
    await run_prune(store, moment(20), step_size=100)
    assert "cannot work out" not in caplog.text
    await assert_as_from_scratch(store)
