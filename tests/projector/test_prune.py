"""A prune changes no current answer about a dataset that stays, and neither does a rebuild after it."""

from random import Random

import pytest

from tests.operations.test_prune import run_prune
from tests.operations.test_rebuild import run_rebuild
from tests.projector.answers import answers
from tests.projector.generate import MINUTES, RULES, seeds, site
from tests.projector.scratch import assert_as_from_scratch
from tests.store.relations.build import ask, moment
from tests.store.relations.respell import apply

STAYING = """
    WITH named AS (SELECT canonical_name AS name FROM lineage.datasets WHERE last_seen >= $1)
    SELECT name FROM named
    UNION
    SELECT u.name FROM named, lineage.upstream('warehouse', named.name, NULL, NULL, true, true) u"""
STANDING = "SELECT run_id, message FROM lineage.failures('-infinity') WHERE succeeded_at IS NULL"


@pytest.mark.parametrize("seed", seeds(3, 22, 32))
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
