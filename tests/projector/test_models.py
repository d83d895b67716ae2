"""Walks in the past, changed edges, failures and stale datasets, against the reference model."""

from collections import Counter
from random import Random

import pytest

from tests.projector.generate import (
    MINUTES,
    NAMES,
    RULES,
    checks,
    instances,
    seeds,
    shuffled_batches,
    site,
    statements,
)
from tests.projector.scratch import assert_as_from_scratch
from tests.store.relations.build import ask, moment
from tests.store.relations.compare import assert_as_modelled
from tests.store.relations.model import History, edges
from tests.store.relations.model.failures import Failures
from tests.store.relations.model.graph import listed_writes
from tests.store.relations.model.past import GraphAt, edge_changes
from tests.store.relations.model.stale import Stale
from tests.store.relations.respell import apply

SEEDS = seeds(2, 14, 37)


async def written(store, seed):
    events, rules = site(seed), RULES[seed % len(RULES)]
    await apply(store, rules)
    for batch in shuffled_batches(events, Random(seed), sizes=(5, 30)):
        await store.write(*batch)
    return History(events, rules)


@pytest.mark.parametrize("seed", SEEDS)
async def test_relations(store, seed):
    await assert_as_modelled(store, await written(store, seed))


@pytest.mark.parametrize("seed", SEEDS)
async def test_walks_as_of_a_time(store, seed):
    history = await written(store, seed)
    for minute in range(seed % 3, MINUTES, 3):
        graph = GraphAt(history, moment(minute))
        for way, upward in (("upstream", True), ("downstream", False)):
            found = await ask(
                store,
                f"""SELECT start, namespace, name, NULL, depth
                    FROM unnest($1::text[]) AS start, lineage.{way}('warehouse', start, as_of => $2)""",
                list(NAMES),
                moment(minute),
            )
            assert Counter(found) == Counter(
                (name, *each)
                for name in NAMES
                for each in edges.walk(
                    history, ("warehouse", name), None, upward, moment(0), False, True, graph
                )
            ), (way, minute)


@pytest.mark.parametrize("seed", SEEDS)
async def test_edge_changes(store, seed):
    history = await written(store, seed)
    for minute in range(seed % 10, MINUTES, 10):
        found = await ask(
            store, "SELECT change, source_name, target_name FROM lineage.edge_changes($1)", moment(minute)
        )
        modelled = edge_changes(history, moment(minute))
        assert sorted(found) == sorted((change, a[1], b[1]) for change, a, b in modelled), minute


@pytest.mark.parametrize("seed", SEEDS)
async def test_failures_and_what_they_leave_stale(store, seed):
    await assert_failures_as_modelled(store, await written(store, seed))


@pytest.mark.parametrize("seed", SEEDS)
async def test_failed_tests_and_what_they_leave_stale(store, seed):
    events = list(checks(seed))
    for batch in shuffled_batches(events, Random(seed), sizes=(1, 3, 9)):
        await store.write(*batch)
    await assert_as_from_scratch(store)
    await assert_failures_as_modelled(store, History(events))


async def assert_failures_as_modelled(store, history):
    model = Failures(history)
    for since in (moment(0), moment(MINUTES // 3)):
        found = {
            (row["run_id"], row["job_name"]): row
            for row in await store.rows("SELECT * FROM lineage.failures($1)", since)
        }
        modelled = {(row["run_id"], row["job_name"]): row for row in model.rows(since)}
        assert found.keys() == modelled.keys()
        for run, row in modelled.items():
            assert {column: found[run][column] for column in row} == row

    stale = Stale(model).today()
    nodes = sorted({*map(history.canonical, history.datasets), *stale})
    found = await ask(
        store, "SELECT place, failed_run_id FROM lineage.staleness($1, $2)", *zip(*nodes, strict=True)
    )
    marked = {nodes[place - 1] for place, _ in found}
    assert marked == stale.keys()
    assert all(run in stale[nodes[place - 1]] for place, run in found)

    for run in model.failing:
        missed = await ask(store, "SELECT namespace, name FROM lineage.stale_after($1) WHERE depth = 0", run)
        expected = {node for node in model.missed(run) if run in model.causes or node in stale}
        assert set(missed) == {node for node in expected if not history.is_temporary(node)}, run


@pytest.mark.parametrize("seed", SEEDS)
async def test_the_statements_of_create_table_as_select_are_one_write(store, seed):
    events = list(statements(seed))
    for batch in shuffled_batches(events, Random(seed), sizes=(3, 9)):
        await store.write(*batch)
    await assert_as_from_scratch(store)
    await assert_as_modelled(store, History(events), ["runs", "datasets"])
    for name in "tu":
        found = await ask(
            store,
            "SELECT run_id, job_name, row_count FROM lineage.dataset_writes('warehouse', $1, NULL)",
            name,
        )
        assert {each[:2]: each[2] for each in found} == listed_writes(History(events), ("warehouse", name))


@pytest.mark.parametrize("seed", SEEDS)
async def test_the_edges_of_mapped_instances(store, seed):
    events = list(instances(seed))
    for batch in shuffled_batches(events, Random(seed), sizes=(1, 3, 9)):
        await store.write(*batch)
    await assert_as_from_scratch(store)
    await assert_as_modelled(store, History(events), ["dataset_edges", "runs"])
