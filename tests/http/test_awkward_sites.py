"""The page, the API and the commands agree on what the platform lacks: crowds, streams, shared runs."""

import json

import pytest

from ingester.http.page import addresses
from ingester.http.page.addresses import View
from tests import second_platform
from tests.cli.queries.support import output, refusal
from tests.http.reading import Page
from tests.http.support import served
from tests.http.v2.support import get, pages
from tests.store.relations.build import child_of, copy, mention, table
from tests.support.events import at, dataset, facet, run_id
from tests.support.store import shared_database

BAKE = {"namespace": "bakery", "name": "bake"}
PLAN = {"namespace": "bakery", "name": "plan"}


@pytest.fixture(scope="module")
def shared(postgres, migrated_template):
    with shared_database(postgres, migrated_template) as shared:
        yield shared


@pytest.fixture
async def store(shared):
    async with shared.emptied() as store:
        yield store


@pytest.fixture
async def client(shared, store):
    async with served(shared.url, serve_timeout=60) as client:
        yield client


async def page(client, view):
    answer = await client.get(f"/{view}")
    assert answer.status == 200, await answer.text()
    return Page(await answer.text())


async def turned(client, view, card):
    """A card on each of its pages."""
    found = []
    while view:
        found.append((await page(client, view)).card(card))
        view = found[-1].next
    return found


def failing(message):
    return {"type": "FAIL", "run_facets": {"errorMessage": facet(message=message)}}


def shaped(name, *fields):
    return table(name, schema={"fields": [{"name": each, "type": "int"} for each in fields]})


async def test_an_old_failure_keeps_its_marks_and_cause_behind_many_that_were_fixed(store, client):
    trace = "Traceback (most recent call last):\n" + '  File "a.py", line 1\n    f()\n' * 900
    later = [
        copy("", [f"t{n}"], 10 + 2 * n + fixed, fixed, "COMPLETE" if fixed else "FAIL", f"j{n}")
        for n in range(60)
        for fixed in (0, 1)
    ]
    await store.write(
        *(copy("a", "b"), copy("b", "c", 2, 1, job="pack")),
        copy("a", "b", 3, 2, **failing(f"{trace}\x1b[31mKeyError: 'rye'\x1b[0m")),
        *(each | {"eventTime": each["eventTime"].replace("03-04", "03-15")} for each in later),
    )
    graph = (await page(client, View("warehouse", "c").address())).text
    assert "b in warehouse, failed" in graph and "c in warehouse, stale" in graph
    assert "because upstream bake failed on 4 Mar 2025, 10:02:00 UTC . KeyError: 'rye'" in graph
    run, job = [(await page(client, each)).text for each in (addresses.run(run_id(3)), addresses.job(**BAKE))]
    for text in (run, job, output(store, "show", run_id(3)), output(store, "failures", "--since", at(0))):
        assert "KeyError: 'rye'" in text and "[31m" not in text
    assert "Error KeyError" in run


async def test_every_run_and_child_is_reached_and_failures_are_found(store, client):
    await store.write(
        *(copy("", "", n, n, "FAIL" if n == 2 else "COMPLETE", "plan") for n in range(1, 61)),
        *(
            copy("", [f"t{n:03}"], 100 + n, 61, type, f"step{n:03}", run_facets={"parent": child_of(60)})
            for n, type in enumerate(["COMPLETE"] * 259 + ["FAIL"])
        ),
    )
    steps, view = ["step259", *(f"step{n:03}" for n in range(259))], addresses.job(**PLAN)
    assert [len(each.links) - each.html.count("<rect") for each in await turned(client, view, "runs")] == [
        50,
        10,
    ]
    assert [name for each in await turned(client, view, "children") for name in each.links[::2]] == steps
    assert sum(len(each.links) for each in await turned(client, view, "outputs")) == 260
    failed = await page(client, f"{view}&failed=true")
    assert failed.card("runs").links == ["4 Mar 2025, 11:00:00 UTC", "4 Mar 2025, 10:02:00 UTC"]
    assert failed.card("children").links[::2] == ["step259"]

    listed = await pages(client, "job/children", **PLAN, limit=100)
    assert [run["job_name"] for each in listed for run in each["items"]] == steps
    runs = (await get(client, "job/runs", **PLAN, failed="true"))["items"]
    assert [each["run_id"] for each in runs] == [run_id(60), run_id(2)]

    shown = output(store, "show", "plan")
    for told in ("FAIL      step259", "and more; see", "and 250 more jobs", "and 210 more datasets"):
        assert told in shown
    assert output(store, "show", "plan", "--failed").count("  run 0") == 3
    assert "`ingester show --kind job plan`" in refusal(store, "lineage", "plan")


