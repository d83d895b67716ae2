"""An event that is dated over a day ahead counts for nothing until it is due."""

from datetime import UTC, datetime, timedelta
from random import Random

import pytest

from tests.http.support import served
from tests.projector.answers import answers
from tests.projector.generate import seeds, shuffled_batches, site
from tests.projector.scratch import assert_as_from_scratch
from tests.store.relations.build import ask, copy, moment, table
from tests.store.relations.compare import assert_as_modelled
from tests.store.relations.model import History
from tests.support.events import facet
from tests.support.waiting import eventually, wait_until

UPSTREAM = "SELECT name FROM lineage.upstream('warehouse', 't', current => true)"
STANDING = "SELECT job_name FROM lineage.failures('-infinity') WHERE succeeded_at IS NULL ORDER BY 1"
TESTS = "SELECT success FROM lineage.quality_assertions"


def checked(run, success):
    assertions = facet(assertions=[{"assertion": "unique", "success": success}])
    return copy(
        [table("t") | {"inputFacets": {"dataQualityAssertions": assertions}}], "", run, 9, job="check"
    )


def in_2062(event):
    return event | {"eventTime": event["eventTime"].replace("2025", "2062")}


async def write_with_a_wrong_clock(store, time):
    await store.write(copy("x", "t", 11) | {"eventTime": time}, checked(12, True) | {"eventTime": time})
    await store.write(copy("a", "t", 1, 0), copy("a", "t", 2, 5, "FAIL"), checked(3, False))


async def what_stands(store):
    return [await ask(store, question) for question in (UPSTREAM, STANDING, TESTS)]


async def until_due(store):
    async def is_due():
        await store.catch_up()
        return not await store.value("SELECT count(*) FROM store.deferred")

    await eventually(is_due, "the events to be due")


async def test_it_pins_no_upstream_fixes_no_failure_and_hides_no_failed_test(store):
    await write_with_a_wrong_clock(store, "2062-01-01T00:00:00Z")
    assert await what_stands(store) == [["a"], ["bake", "check"], [False]]
    assert await ask(store, "SELECT last_written_at FROM lineage.datasets WHERE name = 't'") == [moment(0)]


async def test_it_does_not_move_the_home_pages_window_past_a_failure(store, shared_url):
    await write_with_a_wrong_clock(store, "2062-01-01T00:00:00Z")
    async with served(shared_url) as client:
        page = await (await client.get("/")).text()
    assert "Test failed" in page


async def test_it_counts_once_it_is_due(store):
    await write_with_a_wrong_clock(store, (datetime.now(UTC) + timedelta(days=1, seconds=1)).isoformat())
    await until_due(store)
    assert await what_stands(store) == [["x"], [], [True]]


def test_status_and_a_metric_name_its_producer(rig):
    rig.produce(in_2062(copy("x", "t")) | {"producer": "https://example.com/spark/3"}, copy("a", "t", 2))
    worker = rig.start()
    wait_until(lambda: worker.metric("ingester_deferred_events_total", producer="spark"), "the metric")
    wait_until(lambda: rig.count("dataset_edges"), "the catalog")
    assert worker.metric("ingester_deferred_events_total") == 1
    said = " ".join(rig.command("status", "--interval=0.1").stdout.split())
    assert "1 event from producer 'https://example.com/spark/3' dated more than a day ahead" in said


@pytest.mark.parametrize("seed", seeds(1, 2))
async def test_runs_with_a_wrong_clock_change_no_answer(store, seed):
    events, dice = site(seed, runs=30), Random(seed)
    is_wrong = {}
    wrong = [
        e for e in events if is_wrong.setdefault(e.get("run", {}).get("runId", id(e)), dice.random() < 0.3)
    ]
    await store.write(*(each for each in events if each not in wrong))
    names = await ask(store, "SELECT name FROM lineage.datasets")
    before = await answers(store, names), await store.rows("SELECT * FROM lineage.failures('-infinity')")

    for each in wrong:  # job types and symlinks count at once
        each.get("job", {}).pop("facets", None)
        for output in each.get("outputs", ()):
            output["facets"] = {name: body for name, body in output["facets"].items() if name != "symlinks"}
    await store.write(*map(in_2062, wrong))

    assert await answers(store, names) ^ before[0] == set()
    assert await store.rows("SELECT * FROM lineage.failures('-infinity')") == before[1]


@pytest.mark.parametrize("seed", seeds(0))
async def test_events_that_fall_due_one_by_one_end_as_if_they_had_always_counted(store, seed):
    first = datetime.now(UTC) + timedelta(days=1)

    def squeezed(event):
        time = first + (datetime.fromisoformat(event["eventTime"]) - moment(0)) / 2400
        return event | {"eventTime": time.isoformat()}

    batches = [list(map(squeezed, each)) for each in shuffled_batches(site(seed), Random(seed), sizes=(20,))]
    for batch in batches:
        await store.write(*batch)
    await until_due(store)
    await assert_as_from_scratch(store)
    await assert_as_modelled(store, History([each for batch in batches for each in batch]))


async def test_a_job_type_from_the_future_does_not_make_a_stream_a_batch(store):
    def kind(processing):
        return {"jobType": facet(processingType=processing)}

    later = [copy("", "", 1, minute, type) for minute, type in ((1, "RUNNING"), (2, "ABORT"))]
    await store.write(in_2062(copy("x", "t", 2, job_facets=kind("BATCH"))))
    await store.write(copy("a", "t", 1, 0, "START", job_facets=kind("STREAMING")), *later)
    assert await what_stands(store) == [["a"], [], []]
    await assert_as_from_scratch(store)


async def test_a_job_type_counts_once_it_is_due(store):
    soon = (datetime.now(UTC) + timedelta(days=1, seconds=1)).isoformat()
    await store.write(copy("a", "t", 1, 0, "START"))
    streams = {"jobType": facet(processingType="STREAMING")}
    await store.write(copy("", "", 2, type="START", job_facets=streams) | {"eventTime": soon})
    await until_due(store)
    assert await ask(store, "SELECT is_stream FROM store.job_kinds") == [True]
    await assert_as_from_scratch(store)
