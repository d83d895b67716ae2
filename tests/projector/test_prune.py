"""A prune changes no current answer about a dataset that stays, and neither does a rebuild after it."""

from itertools import pairwise
from random import Random

import pytest

from ingester.rules import currency
from tests.operations.test_prune import run_prune
from tests.operations.test_rebuild import run_rebuild
from tests.projector.answers import answers
from tests.projector.generate import MINUTES, RULES, seeds, site
from tests.projector.scratch import assert_as_from_scratch
from tests.store.relations.build import ask, copy, links, moment, table
from tests.store.relations.respell import apply

STAYING = """
    WITH named AS (SELECT canonical_name AS name FROM lineage.datasets WHERE last_seen >= $1)
    SELECT name FROM named
    UNION
    SELECT u.name FROM named, lineage.upstream('warehouse', named.name, NULL, NULL, true, true) u"""
STANDING = "SELECT run_id, message FROM lineage.failures('-infinity') WHERE succeeded_at IS NULL"


@pytest.mark.parametrize("seed", seeds(3, 22, 27, 124))
async def test_current_answers_outlast_a_prune_and_a_rebuild(store, seed):
    dice = Random(seed)
    await apply(store, dice.choice(RULES))
    await store.write(*site(seed, runs=30))
    cutoff = moment(dice.randrange(MINUTES // 2, MINUTES - 5))
    staying = await ask(store, STAYING, cutoff)

    async def current():
        return await answers(store, staying) | set(await ask(store, STANDING))

    before = await current()

    await run_prune(store, cutoff, step_size=100)
    assert await current() ^ before == set()
    await assert_as_from_scratch(store)

    await run_rebuild(store)
    assert await current() ^ before == set()


@pytest.mark.parametrize("seed", seeds(1, 2, 3))
async def test_the_catalog_is_right_after_each_of_several_prunes_of_regular_jobs(store, seed):
    """With no drop or job event, edges are worked out again only until each job's next success."""
    dice, events = Random(seed), []
    for run in range(1, 80):
        began, job = dice.randrange(MINUTES), dice.randrange(4)
        replaces = (
            {"lifecycleStateChange": {"lifecycleStateChange": "OVERWRITE"}} if dice.random() < 0.2 else {}
        )
        sides = [table(dice.choice("aab"))], [table(dice.choice("tu"), **replaces)]
        events.append(copy(*sides, run, began, "START", f"task {job}"))
        if end := dice.choice(["COMPLETE"] * 4 + ["FAIL", None]):
            events.append(copy(*sides, run, began + dice.choice([0, 1, 2, 30]), end, f"task {job}"))
    await store.write(*events)

    for minute in (10, 25, 45):
        await run_prune(store, moment(minute), step_size=100)
        await assert_as_from_scratch(store)


async def test_a_prune_does_not_look_at_the_runs_that_it_leaves(store, monkeypatch):
    await store.write(*(copy("a", "t", run, run) for run in range(1, 300)))
    seen, lives = [], currency.lives
    monkeypatch.setattr(
        currency, "lives", lambda attempts, *rest: seen.extend(attempts) or lives(attempts, *rest)
    )

    assert (await run_prune(store, moment(10), step_size=100))["runs"] == 9

    assert 0 < len(seen) < 5
    await assert_as_from_scratch(store)


async def test_a_chain_of_aliases_outlasts_a_prune_and_a_rebuild(store):
    chain = [table(name, symlinks=links("TABLE", alias)) for name, alias in pairwise("abcdef")]
    await store.write(
        copy([*chain, table("old", symlinks=links("TABLE", "f"))], "", 1, 0), copy("a", "t", 2, 9)
    )
    names = "SELECT name, canonical_name FROM lineage.datasets WHERE name IN ('a', 'old')"

    await run_prune(store, moment(5))
    assert await ask(store, names) == [("a", "f")]
    await run_rebuild(store)
    assert await ask(store, names) == [("a", "f")]
