"""No number of other runs, events or failures hides an answer."""

from random import Random

import pytest

from ingester.rules import failures
from tests.http.support import served
from tests.operations.test_prune import run_prune
from tests.store.relations.build import ask, child_of, copy, moment, table
from tests.support.events import at, dataset, facet, job_event, run_event

CURRENT = "SELECT name FROM lineage.upstream('warehouse', $1, current => true) ORDER BY 1"


async def test_one_long_write_outlasts_eleven_short_ones(store):
    await store.write(copy("a", "t", 1, 0, "START"), *(copy("a", "t", n, n) for n in range(2, 13)))
    await store.write(copy("", "", 1, 30))
    written = "SELECT last_written_at FROM lineage.datasets WHERE name = 't'"
    assert await ask(store, written) == [moment(30)]


async def test_a_task_keeps_its_edges_after_eleven_later_runs_with_children(store):
    await store.write(copy("ab", "t", 1, 0))
    for n in range(2, 13):
        child = copy("a", "t", 100 + n, n, job="query", run_facets={"parent": child_of(n)})
        await store.write(copy("ab", "t", n, n), child)
    edges = "SELECT job_name, source_name, last_seen, is_current FROM lineage.dataset_edges ORDER BY 1, 2"
    assert await ask(store, edges) == [
        ("bake", "a", moment(0), False),
        ("bake", "b", moment(0), False),
        ("query", "a", moment(12), True),
    ]


@pytest.mark.parametrize("seed", range(3))
async def test_every_failed_test_of_a_run_of_26_events_is_named(store, seed):
    def event(n):
        results = facet(assertions=[{"assertion": "unique", "name": f"test {n:02}", "success": n % 5 > 0}])
        tested = table(f"t{n}") | {"inputFacets": {"dataQualityAssertions": results}}
        return copy([tested], "", 1, n, "COMPLETE" if n == 25 else "RUNNING")

    events = Random(seed).sample(list(map(event, range(26))), 26)
    for start in range(0, 26, 5):
        await store.write(*events[start : start + 5])
    assert await ask(store, "SELECT failed_tests FROM lineage.failures('-infinity')") == [
        [f"test {n:02}" for n in range(0, 26, 5)]
    ]


async def test_5001_retried_failures_hide_no_other_jobs_failure(store):
    below = {"job": "flaky", "run_facets": {"parent": child_of(2)}}
    tries = [copy("", "", 10 + n, 1 + n // 20, "FAIL", **below) for n in range(5001)]
    await store.write(copy("a", "t", 1, 0, "FAIL"), *tries, copy("", "", 3, 300, **below))
    assert await ask(store, "SELECT job_name FROM lineage.failures('-infinity', 1)") == ["bake"]
    assert await ask(store, "SELECT name FROM lineage.stale_datasets('-infinity')") == ["t"]


async def test_the_page_shows_the_failure_that_stands_behind_twenty_fixed_ones(store, shared_url):
    await store.write(
        copy("a", "t", 1, 0, "FAIL", job="neglected"),
        *(copy("", "", 100 + n, 1 + n, "FAIL", job=f"job {n}") for n in range(60)),
        *(copy("", "", 200 + n, 2 + n, job=f"job {n}") for n in range(60)),
    )
    async with served(shared_url) as client:
        page = await (await client.get("/changes?since=all")).text()
    failed = page[page.index("What failed") :]
    assert "No failure stands" not in page
    assert "neglected" in failed[: failed.index("job ")]


async def test_a_pass_of_another_test_does_not_look_at_the_failures_that_stand(store, monkeypatch):
    def tested(run, test, success, job):
        results = facet(assertions=[{"assertion": test, "name": test, "success": success}])
        read = table("t") | {"inputFacets": {"dataQualityAssertions": results}}
        kind = {"jobType": facet(integration="DBT", jobType="TEST", processingType="BATCH")}
        return copy([read], "", run, run, "COMPLETE" if success else "FAIL", job, job_facets=kind)

    await store.write(*(tested(run, "unique", False, "nightly") for run in range(1, 30)))
    seen, first_success = [], failures.first_success
    monkeypatch.setattr(failures, "first_success", lambda *each: seen.append(each) or first_success(*each))

    await store.write(tested(30, "not_null", True, "other"))
    assert seen == []

    await store.write(tested(31, "unique", True, "other"))
    assert await ask(store, "SELECT DISTINCT succeeded_at FROM store.failed_runs") == [moment(31)]


async def test_a_crash_that_was_fixed_hides_no_failed_test_of_the_same_job(store):
    results = facet(assertions=[{"assertion": "unique", "success": False}])
    tested = table("a") | {"inputFacets": {"dataQualityAssertions": results}}
    await store.write(copy([tested], "t", 1, 0), copy("a", "t", 2, 1, "FAIL"), copy("a", "t", 3, 2))
    standing = "SELECT failed_tests FROM lineage.failures('-infinity') WHERE succeeded_at IS NULL"
    assert await ask(store, standing) == [["unique"]]


async def test_a_models_next_write_does_not_pass_a_test_that_it_failed(store):
    results = facet(assertions=[{"assertion": "unique", "success": False}])
    tested = table("a") | {"inputFacets": {"dataQualityAssertions": results}}
    model = {"job_facets": {"jobType": facet(integration="DBT", jobType="MODEL")}}
    await store.write(copy([tested], "t", 1, 0, **model), copy("a", "t", 2, 1, **model))
    standing = "SELECT failed_tests FROM lineage.failures('-infinity') WHERE succeeded_at IS NULL"
    assert await ask(store, standing) == [["unique"]]


async def test_a_prune_keeps_the_view_declared_once_the_yearly_job_and_the_streams_start(store):
    stream = {"job": "stream", "job_facets": {"jobType": facet(processingType="STREAMING")}}
    await store.write(
        job_event("view", at(0), inputs=[dataset("a")], outputs=[dataset("v")]),
        copy("z", "y", 1, 0, job="yearly"),
        copy("b", "y", 2, 1, job="yearly"),
        copy("c", "s", 3, 0, "START", **stream),
        run_event("RUNNING", 3, at(90), **stream),
        copy("vys", "t", 4, 90),
    )
    assert (await run_prune(store, moment(60)))["runs"] == 1
    assert await ask(store, CURRENT, "t") == list("abcsvy")
    assert await store.value("SELECT count(*) FROM lineage.events") == 5