async def test_the_pages_of_an_impact_list_hold_each_dataset_once(store, client):
    names = [f"t{n:03}" for n in range(700)]
    await store.write(copy("a", names), copy("a", names, 2, job="again"))
    found = await turned(client, View("warehouse", "a").address("impact"), "page")
    assert [name for each in found for name in each.links[::2]] == names


async def test_a_count_says_what_was_counted(store, client):
    def appended(rows):
        return [dataset("t", outputFacets={"outputStatistics": facet(rowCount=rows)})]

    async def told():
        answer = await get(client, "dataset", namespace="warehouse", name="t")
        about = (await page(client, addresses.dataset("warehouse", "t"))).text
        return answer["row_count_of"], about + output(store, "show", "t", "--kind", "dataset")

    await store.write(copy("a", appended(425)), copy("a", appended(300), 2, 2))
    kind, text = await told()
    assert kind == "last_write" and "Last write 300 rows" in text and "last write: 300 rows" in text
    assert "last write: 425 rows" in output(store, "show", "t", "--as-of", at(1))
    await store.write(copy("a", "t", 3, 3))
    kind, text = await told()
    assert kind == "earlier_write" and "Rows 300 in the write of 4 Mar 2025, 10:02" in text
    await store.write(copy([table("t", dataQualityMetrics={"rowCount": 725})], "", 4, 4, job="count"))
    kind, text = await told()
    assert kind == "dataset" and "Rows 725 in all" in text and "725 rows in all" in text
    assert "no job is known to write it" in output(store, "show", "a", "--kind", "dataset")


async def test_looking_back_follows_a_schema_that_returns_and_a_table_that_is_made_again(store, client):
    drop = table("t", lifecycleStateChange={"lifecycleStateChange": "DROP"})
    await store.write(
        *(
            copy("a", [shaped("t", *fields)], 1 + n, 10 * n + 10)
            for n, fields in enumerate(("xy", "x", "xy"))
        ),
        *(copy("", [drop], 4, 40, job="drop"), copy("a", [shaped("t", "z")], 5, 50)),
    )
    then = [
        await get(client, "dataset", namespace="warehouse", name="t", as_of=at(n)) for n in range(5, 60, 10)
    ]
    assert ["".join(each["field"] for each in it["fields"]) for it in then] == [
        "",
        "xy",
        "x",
        "xy",
        "xy",
        "z",
    ]
    assert [it["last_write_run_id"] for it in then] == [None, *map(run_id, (1, 2, 3, 3, 5))]
    assert [bool(it["dropped_at"]) for it in then] == [False] * 4 + [True, False]


async def test_a_dropped_table_is_marked_in_every_form(store, client):
    drop = table("b", lifecycleStateChange={"lifecycleStateChange": "DROP"})
    await store.write(copy("a", "b"), copy("b", "c", 2, 1, job="pack"), copy("", [drop], 3, 2, job="drop"))
    assert "b  [dropped]" in output(store, "lineage", "a")
    assert "dropped" not in output(store, "lineage", "a", "--as-of", at(1))
    for format in ("dot", "mermaid"):
        assert output(store, "lineage", "a", "--format", format).count("dropped") == 1
    printed = json.loads(output(store, "lineage", "a", "--json"))
    for found in (printed, await get(client, "lineage", namespace="warehouse", name="a")):
        assert [bool(each["dropped_at"]) for each in found["downstream"]["nodes"]] == [True, False]


