"""/lineage, /column-lineage and /runlineage/upstream."""

import pytest

from tests.http.api.marquez.support import PG, edges, names
from tests.store.relations.build import copy, mention, table
from tests.store.relations.respell import apply
from tests.support.events import dataset, run_id


def ids(answer):
    return {each["id"] for each in answer["graph"]}


def test_a_table_is_one_node_under_the_name_that_was_asked_for(platform):
    table_id, path_id = "dataset:file:/lake/ice:gold.vip", "dataset:file:/lake/ice/gold/vip"
    by_table, by_path = (ids(platform("lineage", nodeId=each)) for each in (table_id, path_id))
    assert (by_table - by_path, by_path - by_table) == ({table_id}, {path_id})
    assert f"dataset:{PG}:shop.landing.orders" in by_table
    assert not [each for each in by_table if "127.0.0.1" in each or "fx.csv" in each]


def test_each_edge_is_at_both_its_ends_and_agrees_with_the_jobs(platform):
    graph = platform("lineage", nodeId=f"dataset:{PG}:shop.landing.orders")["graph"]
    into, out_of = ([edge for node in graph for edge in node[side]] for side in ("inEdges", "outEdges"))
    assert sorted(map(str, into)) == sorted(map(str, out_of)) != []
    for job in (each for each in graph if each["type"] == "JOB"):
        inputs = [f"dataset:{each['namespace']}:{each['name']}" for each in job["data"]["inputs"]]
        assert inputs == [each["origin"] for each in job["inEdges"]]


async def test_depth_counts_jobs_and_each_has_all_its_datasets(store, ask):
    await store.write(
        copy("", "a", 1, job="load"),
        copy("a", "b", 2, job="first"),
        copy("bx", "c", 3, job="second"),
        copy("c", "d", 4, job="third"),
        copy("a", "s", 5, job="sibling"),
        copy("b", "", 6, job="check"),
    )
    own = {("a", "first"), ("first", "b")}
    near = {("load", "a"), ("a", "sibling"), ("sibling", "s"), ("b", "check")}
    near |= {("b", "second"), ("x", "second"), ("second", "c")}
    for start in ("dataset:warehouse:b", "job:bakery:first"):
        assert edges(await ask("lineage", nodeId=start, depth=0)) == own
        assert edges(await ask("lineage", nodeId=start, depth=1)) == own | near
        assert edges(await ask("lineage", nodeId=start)) == own | near | {("c", "third"), ("third", "d")}


async def test_the_graph_is_the_current_one_and_a_failed_run_changes_nothing(store, ask):
    await store.write(copy("a", "z", 1, 0), copy("b", "z", 2, 1), copy("c", "z", 3, 2, type="FAIL"))
    for start in ("dataset:warehouse:z", "job:bakery:bake"):
        assert edges(await ask("lineage", nodeId=start)) == {("b", "bake"), ("bake", "z")}
    assert names((await ask("namespaces", "bakery", "jobs", "bake"))["inputs"]) == ["b"]
    assert ids(await ask("lineage", nodeId="dataset:warehouse:a")) == {"dataset:warehouse:a"}


async def test_a_sites_rules_hide_temporary_datasets_and_join_jobs(store, ask):
    await store.write(copy("a", ["tmp"], 1, job="stage"), copy(["tmp"], "b", 2, 1, job="query_1"))
    await store.write(copy("b", "c", 3, 2, job="query_2"))
    await apply(
        store, "[[dataset]]\nname = 'tmp'\ntemporary = true\n[[job]]\nname = 'query_.'\nto_name = 'queries'"
    )
    graph = await ask("lineage", nodeId="dataset:warehouse:b")
    assert edges(graph) == {("a", "queries"), ("queries", "b"), ("b", "queries"), ("queries", "c")}
    runs = await ask("namespaces", "bakery", "jobs", "queries", "runs")
    assert [each["id"] for each in runs["runs"]] == [run_id(3), run_id(2)]


