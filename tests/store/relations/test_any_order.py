"""The rows depend only on the set of events."""

import asyncio
from contextlib import AsyncExitStack
from datetime import datetime
from random import Random

from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from tests.store.relations.compare import assert_as_modelled
from tests.store.relations.generate import FIELDS, MENTIONED, any_event, bare_event, schema_event
from tests.store.relations.model import RELATIONS, History, edges, graph
from tests.store.relations.respell import RULES
from tests.support.events import at
from tests.support.store import fingerprints, open_store

SEEDS = st.lists(st.integers(0, 2**32), min_size=12, max_size=30, unique=True)
TESTED_APART = ("incidents", "incident_datasets", "inherited_tags")


def examples(count):
    return settings(
        max_examples=count,
        derandomize=True,
        database=None,
        phases=[Phase.generate],  # shrinking would take minutes
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )


@st.composite
def deliveries(draw):
    """Batches of seeds in which each comes at least once."""
    seeds = draw(SEEDS)
    left = draw(st.permutations(seeds + draw(st.lists(st.sampled_from(seeds), max_size=8))))
    batches = []
    while left:
        size = draw(st.sampled_from([1, 1, 2, 5, 40]))
        batches, left = [*batches, left[:size]], left[size:]
    return batches


async def deliver(store, batches, make):
    await store.clear()
    for batch in batches:
        await store.write(*map(make, batch))
    return History(make(seed) for batch in batches for seed in batch)


async def test_every_relation_has_a_model_that_the_generated_events_exercise(store):
    names = await store.rows(
        "SELECT table_name FROM information_schema.tables WHERE table_schema = 'lineage'"
    )
    assert {row["table_name"] for row in names} == {*RELATIONS, *TESTED_APART}
    history = History(map(any_event, range(100, 140)), RULES)
    assert {name for name, model in RELATIONS.items() if not list(model(history))} == {
        "dead_letters",
        "gaps",
        "annotations",
        "annotated",
    }


@examples(30)
@given(deliveries())
async def test_any_order_repetition_and_batching_gives_the_rows_of_the_model(store, batches):
    await assert_as_modelled(store, await deliver(store, batches, any_event))


@examples(40)
@given(deliveries())
async def test_wide_runs_that_arrive_in_pieces_give_the_edges_of_the_model(store, batches):
    await assert_as_modelled(store, await deliver(store, batches, bare_event), ["dataset_edges"])


@examples(30)
@given(deliveries())
async def test_many_writes_of_one_table_give_the_fields_and_retries_of_the_model(store, batches):
    relations = ["datasets", "dataset_fields", "schema_history", "schema_changes", "runs"]
    await assert_as_modelled(store, await deliver(store, batches, schema_event), relations)


@examples(20)
@given(SEEDS, st.sampled_from(FIELDS), st.integers(0, 5), st.booleans(), st.booleans())
async def test_the_functions_find_what_the_model_finds(store, seeds, field, minute, include_tests, current):
    history = await deliver(store, [seeds], any_event)
    options = datetime.fromisoformat(at(minute)), include_tests, current
    for name in MENTIONED:
        for way, upward in (("upstream", True), ("downstream", False)):
            start = "warehouse", name
            datasets = f"SELECT namespace, name, NULL, depth FROM lineage.{way}($1, $2, NULL, $3, $4, $5)"
            found = await store.connection.fetch(datasets, *start, *options)
            expected = edges.walk(history, start, None, upward, *options)
            assert sorted(map(tuple, found)) == sorted(expected)

            call = f"column_{way}($1, $2, $3, NULL, $4, $5, $6)"
            columns = f"SELECT namespace, name, field, depth FROM lineage.{call}"
            found = await store.connection.fetch(columns, *start, field, *options)
            expected = edges.walk(history, start, field, upward, *options)
            assert sorted(map(tuple, found), key=repr) == sorted(expected, key=repr)
    for run in history.runs:
        found = await store.connection.fetch(
            "SELECT run_id, namespace, name FROM lineage.provenance($1, 1)", run
        )
        assert sorted(map(tuple, found)) == sorted(graph.sources_of(history, run))


async def test_workers_that_race_on_the_same_keys_give_the_same_rows(store, shared_url, caplog):
    async def work(worker, events, dice):
        mine = dice.sample(events, len(events) // 2) if worker is not workers[0] else events
        for start in range(0, len(mine), 4):
            await worker.write(*mine[start : start + 4])

    async with AsyncExitStack() as stack:
        workers = [await stack.enter_async_context(open_store(shared_url)) for _ in range(4)]
        for round in range(6):
            await store.clear()
            make = bare_event if round % 2 else any_event
            events = [make(100 * round + n) for n in range(32)]
            await asyncio.gather(
                *[work(each, events, Random(4 * round + n)) for n, each in enumerate(workers)]
            )
            await assert_as_modelled(store, History(events))
    assert not caplog.records  # a deadlock would be logged, and the batch tried again


async def test_the_corpus_gives_the_same_rows_forwards_and_reversed(store, test_data):
    files = sorted([*test_data.glob("corpus/*.jsonl"), *test_data.glob("cases/*.jsonl")])
    events = [line for file in files for line in file.read_bytes().splitlines()]
    await store.write(*events)
    forwards = await fingerprints(store.connection)
    assert forwards["events"][0] > 429

    await store.clear()
    events.reverse()
    for start in range(0, len(events), 7):
        await store.write(*events[start : start + 7])
    assert await fingerprints(store.connection) == forwards
