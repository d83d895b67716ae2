"""Airflow's mapped, skipped and killed tasks, and Dagster's one run for all its assets."""

from tests.http.support import served
from tests.operations.test_prune import run_prune
from tests.projector.sent import edges, stale, standing, tell, written_at
from tests.store.relations.build import ask, child_of, copy, moment, table
from tests.support.events import at, facet, run_id

OUTCOME = "SELECT outcome FROM lineage.runs WHERE run_id = $1"


def task(inputs, outputs, run, minute, dag, end="COMPLETE", index=None):
    facets = {"parent": child_of(dag)}
    if index is not None:
        facets["airflow"] = facet(taskInstance={"map_index": index})
    for type, offset in (("START", 0), (end, 1)):
        if type:
            yield copy(inputs, outputs, run, minute + offset, type, "plan.load", run_facets=facets)


def dag_ended(run, minute, state, **facets):
    facets["airflowState"] = facet(tasksState={"load": state, "other": "upstream_failed"})
    kind = {"jobType": facet(integration="AIRFLOW", jobType="DAG")}
    type = "FAIL" if state == "failed" else "COMPLETE"
    return copy("", "", run, minute, type, "plan", run_facets=facets, job_facets=kind)


async def test_the_latest_dag_runs_instances_are_current_together(store):
    await tell(
        store,
        *(each for n, name in enumerate("abc") for each in task(name, "t", 10 + n, 2 * n, dag=1, index=n)),
        *(
            each
            for n, name in enumerate("ad")
            for each in task(name, "t", 20 + n, 30 + 2 * n, dag=2, index=n)
        ),
    )
    assert await edges(store) == ["at", "dt"]


async def test_only_the_same_instance_retries_or_fixes_a_failure(store):
    await tell(store, *task("a", "t", 10, 0, 1, "FAIL", index=0), *task("a", "t", 11, 5, 1, index=1))
    await tell(store, *task("a", "t", 21, 30, 2, index=1))
    assert await ask(store, "SELECT DISTINCT retried_by_run_id FROM lineage.runs") == [None]
    assert await standing(store) == ["plan.load"]
    await tell(store, *task("a", "t", 20, 32, 2, index=0))
    assert await standing(store) == []


async def test_a_job_that_goes_on_to_another_table_has_not_fixed_its_failure(store):
    await tell(
        store, *task("a", "t", 10, 0, 1, "FAIL"), *task("b", "u", 11, 5, 1), *task("b", "u", 21, 30, 2)
    )
    assert (await standing(store), await stale(store)) == (["plan.load"], "t")


async def test_a_skipped_task_wrote_nothing_and_a_prune_does_not_change_that(store):
    await tell(
        store,
        *task("a", "t", 10, 0, 1),
        dag_ended(1, 2, "success"),
        *task("b", "t", 20, 30, 2),
        dag_ended(2, 32, "skipped"),
    )
    assert await store.value(OUTCOME, run_id(20)) == "SKIPPED"
    assert (await written_at(store, "t"), await edges(store), await standing(store)) == (
        moment(1),
        ["at"],
        [],
    )
    await store.write(copy("t", "u", 3, 90))
    await run_prune(store, moment(60))
    assert await written_at(store, "t") == moment(1)


async def test_the_page_and_marquezs_api_show_a_skipped_task(store, shared_url):
    await store.write(*task("a", "t", 10, 0, 1), dag_ended(1, 2, "skipped"))
    async with served(shared_url) as client:
        assert "Skipped" in await (await client.get(f"/run?id={run_id(10)}")).text()
        assert (await (await client.get(f"/api/v1/jobs/runs/{run_id(10)}")).json())["state"] == "ABORTED"


async def test_a_killed_task_failed_when_its_dag_did(store):
    await tell(store, *task("a", "t", 10, 0, 1, end=None), dag_ended(1, 9, "failed"))
    failures = "SELECT job_name, failed_at FROM lineage.failures('-infinity')"
    assert (await ask(store, failures), await stale(store)) == ([("plan.load", moment(9))], "t")


async def test_a_killed_try_is_retried_by_the_next(store):
    await tell(
        store, *task("a", "t", 10, 0, 1, end=None), *task("a", "t", 11, 5, 1), dag_ended(1, 9, "success")
    )
    assert [await store.value(OUTCOME, run_id(each)) for each in (10, 11)] == ["FAIL", "COMPLETE"]
    assert await ask(store, "SELECT job_name FROM lineage.failures('-infinity')") == []


async def test_a_dag_run_with_no_start_began_when_its_facet_or_else_its_first_task_did(store):
    said = facet(dagRun={"start_date": at(28)})
    await tell(
        store,
        *task("a", "t", 10, 3, 1),
        dag_ended(1, 9, "success"),
        *task("a", "t", 20, 30, 2),
        dag_ended(2, 32, "success", airflowDagRun=said),
    )
    began = "SELECT started_at FROM lineage.runs WHERE job_name = 'plan' ORDER BY 1"
    assert await ask(store, began) == [moment(3), moment(28)]