async def test_a_graph_past_the_limit_is_cut_and_says_so(store, ask):
    await store.write(*(copy([f"t{n}"], [f"t{n + 1}"], n + 1, n, job=f"j{n}") for n in range(30)))
    assert "truncated" not in await ask("lineage", nodeId="dataset:warehouse:t30", depth=10)
    cut = await ask("lineage", nodeId="dataset:warehouse:t30", depth=100)
    assert (cut["truncated"], len(edges(cut))) == (True, 40)
    assert ("j29", "t30") in edges(cut)
    runs = await ask("runlineage", "upstream", runId=run_id(30), depth=100)
    assert (runs["truncated"], len(runs["runs"])) == (True, 20)
    assert "depth" in (await ask("lineage", nodeId="dataset:warehouse:t30", depth=101, status=400))["message"]


@pytest.mark.parametrize(
    ("namespace", "name"),
    [
        ("kafka://a:9092", "b:c"),
        ("arn:aws:glue:eu:123", "table/x#1"),
        ("a b+c", "{d}/%2F é?"),
        ("s3://b", "/"),
    ],
)
async def test_any_name_works_in_a_path_and_a_node_id(store, ask, namespace, name):
    source = {"fields": {"x:y": {"inputFields": [mention("a", field="f")]}}}
    output = table(name, columnLineage=source) | {"namespace": namespace}
    await store.write(copy("a", [output], job=name, namespace=namespace))
    for kind in ("dataset", "job"):
        assert (await ask("namespaces", namespace, f"{kind}s", name))["name"] == name
        assert f"{kind}:{namespace}:{name}" in ids(await ask("lineage", nodeId=f"{kind}:{namespace}:{name}"))
    field = f"datasetField:{namespace}:{name}:x:y"
    assert ids(await ask("column-lineage", nodeId=field)) == {field, "datasetField:warehouse:a:f"}
    await ask("column-lineage", nodeId=f"{field}z", status=404)


async def test_a_fields_in_edges_start_at_the_field_as_marquezs_ui_expects(store, ask):
    how = [{"type": "DIRECT", "subtype": "AGGREGATION"}]
    sources = {"fields": {"total": {"inputFields": [mention("a", field="price", transformations=how)]}}}
    schema = {"fields": [{"name": "total", "type": "int"}]}
    await store.write(copy("a", [table("b", columnLineage=sources, schema=schema)]))
    price, total = (await ask("column-lineage", nodeId="dataset:warehouse:b"))["graph"]
    assert price["outEdges"] == [{"origin": price["id"], "destination": total["id"]}]
    assert total["inEdges"] == [{"origin": total["id"], "destination": price["id"]}]
    assert total["data"]["fieldType"] == "int"
    (column,) = (await ask("namespaces", "warehouse", "datasets", "b"))["columnLineage"]
    assert (column["name"], column["inputFields"][0]["transformationDescription"]) == ("total", "AGGREGATION")


async def test_upstream_runs_are_those_that_wrote_what_was_read(store, ask):
    await store.write(
        copy("a", "b", 1, 0, job="early"),
        copy("a", "b", 2, 1, job="early", type="FAIL"),
        copy([dataset("b")], "c", 3, 2, job="middle"),
        copy("a", "b", 4, 3, job="early"),
        copy("c", "d", 5, 4, job="late"),
    )
    runs = (await ask("runlineage", "upstream", runId=run_id(5)))["runs"]
    found = [(each["run"]["id"], each["inputs"][0]["producedByRunId"]) for each in runs]
    assert found == [(run_id(5), run_id(3)), (run_id(3), run_id(1)), (run_id(1), None)]
    assert len((await ask("runlineage", "upstream", runId=run_id(5), depth=1))["runs"]) == 2
    for run, writer in ((runs[1], run_id(1)), (runs[2], None)):
        (read,) = run["inputs"]
        version = await ask("namespaces", "warehouse", "datasets", read["name"], "versions", read["version"])
        assert (version["createdByRun"] or {}).get("id") == writer
