"""The failures of a tree of runs, of which a pass loads only what a change may bear on."""

from random import Random

import pytest

from ingester import projector
from ingester.projector import trees
from ingester.rules.failures import Trees
from tests.operations.test_prune import run_prune
from tests.projector.generate import seeds, shuffled_batches
from tests.projector.scratch import assert_as_from_scratch
from tests.projector.test_from_scratch import small_passes  # noqa: F401
from tests.store.relations.build import ask, child_of, copy, moment, table
from tests.support.events import facet

_KINDS = [None, None, facet(integration="DBT", jobType="TEST"), facet(integration="SPARK", jobType="SQL_JOB")]


def family(seed):
    """Below runs 1 and 2, which may send nothing. Some runs change their parent or job."""
    dice = Random(seed)
    kinds = [dice.choice(_KINDS) for _ in range(8)]
    for run in range(dice.choice([1, 3]), 31):
        job, minute, source, target = dice.randrange(8), dice.randrange(40), *dice.sample("abc", 2)
        parents = [1, 1, 1, 1, 1, 2, *(dice.randint(1, run) for _ in range(3))]
        parent = dice.choice(parents) if run > 2 or dice.random() < 0.2 else None
        for type in ("START", dice.choice(["COMPLETE", "COMPLETE", "FAIL", "FAIL", "ABORT"])):
            facets = {"parent": child_of(parent)} if parent and dice.random() < 0.9 else {}
            if type != "START" and dice.random() < 0.5:
                facets["errorMessage"] = facet(message=dice.choice(["no flour", "no eggs"]))
            results = facet(assertions=[{"assertion": "unique", "success": dice.random() < 0.9}])
            read = table(source) | {"inputFacets": {"dataQualityAssertions": results}}
            kind = kinds[job] and {"jobType": kinds[job]}
            yield copy([read], target, run, minute, type, f"job {job}", job_facets=kind, run_facets=facets)
            minute += dice.randrange(4)
            parent = dice.choice(parents) if dice.random() < 0.1 else parent
            job = dice.randrange(8) if dice.random() < 0.05 else job


@pytest.fixture(params=[0, trees._SMALL_TREE], ids=["large", "small"])
def any_size(request, monkeypatch):
    monkeypatch.setattr(trees, "_SMALL_TREE", request.param)


@pytest.mark.parametrize("seed", seeds(0, 1))
async def test_each_change_gives_the_failures_that_all_would(store, any_size, seed):
    dice = Random(seed)
    for batch in shuffled_batches(list(family(seed)), dice, (1, 1, 2, 5)):
        await store.write(*batch)
        if dice.random() < 0.04:
            await run_prune(store, moment(dice.randrange(40)))
        await assert_as_from_scratch(store)


@pytest.mark.parametrize("seed", seeds(2, 3))
async def test_facts_that_are_ahead_of_the_queue(store, any_size, small_passes, seed):  # noqa: F811
    dice = Random(seed)
    for batch in shuffled_batches(list(family(seed)), dice, (1, 2)):
        await store.write_facts(*batch)
        for _ in range(dice.choice([0, 0, 1, 2])):
            await store.projecting.call(projector.project)
    await store.catch_up()
    await assert_as_from_scratch(store)


def below(parent, run, minute, type, job):
    return copy("", "", run, minute, type, job, run_facets={"parent": child_of(parent)})


@pytest.mark.parametrize("parent", [2, 6])
@pytest.mark.parametrize(
    "failed", [below(3, 4, 1, "FAIL", "step"), below(1, 4, 1, "FAIL", "task")], ids=["below", "retried"]
)
async def test_a_run_that_has_not_failed_names_another_parent(store, any_size, failed, parent):
    others = below(1, 5, 0, "FAIL", "other"), below(1, 6, 0, "START", "group")
    await store.write(below(1, 3, 5, "COMPLETE", "task"), failed, *others)
    await store.write(below(parent, 3, 6, "COMPLETE", "task"))
    await assert_as_from_scratch(store)


async def test_a_statement_is_a_cause_once_the_top_that_it_echoed_has_its_test_passed(store, any_size):
    def tested(run, minute, type, success):
        results = facet(assertions=[{"assertion": "unique", "name": "unique", "success": success}])
        return copy([table("a") | {"inputFacets": {"dataQualityAssertions": results}}], "", run, minute, type)

    statement = below(1, 2, 1, "FAIL", "query")
    statement["job"]["facets"] = {"jobType": facet(integration="DBT", jobType="SQL")}
    top = tested(1, 0, "START", True), tested(1, 2, "COMPLETE", False)
    await store.write(*top, statement, below(1, 3, 1, "FAIL", "other"))
    assert await store.value("SELECT count(*) FROM store.failed_runs WHERE is_cause") == 1
    await store.write(tested(4, 5, "COMPLETE", True))
    assert await store.value("SELECT count(*) FROM store.failed_runs WHERE is_cause") == 2
    await assert_as_from_scratch(store)


async def test_a_failure_under_a_long_lived_parent_does_not_look_at_all_the_others(store, monkeypatch):
    def query(run, type):
        return below(1, run, run // 10, type, f"query {run % 300}")

    await store.write(*(query(run, "FAIL") for run in range(2, 302)))
    seen, causes = set(), Trees.causes

    def noting(self, found):
        seen.update(each.run_id for each in found)
        return causes(self, found)

    monkeypatch.setattr(Trees, "causes", noting)

    await store.write(query(302, "FAIL"), query(303, "COMPLETE"))

    assert len(seen) == 4  # the new one, the two that were tried again, and the witness
    assert await ask(store, "SELECT count FROM store.failed_descendants") == [300]
    assert await store.value("SELECT count(*) FROM store.failed_runs WHERE is_cause") == 299
    await assert_as_from_scratch(store)