async def test_a_removed_column_that_is_still_read_comes_before_later_changes(store):
    read = table("b", columnLineage={"fields": {"x": {"inputFields": [mention("a", field="phone")]}}})
    await store.write(
        *(copy("", [shaped("a", "id", "phone")]), copy("a", [read], 2, 1, job="pack")),
        *(copy("", [shaped("a", "id")], 3, 2), copy("", [shaped("c", "id")], 4, 3, job="mix")),
        copy("", [shaped("c", "id", *(f"n{n}" for n in range(12)))], 5, 4, job="mix"),
    )
    shown = output(store, "changes", "--since", at(0), "--limit", "3")
    assert shown.index("a.phone") < shown.index(f"by bake, run {run_id(3)}") < shown.index("c.n0")


async def test_a_stream_gives_its_last_heartbeat_today_and_in_the_past(store, client):
    stream = {"jobType": facet(processingType="STREAMING", integration="FLINK", jobType="JOB")}
    await store.write(
        *(copy("a", "b", 1, n, "RUNNING" if n else "START", job_facets=stream) for n in range(0, 120, 2))
    )
    assert "Last heartbeat 4 Mar 2025, 11:58:00 UTC" in (await page(client, addresses.job(**BAKE))).text
    assert "last heard from 2025-03-04 11:58:00" in output(store, "show", "bake")
    assert (await get(client, "job", **BAKE))["runs"][0]["last_event_at"] == at(118)
    assert (await get(client, "dataset", namespace="warehouse", name="b", as_of=at(7)))[
        "last_written_at"
    ] == at(6)
    assert [len(each.links) for each in await turned(client, addresses.run(run_id(1)), "events")] == [50, 10]


async def test_a_model_that_is_skipped_for_a_skipped_one_names_the_first_failure(store, client):
    under = {"run_facets": {"parent": child_of(9)}}
    await store.write(
        *(copy("a", "b", 1, 1, "FAIL", "mix", **under), copy("x", "y", 2, 1, "FAIL", "other", **under)),
        *(copy("b", "c", 3, 2, "ABORT", "bake", **under), copy("c", "d", 4, 3, "ABORT", "pack", **under)),
    )
    assert [each["job_name"] for each in (await get(client, f"runs/{run_id(4)}/tree"))["causes"]] == ["mix"]
    assert "Skipped because of\n  FAIL      mix" in output(store, "show", run_id(4))


async def test_a_tag_is_found_by_search_and_behind_a_crowd_in_the_graph(store, client):
    tagged = table("z", tags={"tags": [{"key": "class", "value": "pii", "field": "email"}]})
    await store.write(copy("a", [*(f"t{n:03}" for n in range(250)), tagged]))
    for text in ("pii", "tag:class", "tag:CLASS=pii"):
        (found,) = (await get(client, "search", q=text))["items"]
        assert (found["name"], found["field"], found["description"]) == ("z", "email", "Tag: class=pii")
    assert (await get(client, "search", q="tag:cla"))["items"] == []
    assert "z.email" in output(store, "search", "pii")
    for view in (View("warehouse", "a", tag="class=pii"), View("warehouse", "", of_schema=True, tag="class")):
        graph = (await page(client, view.address())).text
        assert "1 dataset here has the tag" in graph and "z in warehouse" in graph and "t000 in" not in graph


async def test_a_filter_finds_what_lies_beyond_a_group_and_what_inherits_a_tag(store, client):
    def made(name, source, **how):
        read = {"namespace": "warehouse", "name": source, "field": "email"}
        way = {"transformations": [{"type": "DIRECT", **how}]}
        return table(name, columnLineage={"fields": {"email": {"inputFields": [read | way]}}})

    crowd = [f"t{n:03}" for n in range(450)]
    tagged = table("a", tags={"tags": [{"key": "pii", "value": "yes", "field": "email"}]})
    await store.write(
        copy([tagged], [*crowd[:-1], made(crowd[-1], "a")]),
        copy(crowd[-1:], [made("hashed", crowd[-1], masking=True)], 2, job="hash"),
        copy(crowd[-2:-1], ["far"], 3, job="own", job_facets={"ownership": facet(owners=[{"name": "ana"}])}),
        copy("b", crowd, 4, job="all", job_facets={"ownership": facet(owners=[{"name": "bo"}])}),
    )

    async def drawn(name="a", **label):
        return (await page(client, View("warehouse", name, **label).address())).text

    graph = await drawn(owner="ana")
    assert "1 dataset here has the owner" in graph and "far in warehouse" in graph
    assert "t448 in warehouse" in graph and "t000 in" not in graph
    graph = await drawn(tag="pii")
    assert "3 datasets here have the tag" in graph and graph.count("email (masked)") == 1
    graph = await drawn("b", owner="bo")
    assert "450 datasets here have the owner" in graph and "444 more" in graph


