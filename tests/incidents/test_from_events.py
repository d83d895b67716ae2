"""The kinds that need no clock. Each story is told in any order."""

from random import Random

import pytest

from ingester.rules.incidents import volume
from tests.incidents.support import affected, changes, closed_ones, open_ones
from tests.operations.test_prune import run_prune
from tests.projector.generate import seeds
from tests.projector.scratch import assert_as_from_scratch
from tests.projector.sent import tell
from tests.store.relations.build import ask, child_of, copy, mention, moment, table
from tests.support.events import dataset, facet, run_id


def failed(inputs, outputs, run, minute, message="No oven", **fields):
    facets = {"errorMessage": facet(message=message, programmingLanguage="python")}
    return copy(inputs, outputs, run, minute, "FAIL", run_facets=facets | fields.pop("under", {}), **fields)


def checked(run, minute, severity="error", **results):
    assertions = [{"assertion": name, "success": ok, "severity": severity} for name, ok in results.items()]
    tested = dataset("t", inputFacets={"dataQualityAssertions": facet(assertions=assertions)})
    return copy([tested], "", run, minute, job="check")


def written(run, minute, **columns):
    fields = [{"name": name, "type": type} for name, type in columns.items()]
    return copy("a", [table("t", schema={"fields": fields})], run, minute, job="load")


def reading(column, run, minute, type="COMPLETE", target="u", **fields):
    lineage = {"fields": {"out": {"inputFields": [mention("t", field=column)]}}}
    return copy("t", [table(target, columnLineage=lineage)], run, minute, type, **{"job": "report"} | fields)


def counted(counts):
    return [
        copy("a", [dataset("t", outputFacets={"outputStatistics": facet(rowCount=rows)})], n, 3 * n)
        for n, rows in enumerate(counts, 1)
    ]


async def test_failures_until_the_next_success_are_one_incident(store):
    await tell(store, copy("a", "t", 1, 0), copy("t", "u", 2, 1, job="report"), failed("a", "t", 3, 5))
    (id,) = await open_ones(store, "incident_id")
    await tell(store, failed("a", "t", 4, 9, "No flour"))
    assert await open_ones(store, "incident_id, name, run_id::text, message, opened_at") == [
        (id, "bake", run_id(4), "Failed: No flour", moment(5))
    ]
    assert await affected(store) == [("t", 0), ("u", 1)]

    await tell(store, copy("a", "t", 5, 12), failed("a", "t", 6, 15))
    assert await closed_ones(store, "incident_id, closed_at") == [(id, moment(12))]
    assert await open_ones(store, "opened_at") == [moment(15)]


async def test_a_dag_that_fails_with_its_task_is_one_incident(store):
    task = failed("a", "t", 2, 1, under={"parent": child_of(1)})
    await tell(store, copy("", "", 1, 0, "START", "plan"), task, copy("", "", 1, 2, "FAIL", "plan"))
    assert await open_ones(store) == [("failed", "bake")]


async def test_jobs_that_share_a_run_each_affect_their_own(store):
    await store.write(copy("a", "t", 1, 0, job="t"), copy("a", "u", 2, 0, job="u"))
    await store.write(failed("a", "t", 3, 5, job="t"), failed("a", "u", 3, 6, job="u"))
    pairs = (
        "SELECT i.name, d.name FROM lineage.incidents i JOIN lineage.incident_datasets d USING (incident_id)"
    )
    assert sorted(await ask(store, pairs)) == [("t", "t"), ("u", "u")]


async def test_a_mistyped_query_is_none_unless_something_waits_for_it(store):
    await tell(store, failed("a", "", 1, 0, job="typo"), failed("a", "t", 2, 0, job="first_load"))
    assert await open_ones(store) == [("failed", "first_load")]
    await tell(store, copy("a", "t", 3, 5, job="second_try"))
    assert await open_ones(store) == []


async def test_a_backfill_of_what_was_fixed_opens_nothing(store):
    await store.write(copy("a", "t", 1, 0), failed("a", "t", 2, 5), copy("a", "t", 3, 9))
    assert await changes(store) == [("failed", "closed")]


