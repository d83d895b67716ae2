"""Storage follows what is distinct, and is linear in the size of an event."""

import json

from tests.store.relations.build import ask, child_of, copy, links, mention, table
from tests.support.events import facet, run_id

HISTORY = {
    "events",
    "packs",
    "event_counts",
    "runs",
    "run_datasets",
    "run_evidence",
    "job_version_runs",
    "writes",
    "migrations",
}


async def table_sizes(store):
    tables = "SELECT tablename FROM pg_tables WHERE schemaname = 'store' AND tablename !~ '^period'"
    names = set(await ask(store, tables)) - HISTORY
    return {name: await store.value(f"SELECT count(*) FROM store.{name}") for name in names}


async def test_a_thousand_identical_runs_add_no_row(store):
    target = table(
        "t",
        schema={"fields": [{"name": "id", "type": None}]},
        columnLineage={"fields": {"id": {"inputFields": [mention("a", field="id")]}}},
        symlinks=links("TABLE", "db.t"),
        lifecycleStateChange={"lifecycleStateChange": "OVERWRITE"},
        dataQualityAssertions={"assertions": [{"assertion": "unique", "success": True}]},
    )
    stated = {"lineage": facet(entries=[mention("u", type="DATASET", inputs=[mention("a", type="DATASET")])])}

    async def run(numbers):
        await store.write(*[copy("abcdef", "", n, n // 4, "START") for n in numbers])
        await store.write(*[copy("", [target], n, n // 4, job_facets=stated) for n in numbers])

    await run([0])
    once = await table_sizes(store)
    for start in range(1, 1001, 200):
        await run(range(start, start + 200))
    assert await table_sizes(store) == once | {"expected_writes": 1}  # it has a rhythm by now


async def test_a_thousand_inputs_and_outputs_are_stored_and_walked_without_pairing_them(store):
    inputs, outputs = ([f"{side}{n}" for n in range(1000)] for side in "io")
    await store.write(copy(["top"], inputs, 1), copy(inputs, outputs, 2))
    assert max((await table_sizes(store)).values()) < 4000
    assert await store.value("SELECT count(*) FROM lineage.downstream('warehouse', 'top')") == 2000


async def test_wide_runs_that_name_one_dataset_at_a_time_leave_one_set_behind(store):
    for n in range(40):
        for run in (1, 2):
            await store.write(copy([f"i{n}"], [f"o{n}"], run, n, "RUNNING"))
    assert await store.value("SELECT count(*) FROM lineage.dataset_edges") == 40 * 40
    assert (await table_sizes(store))["job_version_datasets"] <= 80 + 2 + 4  # and the two narrow ones


async def test_ten_thousand_columns_make_ten_thousand_rows(store):
    names = [f"c{n}" for n in range(10_000)]
    fields = {name: {"inputFields": [mention("a", field=name)]} for name in names}
    wide = table("t", schema={"fields": [{"name": name} for name in names]}, columnLineage={"fields": fields})
    await store.write(copy("a", [wide]))
    sizes = await table_sizes(store)
    assert (sizes["fields"], sizes["column_edges"]) == (10_000, 10_000)
    assert await ask(store, "SELECT field FROM lineage.column_upstream('warehouse', 't', 'c77')") == ["c77"]


async def test_a_few_edges_of_a_wide_event_are_found_without_pairing_the_rest(store):
    inputs, outputs = ([f"{side}{n}" for n in range(300)] for side in "io")
    await store.write(copy(inputs, outputs))

    def most_rows(node):
        return max([node["Actual Rows"] * node["Actual Loops"], *map(most_rows, node.get("Plans", ()))])

    await store.connection.execute("ANALYZE")  # or the plan depends on when autovacuum last ran
    plan = await store.value("EXPLAIN (ANALYZE, FORMAT JSON) SELECT * FROM lineage.dataset_edges LIMIT 10")
    assert most_rows(json.loads(plan)[0]["Plan"]) < 2000


async def test_wide_versions_of_a_job_give_each_edge_once(store):
    inputs = [f"i{n}" for n in range(60)]
    await store.write(copy(inputs, "ab", 1, 1), copy(inputs[1:], "bc", 2, 2))

    found = await store.rows("""
        SELECT target_name, count(*), count(*) FILTER (WHERE is_current) AS current
        FROM lineage.dataset_edges GROUP BY 1 ORDER BY 1""")
    assert [tuple(row.values()) for row in found] == [("a", 60, 60), ("b", 60, 59), ("c", 59, 59)]


async def test_a_runs_children_are_found_without_reading_other_runs(store):
    await store.write(*[copy("", "", n, run_facets={"parent": child_of(n // 2)}) for n in range(2, 3000)])
    await store.connection.execute("ANALYZE")

    plan = f"EXPLAIN (ANALYZE, FORMAT JSON) SELECT * FROM lineage.runs WHERE parent_run_id = '{run_id(7)}'"
    assert "runs_by_parent" in (found := await store.value(plan))
    assert json.loads(found)[0]["Plan"]["Actual Rows"] == 2
