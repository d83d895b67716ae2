"""Whenever they are applied, and in whatever order events come, the catalog is the same.

Set INGESTER_TEST_SEEDS=100:200 to try other seeds.
"""

from random import Random

import pytest

from tests import platform
from tests.annotations.support import annotate, edge, hide
from tests.operations.test_prune import run_prune
from tests.projector.generate import MINUTES, NAMES, RULES, seeds, shuffled_batches, site
from tests.projector.scratch import assert_as_from_scratch
from tests.store.relations import respell
from tests.store.relations.build import ask, moment

EDGES = """SELECT source_canonical_name, target_canonical_name, job_name, last_seen FROM lineage.dataset_edges
           WHERE evidence <> 'site'"""


def any_file(dice):
    names = [*NAMES[:5], "z", "dashboard"]
    entries = [edge(*dice.sample(names, 2), hidden=dice.random() < 0.5) for _ in range(dice.randrange(6))]
    entries += [hide(dice.choice(names))] * dice.randrange(2) + [
        hide(f"task {dice.randrange(3)}", "job")
    ] * dice.randrange(2)
    period = dice.choice(["5m", "never"])
    return (
        "".join(entries)
        + f"[[dataset]]\nname = '[{dice.choice(NAMES)}cz]'\nowners = 'ann'\nexpect_every = '{period}'"
    )


@pytest.mark.parametrize("seed", seeds(1))
async def test_after_every_step_the_catalog_is_as_from_scratch(store, seed):
    dice = Random(seed)
    await annotate(store, any_file(dice))
    for batch in shuffled_batches(site(seed), dice, (5, 20)):
        await store.write(*batch)
        if (luck := dice.random()) < 0.5:
            await annotate(store, any_file(dice))
        elif luck < 0.7:
            await respell.apply(store, dice.choice(RULES))
        elif luck < 0.8:
            await run_prune(store, moment(dice.randrange(MINUTES)), step_size=100)
        await assert_as_from_scratch(store)


@pytest.mark.parametrize("seed", seeds(3, 4))
async def test_hiding_takes_away_just_those_edges(store, seed):
    dice = Random(seed)
    await store.write(*site(seed, runs=40))
    before = set(await ask(store, EDGES))
    (source, target, *_), (name, *_), (*_, job, _) = (dice.choice(sorted(before, key=str)) for _ in range(3))

    await annotate(store, edge(source, target, hidden=True) + hide(name) + hide(job or "none", "job"))

    assert set(await ask(store, EDGES)) == {
        each
        for each in before
        if each[:2] != (source, target) and name not in each[:2] and each[2] != (job or "none")
    }


async def test_on_a_real_platform_column_edges_go_with_them(store):
    def is_shown(source, target):
        is_false = (source, target) == ("shop.landing.orders", "shop.analytics.audit")
        return not is_false and "dw.revenue" not in (source, target)

    await store.write(*platform.events())
    views = [
        f"SELECT source_canonical_name, target_canonical_name, e::text FROM lineage.{view} e"
        for view in ("dataset_edges", "column_edges")
    ]
    before = [set(await ask(store, each)) for each in views]
    false = edge("shop.landing.orders", "shop.analytics.audit", hidden=True).replace(
        "warehouse", "postgres://127.0.0.1"
    )

    await annotate(store, false + hide("dw.revenue"))

    for view, was in zip(views, before, strict=True):
        assert was != set(await ask(store, view)) == {each for each in was if is_shown(*each[:2])}