async def test_tests_that_fail_together_are_one_incident_until_each_passes(store):
    await tell(store, checked(1, 0, unique=True), checked(2, 5, unique=False, filled=False))
    assert await open_ones(store, "kind, name, message") == [
        ("test_failed", "t", "2 tests failed: filled, unique")
    ]
    await tell(store, checked(3, 7, unique=True))
    assert await open_ones(store, "message, opened_at") == [("A test failed: filled", moment(5))]
    await tell(store, checked(4, 9, filled=True))
    assert await closed_ones(store) == [("test_failed", "t", moment(9))]


async def test_a_test_that_only_warns_is_none(store):
    await tell(store, checked(1, 0, "warn", unique=False))
    assert await ask(store, "TABLE lineage.incidents") == []


async def test_a_late_pass_splits_a_tests_failures_where_it_ran(store):
    await store.write(*(checked(n, n, unique=False) for n in (1, 2, 3, 5, 6)))
    await store.write(checked(4, 4, unique=True))
    told = "SELECT opened_at, closed_at, run_id::text FROM lineage.incidents ORDER BY 1"
    assert await ask(store, told) == [(moment(1), moment(4), run_id(3)), (moment(5), None, run_id(6))]


async def test_runs_that_began_together_keep_their_streaks_apart(store):
    starts = [copy("t", "", n, 1, "START", job="check") for n in (1, 2, 3)]
    results = [checked(run, at, unique=run == 2) for run, at in ((1, 2), (2, 3), (3, 4), (5, 9))]
    await store.write(*starts, *results)
    await store.write(checked(4, 7, unique=False))
    told = "SELECT opened_at, closed_at FROM lineage.incidents ORDER BY 1"
    assert await ask(store, told) == [(moment(2), moment(3)), (moment(4), None)]


@pytest.mark.parametrize("seed", seeds(1, 2))
async def test_tests_that_fail_and_pass_in_runs_that_overlap(store, seed):
    dice, events = Random(seed), []
    for n in range(1, 41):
        odds = {"unique": 0.5, "filled": 0.1, "fresh": 0.8}
        results = {name: dice.random() < odds[name] for name in dice.sample(sorted(odds), dice.randint(1, 3))}
        events.append(
            checked(n, 5 + n + dice.choice([0, 0, 3]), dice.choice(["error"] * 9 + ["warn"]), **results)
        )
        if dice.random() < 0.5:
            events.append(copy("t", "", n, 5 + n - dice.choice([0, 1, 4]), "START", job="check"))
    order = sorted(range(len(events)), key=lambda n: n + dice.choice([0, 0, 0, 3, 20]))
    for start in range(0, len(order), 2):
        await store.write(*(events[n] for n in order[start : start + 2]))
        await assert_as_from_scratch(store)
    assert await closed_ones(store)
    await run_prune(store, moment(25))
    await assert_as_from_scratch(store)


async def lose_phone(store, *more):
    before = written(1, 0, id="int", phone="text", fax="text"), reading("phone", 2, 1)
    await tell(store, *before, written(3, 5, id="int"), *more)


@pytest.mark.parametrize("fix", [written(9, 9, id="int", phone="text"), reading("id", 9, 9)])
async def test_a_removed_column_is_one_until_it_is_back_or_nothing_reads_it(store, fix):
    await lose_phone(store, copy("u", "v", 4, 2))
    assert await open_ones(store, "kind, name, message") == [
        ("column_removed", "t", "A write removed column phone while in use")
    ]
    assert await affected(store) == [("u", 1), ("v", 2)]
    await tell(store, fix)
    assert await closed_ones(store) == [("column_removed", "t", moment(9))]


async def test_a_job_that_begins_to_read_a_column_once_it_is_back_was_never_harmed(store):
    await store.write(written(1, 0, id="int", phone="text"), written(3, 5, id="int"))
    await store.write(written(4, 7, id="int", phone="text"))
    await store.write(reading("phone", 5, 9))
    await assert_as_from_scratch(store)
    assert await ask(store, "TABLE lineage.incidents") == []


