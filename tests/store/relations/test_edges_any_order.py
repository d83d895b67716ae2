"""Edges, and which are current, depend only on the set of events and the rules."""

from collections import Counter
from random import Random

import pytest

from tests.store.relations.build import ask, child_of, copy, mention, moment, table
from tests.store.relations.compare import assert_as_modelled
from tests.store.relations.model import History, edges
from tests.store.relations.respell import apply
from tests.support.events import at, dataset_event, facet, job_event

RELATIONS = ["dataset_edges", "column_edges", "job_versions", "job_version_datasets"]
NAMES = "abcdef"
RULES = """
[[dataset]]
name = '[ef]'
temporary = true

[[dataset]]
name = 'd'
to_name = 'c'

[[job]]
name = 'task [01]'
to_name = 'task'
"""
LIVES = [
    *[["START", "COMPLETE"]] * 6,
    *(["START"], ["COMPLETE"], ["START", "RUNNING"], ["START", "FAIL"], ["START", "COMPLETE", "OTHER"]),
    *(["START", "FAIL", "COMPLETE"], ["START", "FAIL", "START", "COMPLETE"], ["START", "ABORT", "START"]),
]


def pipeline(seed):
    """A few jobs with two habits each, so that runs repeat, retire and rival each other."""
    dice = Random(seed)

    def output():
        name, facets = dice.choice(NAMES), {}
        source = mention(dice.choice(NAMES), field="x", type="DATASET")
        if dice.random() < 0.5:
            change = dice.choice(["OVERWRITE", "OVERWRITE", "CREATE", "DROP", "RENAME", "ALTER"])
            facets["lifecycleStateChange"] = {"lifecycleStateChange": change, "previousIdentifier": source}
        if dice.random() < 0.5:
            facets["columnLineage"] = {"fields": {dice.choice("xy"): {"inputFields": [source]}}}
        if dice.random() < 0.1:
            facets["lineage"] = {"inputs": [source]}
        part = {"outputFacets": {"subset": facet()}} if dice.random() < 0.15 else {}
        return table(name, **facets) | part

    def habit():
        return dice.sample(NAMES, dice.choice([0, 1, 1, 2])), [
            output() for _ in range(dice.choice([1, 1, 2]))
        ]

    habits = [[habit(), habit()] for _ in range(5)]
    kinds = {3: facet(integration="DBT", jobType="MODEL"), 4: facet(jobType=dice.choice(["TEST", "TASK"]))}
    for run in range(1, 15):
        job, minute = dice.randrange(5), dice.randrange(40)
        inputs, outputs = dice.choice(habits[job])
        more = {"job": f"task {job}", "job_facets": {"jobType": kinds[job]} if job in kinds else {}}
        if (luck := dice.random()) < 0.06:
            yield dataset_event(outputs[0], at(minute))
        elif luck < 0.15:
            yield job_event(time=at(minute), inputs=[mention(n) for n in inputs], outputs=outputs, **more)
        else:
            if run > 1 and job < 2 and dice.random() < 0.5:
                more["run_facets"] = {"parent": child_of(dice.randrange(1, run))}
            for place, type in enumerate(dice.choice(LIVES)):
                named = outputs if place or dice.random() < 0.5 else []
                yield copy([] if place else inputs, named, run, minute + 2 * place, type, **more)


async def assert_walks_as_modelled(store, history, dice):
    for name in NAMES:
        for way, upward in (("upstream", True), ("downstream", False)):
            start = "warehouse", name
            options = moment(dice.choice([0, 0, 20])), dice.random() < 0.5, dice.random() < 0.7
            for field, call in ((None, f"{way}($1, $2,"), ("x", f"column_{way}($1, $2, 'x',")):
                columns = "namespace, name, field, depth" if field else "namespace, name, NULL, depth"
                found = await ask(
                    store, f"SELECT {columns} FROM lineage.{call} NULL, $3, $4, $5)", *start, *options
                )
                assert Counter(found) == Counter(edges.walk(history, start, field, upward, *options))

            far = "source" if upward else "target"
            ends = f"SELECT {far}_name FROM lineage.{way}_edges($1, $2, NULL, $3, $4, $5)"
            reached = {each[1] for each in edges.walk(history, start, None, upward, *options)}
            assert set(await ask(store, ends, *start, *options)) - {history.canonical(start)[1]} == reached


@pytest.mark.parametrize("seed", range(24))
async def test_any_order_and_batching_with_rules_before_or_after_gives_the_model(store, seed):
    dice, events = Random(seed), list(pipeline(seed))
    rules = RULES if seed % 3 else ""
    left = dice.sample(events + events[::3], len(events + events[::3]))
    if seed % 2:
        await apply(store, rules)
    while left:
        size = dice.choice([1, 1, 3, 20])
        await store.write(*left[:size])
        left = left[size:]
    await apply(store, rules)

    history = History(events, rules)
    await assert_as_modelled(store, history, RELATIONS)
    await assert_walks_as_modelled(store, history, dice)


@pytest.mark.parametrize("seed", range(4))
async def test_as_of_a_time_after_every_event_is_what_is_current(store, seed):
    await store.write(*pipeline(seed))
    walk = "SELECT r::text FROM unnest($1::text[]) AS name, lineage.upstream_edges('warehouse', name, {}) r"
    current = await ask(store, walk.format("current => true"), list(NAMES))
    assert current
    assert await ask(store, walk.format("as_of => $2"), list(NAMES), moment(99)) == current
