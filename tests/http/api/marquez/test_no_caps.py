"""What is asked for is found, however much else there is."""

from contextlib import closing
from datetime import UTC, datetime

import pytest

from ingester.queries import (
    activity,
    changes,
    children,
    datasets,
    glances,
    impact,
    jobs,
    particulars,
    resolve,
)
from ingester.queries.graph import Node
from ingester.queries.pool import Pool
from tests.http.api.marquez.support import names
from tests.http.support import served
from tests.store.relations.build import copy, links, mention, table
from tests.store.relations.respell import apply
from tests.support.events import at, dataset, dataset_event, facet, job_event, run_event, run_id

TEST_JOB = {"jobType": facet(processingType="BATCH", integration="DBT", jobType="TEST")}


@pytest.fixture
def pool(store):
    with closing(Pool(store.settings)) as pool:
        yield pool


def under(run, job):
    return {"parent": facet(run={"runId": run_id(run)}, job={"namespace": "bakery", "name": job})}


@pytest.mark.parametrize("text", ["orders", "OR", "o%s"])
async def test_a_search_sorts_and_counts_all_its_matches(store, ask, text):
    tables = [f"orders_{n:04}" for n in range(1500)]
    await store.write(
        copy("", tables),
        copy("", [tables[777]], 2, 5),
        *(job_event(f"z_orders_{n:04}") for n in range(700)),
        copy("", [table("/orders", symlinks=links("TABLE", "a.orders"))], 3),
    )
    everything = ["a.orders", *tables, *(f"z_orders_{n:04}" for n in range(700))]
    for offset in (0, 1495, 2195):
        page = await ask("search", q=text, offset=offset)
        assert (names(page["results"]), "truncated" in page) == (everything[offset : offset + 10], False)
    for query in ({"limit": 1}, {"after": at(1)}):
        assert names((await ask("search", "simple", q=text, **query))["results"]) == [tables[777]]
    for offset in (0, 5000):
        assert (await ask("search", "full", q=text, offset=offset))["totalCount"] == len(everything)
    found = await store.rows("SELECT name FROM lineage.find_names($1, 2)", text)
    assert sorted(row["name"] for row in found) == [*everything[:2], *everything[1501:1503]]


async def test_two_letters_find_the_names_behind_many_shorter_ones_of_tests(store):
    await store.write(
        copy("", [f"or{n}" for n in range(300)], job="check", job_facets=TEST_JOB),
        copy("", ["the_orders", "all_the_ORDERS"], 2),
    )
    found = await store.rows("SELECT name, rank FROM lineage.search('or', 2, 'dataset')")
    assert found == [{"name": "the_orders", "rank": 3}, {"name": "all_the_ORDERS", "rank": 3}]


async def test_two_letters_find_a_description_behind_many_of_shorter_names_of_tests(store):
    def described(name):
        return table(name, documentation={"description": "One ROW each"})

    await store.write(
        copy("", [described(f"t{n}") for n in range(300)], job="check", job_facets=TEST_JOB),
        copy("", [described("the_loaves")], 2),
    )
    found = await store.rows("SELECT name, rank FROM lineage.search('ow', 2, 'dataset')")
    assert (found[0], found[1]["rank"]) == ({"name": "the_loaves", "rank": 4}, 5)


async def test_jobs_by_state_are_found_behind_any_number_of_later_ones(store, ask):
    await store.write(
        run_event("START", 1, at(0), "busy"),
        run_event("FAIL", 2, at(0), "broken"),
        *(run_event(type, 3, at(minute), "again") for minute, type in enumerate(("FAIL", "START"))),
        *(run_event("FAIL", 10_000 + n, at(2), f"j{n}") for n in range(1100)),
        *(run_event("COMPLETE", 20_000 + n, at(3), f"j{n}") for n in range(1100)),
    )
    for state, expected in (("RUNNING", ["again", "busy"]), ("FAILED", ["broken"])):
        page = await ask("jobs", lastRunStates=state, limit=2)
        assert (names(page["jobs"]), page["totalCount"]) == (expected, len(expected))
    page = await ask("jobs", lastRunStates="COMPLETED", limit=2)
    assert (len(page["jobs"]), page["totalCount"], "truncated" in page) == (2, 1100, False)


async def test_all_runs_versions_and_events_are_counted(store, ask):
    await store.write(
        *(copy("", "t", n + 1) for n in range(10_010)),
        *(run_event("RUNNING", 1, at(minute), mark=n) for minute in range(50) for n in range(300)),
        *(run_event(None, 1, at(20)), job_event(time=at(20)), dataset_event(dataset("t"), at(31))),
    )
    for parts in (("bakery", "jobs", "bake", "runs"), ("warehouse", "datasets", "t", "versions")):
        page = await ask("namespaces", *parts, limit=1)
        assert (page["totalCount"], "truncated" in page) == (10_010, False)
    for span, expected in (
        ({}, 25_011),
        ({"after": at(7), "before": at(47)}, 40 * 300 + 1),
        ({"after": at(15), "before": at(30)}, 15 * 300 + 1),
        ({"after": at(2), "before": at(4)}, 2 * 300),
        ({"after": at(40), "before": at(4)}, 0),
    ):
        assert (await ask("events", "lineage", limit=1, **span))["totalCount"] == expected