def asset(name, inputs, run, minute, end="COMPLETE"):
    yield copy(inputs, name, run, minute, "START", name)
    error = {"errorMessage": facet(message=f"no {name}", programmingLanguage="python")}
    if end:
        yield copy(inputs, name, run, minute + 1, end, name, run_facets=error if end == "FAIL" else None)


async def test_each_job_of_a_shared_run_is_judged_by_its_own_events(store):
    await tell(
        store,
        *asset("a", "s", 1, 0),
        *asset("b", "a", 1, 2, "FAIL"),
        *asset("c", "a", 1, 4, "FAIL"),
        *asset("d", "a", 1, 6),
        *asset("e", "d", 1, 8, end=None),
    )
    assert await ask(store, "SELECT outcome FROM lineage.runs") == ["FAIL"]
    assert await ask(store, "SELECT job_name, message FROM lineage.failures('-infinity') ORDER BY 1") == [
        ("b", "no b"),
        ("c", "no c"),
    ]
    assert [await written_at(store, each) for each in "abde"] == [moment(1), None, moment(7), None]
    states = await ask(store, "SELECT latest_run_state FROM lineage.jobs ORDER BY name")
    assert states == ["COMPLETE", "FAIL", "FAIL", "COMPLETE", "START"]
    assert await ask(store, "SELECT outcome FROM lineage.dataset_writes('warehouse', 'a')") == ["COMPLETE"]
    assert await ask(store, "SELECT outcome FROM lineage.job_runs('bakery', 'd')") == ["COMPLETE"]
    assert await ask(store, "SELECT name FROM lineage.jobs_by_outcome('{FAIL}') ORDER BY 1") == ["b", "c"]

    await tell(store, *asset("a", "s", 2, 30, "FAIL"), *asset("b", "a", 2, 32))
    assert await standing(store) == ["a", "c"]


async def test_a_job_that_is_renamed_while_it_runs_ends_with_its_run(store):
    await tell(store, copy("a", "t", 1, 0, "START", "unknown"), copy("", "", 1, 5, job="app"))
    assert await written_at(store, "t") == moment(5)


async def test_an_asset_that_only_starts_does_not_make_the_others_one_job(store):
    await tell(
        store, *asset("a", "s", 1, 0), *asset("b", "a", 1, 2, end=None), copy("a", "c", 1, 4, "FAIL", "c")
    )
    assert (await standing(store), await written_at(store, "a")) == (["c"], moment(1))


async def test_a_run_that_fails_before_any_below_it_begins_leaves_stale_what_those_usually_write(store):
    def below(dag, name, minute, output=None):
        return copy("a", [output or name], minute, minute, job=name, run_facets={"parent": child_of(dag)})

    gone = table("x", lifecycleStateChange={"lifecycleStateChange": "DROP"})
    await tell(store, *(below(1, name, 10 + n) for n, name in enumerate("tux")), below(1, "tidy", 13, gone))
    await tell(store, dag_ended(1, 14, "success"), copy("tu", "w", 3, 15), copy("u", "v", 4, 16))
    await tell(store, below(2, "u", 30), dag_ended(2, 31, "failed"), copy("w", "z", 5, 90, job="report"))
    assert await stale(store) == "twz"
    await run_prune(store, moment(60))
    assert await stale(store) == "twz"


async def test_a_feature_view_is_stale_only_while_its_source_is(store):
    def feast(inputs, outputs, minute, job):
        return copy(inputs, outputs, minute, minute, job=job, job_facets={"feast_jobKind": facet()})

    stores = ["online_store_a", "online_store_b"]
    await tell(
        store,
        feast("s", [table("a", feast_featureView={})], 1, "views"),
        feast("ab", stores, 2, "materialize"),
    )
    await tell(store, copy("", "s", 10, 10, "FAIL"))
    assert await stale(store) == "".join(["a", stores[0], "s"])
    await tell(store, copy("", "s", 11, 11), feast("ab", stores, 12, "materialize"))
    assert await stale(store) == ""


async def test_an_instance_that_fails_keeps_the_edges_that_it_had(store):
    def night(dag, sources, fails=""):
        for n, name in enumerate(sources):
            end = "FAIL" if name in fails else "COMPLETE"
            yield from task(name, "t", 10 * dag + n, 10 * dag + 2 * n, dag, end, index=n)

    await tell(store, *night(1, "abc"), *night(2, "abcd", "bd"), *night(3, "abc", "b"))
    assert await edges(store) == ["at", "bt", "ct"]
    await tell(store, copy("t", "u", 5, 90, job="report"))
    await run_prune(store, moment(60))
    assert await edges(store) == ["at", "bt", "ct", "tu"]
    await tell(store, *night(9, "ac"))
    assert await edges(store) == ["at", "ct", "tu"]