async def test_a_task_that_waits_for_nothing_is_drawn_too(store, client):
    tasks = facet(tasks={"a": {"downstream_task_ids": ["b"]}, "b": {}, "c": {}})
    await store.write(
        copy("", "", job="plan", job_facets={"airflow": tasks}),
        *(
            copy("", "", n, job=f"plan.{id}", run_facets={"parent": child_of(1)})
            for n, id in enumerate("abc", 2)
        ),
    )
    order = (await page(client, addresses.job("bakery", "plan"))).card("order").text
    assert "plan.b, after plan.a: Complete" in order and "plan.c: Complete" in order


async def test_job_dependencies_give_the_order_whatever_else_they_hold(store, client):
    waits = facet(
        upstream=[{"job": {"namespace": "mill", "name": "grind"}}, {"job": 7}, None],
        downstream=[{"job": {"namespace": "bakery", "name": "pack"}}],
    )
    await store.write(copy("", "", run_facets={"jobDependencies": waits, "airflow": facet(tasks={"a": 1})}))
    order = (await get(client, "job", **BAKE))["order"]
    assert [(each["upstream_name"], each["downstream_name"]) for each in order] == [
        ("bake", "pack"),
        ("grind", "bake"),
    ]
    assert "bake, after grind" in (await page(client, addresses.job(**BAKE))).card("order").text


async def test_each_asset_has_its_own_part_of_a_run_and_a_dag_its_order(store, client):
    await store.write(*second_platform.events())
    stations = await get(client, "job", namespace="dagster-prod", name="raw/stations")
    run = stations["runs"][0]
    assert (run["job_name"], run["outcome"], run["failed_descendants"]) == ("raw/stations", "COMPLETE", 0)
    assert (run["error_message"], stations["children"]) == (None, [])
    assert [each["name"] for each in stations["datasets"]] == ["raw/stations"]
    assert "FAIL" not in output(store, "show", "raw/stations", "--kind", "job")
    for name, count in (("raw/stations", 0), ("raw/weather", 1)):
        failed = await get(client, "job/runs", namespace="dagster-prod", name=name, failed="true")
        assert [each["outcome"] for each in failed["items"]] == ["FAIL"] * count
    parts = (await get(client, f"runs/{run['run_id']}/tree"))["parts"]
    assert {"raw/stations": "COMPLETE", "raw/weather": "FAIL"}.items() <= {
        each["job_name"]: each["outcome"] for each in parts
    }.items()

    billing = await page(client, addresses.job("airflow-prod", "billing"))
    assert "billing.invoice, after billing.rollup: Did not run" in billing.card("order").text
    assert "billing.load: Failed" in billing.card("order").text  # though its last instance succeeded
    assert "billing.load -> billing.rollup\n  billing.rollup -> billing.invoice" in output(
        store, "show", "billing.rollup"
    )


async def test_words_find_a_table_before_any_number_of_tests_that_rank_higher(store):
    test = {"jobType": facet(jobType="TEST")}
    await store.write(
        copy("", [f"rye_loaf{n}" for n in range(30)], job="check", job_facets=test),
        copy("", ["bakery.loaf_of_rye"], 2),
    )
    found = await store.rows("SELECT name, rank FROM lineage.search_words('rye loaf', 2)")
    assert [tuple(each.values()) for each in found] == [("bakery.loaf_of_rye", 3), ("rye_loaf0", 5)]