async def test_a_failure_that_it_explains_links_to_it(store):
    await lose_phone(store, reading("phone", 4, 7, "FAIL"), failed("a", "w", 5, 8))
    causes = dict(await open_ones(store, "name, cause_incident_id"))
    ids = dict(await open_ones(store, "name, incident_id"))
    assert causes == {"bake": None, "report": ids["t"], "t": None}


async def test_a_reader_with_dated_targets_has_stopped_when_its_next_one_does_without(store):
    await lose_phone(store, reading("id", 4, 9, target="u_2"))
    assert await open_ones(store) == []


async def test_a_new_model_of_the_same_project_does_not_speak_for_a_reader(store):
    under = {"run_facets": {"parent": child_of(100)}}
    await tell(
        store,
        written(1, 0, id="int", phone="text"),
        *(reading("phone", run, run, **under) for run in (2, 3)),
        written(4, 5, id="int"),
        reading("id", 5, 9, target="v", job="other", **under),
    )
    assert await open_ones(store) == [("column_removed", "t")]


async def test_a_new_type_is_one_until_its_readers_have_run_well(store):
    await tell(store, written(1, 0, id="int"), reading("id", 2, 1), written(3, 5, id="text"))
    assert await open_ones(store, "message") == ["A write retyped column id (int to text) while in use"]
    await tell(store, reading("id", 4, 9))
    assert await open_ones(store) == []


async def test_a_reader_that_comes_back_later_does_not_prolong_one_that_has_closed(store):
    await lose_phone(
        store, reading("id", 4, 7), written(5, 9, id="int", phone="text"), reading("phone", 6, 11)
    )
    assert await closed_ones(store) == [("column_removed", "t", moment(7))]


def flapping(day):
    columns = {"id": "int"} | ({"phone": "text"} if day % 2 else {})
    return written(2 * day, 3 * day, **columns), reading([*columns][-1], 2 * day + 1, 3 * day + 1)


@pytest.mark.parametrize("seed", seeds(1, 2))
async def test_columns_and_readers_that_come_and_go(store, seed):
    dice, events = Random(seed), []
    for n in range(1, 41):
        target, job = dice.choice([("u", "report"), ("v", "other"), (f"u_{n}", "dated")])
        kinds = {name: dice.choice(["int", "text"]) for name in ("phone", "fax") if dice.random() < 0.6}
        events += dice.choices(
            [
                written(n, n, id="int", **kinds),
                reading(dice.choice(["id", "phone", "fax"]), n, n, target=target, job=job),
                reading("phone", n, n, dice.choice(["START", "FAIL"]), target, job=job),
                copy("t", [table(target)], n, n, job=job),
                copy(
                    "",
                    [table(target, lifecycleStateChange={"lifecycleStateChange": "DROP"})],
                    n,
                    n,
                    job="drop",
                ),
            ],
            [5, 6, 1, 1, 1],
        )
    order = sorted(range(len(events)), key=lambda n: n + dice.choice([0, 0, 0, 3, 20]))
    for start in range(0, len(order), 2):
        await store.write(*(events[n] for n in order[start : start + 2]))
        await assert_as_from_scratch(store)
    assert await closed_ones(store)


USUAL = [5000 + 37 * (n % 7) for n in range(volume.RECENT + 4)]


async def test_an_empty_write_is_one_until_a_write_is_usual(store):
    *before, fixed = counted([*USUAL, 0, 0, 5000])
    await tell(store, *before)
    assert await open_ones(store, "kind, name, message") == [
        ("volume", "t", "A write had 0 rows, where about 5,148 are usual")
    ]
    await tell(store, fixed)
    assert await closed_ones(store) == [("volume", "t", moment(3 * len(USUAL) + 9))]


async def test_a_new_size_becomes_usual(store):
    await store.write(*counted([*USUAL, *[900_000] * 20]))
    assert (await open_ones(store), await closed_ones(store, "kind")) == ([], ["volume"])