async def test_a_facet_from_the_middle_of_a_long_run_is_kept(store, ask):
    said = {"notes": facet(text="once")}
    await store.write(
        *(copy("", "t", 1, minute, "RUNNING") for minute in range(20)),
        copy("", [dataset("t", facets=said)], 1, 10, "RUNNING", job_facets=said),
    )
    assert (await ask("jobs", "runs", run_id(1), "facets", type="job"))["facets"] == said
    (version,) = (await ask("namespaces", "warehouse", "datasets", "t", "versions"))["versions"]
    assert version["facets"] == said


async def test_a_job_has_every_job_under_it(store, pool):
    """One task has not run for five nights, and 700 know their parent by another name."""
    await store.write(
        *(run_event("COMPLETE", night, at(night), "dag") for night in range(1, 7)),
        run_event("START", 7, at(7), "dag"),
        copy("", ["rare"], 10, 1, job="monthly", run_facets=under(1, "dag")),
        *(copy("a", "", 100 + n, 6, job=f"task{n}", run_facets=under(6, "alias")) for n in range(700)),
        copy("", ["deep"], 11, 6, job="statement", run_facets=under(799, "task699")),
        copy("", ["other"], 12, 6, job="stranger"),
    )
    dag = Node("bakery", "dag")
    async with pool.snapshot() as snapshot:
        work = await glances.work(snapshot, dag, 2)
        cut = await glances.work(snapshot, dag, 1)
        recent = await jobs.job_runs(snapshot, "bakery", "dag", 50)
        under_it = await children.children(snapshot, dag, recent)
    tasks = {"monthly", *(f"task{n}" for n in range(700))}
    assert {job.name for job in work.jobs} == {"dag", "statement", *tasks}
    assert ([node.name for node in work.outputs], work.cut) == (["deep", "rare"], False)
    assert ([node.name for node in cut.outputs], cut.cut) == (["deep"], True)
    assert {each.name for each in under_it} == tasks


async def test_what_an_old_name_said_of_a_dataset_is_shown(store, ask, pool):
    alias = links("TABLE", "dw.t")
    old = table(
        "/old",
        symlinks=alias,
        documentation={"description": "Loaves"},
        ownership={"owners": [{"name": "bakers"}]},
        tags={"tags": [{"key": "tier", "value": "1"}]},
        dataQualityAssertions={"assertions": [{"assertion": "unique", "success": False}]},
    )
    await store.write(
        copy([old], ""), copy("", [table(f"/new{n}", symlinks=alias) for n in range(110)], 2, 5)
    )
    node = Node("warehouse", "dw.t")
    async with pool.snapshot() as snapshot:
        details = await datasets.dataset_details(snapshot, node, 5)
        assert (details.description, details.owners, len(details.tests)) == ("Loaves", ["bakers"], 1)
        assert (await impact.summaries(snapshot, [node]))[node].owners == ["bakers"]
        assert await particulars.dataset_tags(snapshot, node, 5) == [(None, "tier", "1")]
    assert "ownership" in (await ask("namespaces", "warehouse", "datasets", "dw.t"))["facets"]


async def test_the_latest_writes_are_found_behind_other_events(store, pool):
    await store.write(
        copy("", "t"),
        *(copy("", [f"result{n}"], 2 + n, 5, job="check", job_facets=TEST_JOB) for n in range(250)),
    )
    async with pool.snapshot() as snapshot:
        assert [each.name for each in await activity.lately_written(snapshot, 2)] == ["t"]


async def test_a_reader_of_a_removed_column_is_found_behind_many_edges_to_another(store, pool):
    def derived(name, source):
        return table(name, columnLineage={"fields": {"x": {"inputFields": [mention(source, field="x")]}}})

    def shaped(*fields):
        return table("a", schema={"fields": [{"name": each, "type": "int"} for each in fields]})

    await store.write(
        *(copy("", [shaped(*fields)], 1 + n, n) for n, fields in enumerate(("xy", "y"))),
        *(copy("a", [derived("b", "a")], 10 + n, job=f"j{n}") for n in range(40)),
        copy("b", [derived("c", "b")], 3, job="last"),
    )
    async with pool.snapshot() as snapshot:
        (removal,) = await changes.column_changes(snapshot, datetime(2000, 1, 1, tzinfo=UTC), 5, 2)
    assert [each.name for each in removal.still_read_by] == ["b", "c"]


async def test_a_job_is_found_in_the_last_of_many_namespaces(store, pool):
    await store.write(*(job_event(namespace=f"team{n:03}") for n in range(250)))
    async with pool.snapshot() as snapshot:
        assert await jobs.jobs_named(snapshot, "bake", "team249") == [Node("team249", "bake")]


async def test_a_last_part_is_found_behind_any_number_of_names_that_search_ranks_higher(store, pool):
    await store.write(
        *(copy("", [f"rye{n}"], 10 + n, job=f"rye{n}") for n in range(1001)),
        copy("", ["checks.rye"], job="nightly.rye", job_facets=TEST_JOB),
    )
    async with pool.snapshot() as snapshot:
        assert await jobs.jobs_named(snapshot, "rye", None) == [Node("bakery", "nightly.rye")]
        assert await resolve.resolve(snapshot, "rye") == Node("warehouse", "checks.rye")


async def test_the_page_suggests_a_table_behind_many_temporary_ones(store, own_url):
    await apply(store, "[[dataset]]\nname = 'orders'\ntemporary = true")
    await store.write(copy("", [*(dataset("orders", f"scratch{n}") for n in range(70)), "dw.orders"]))
    async with served(own_url) as client:
        assert (
            "dw.orders"
            in await (await client.get("/search", params={"q": "orders", "kind": "dataset"})).text()
        )
