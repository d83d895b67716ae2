"""What producers say in their own way gives the right answer, in any order."""

import json
from datetime import UTC, datetime, timedelta
from random import Random

import pytest

from ingester.model.merge.quoting import QUOTED_CASE
from ingester.operations import prune
from tests.operations.test_prune import dangling
from tests.operations.test_rebuild import run_rebuild
from tests.projector.scratch import assert_as_from_scratch
from tests.projector.test_future import in_2062, until_due
from tests.store.relations.build import ask, backwards, copy, links, mention, moment, table
from tests.store.relations.compare import assert_as_modelled
from tests.store.relations.model import History
from tests.store.relations.quirks import IGNORING, LINKED, linked_event, quirky_event
from tests.store.relations.respell import apply
from tests.store.relations.test_names_any_order import assert_as_if_derived_afresh, assert_named_as_modelled
from tests.store.relations.test_spellings import CANONICAL, sent
from tests.support.events import dataset, facet

OVERWRITE = {"lifecycleStateChange": "OVERWRITE"}


@pytest.mark.parametrize("is_reversed", [False, True])
async def test_the_reported_cases_get_their_right_answers(store, test_data, is_reversed):
    folder = test_data / "cases/producers"
    checks = json.loads((folder / "checks.json").read_text())
    names = sorted(checks)
    events = [line for name in names for line in (folder / name).read_bytes().splitlines()]
    await (backwards(store, *events) if is_reversed else store.write(*events))
    asked = [(name, check) for name in names for check in checks[name]]
    answers = [(name, sorted(await ask(store, check["sql"]))) for name, check in asked]
    assert answers == [(name, sorted(check["expected"])) for name, check in asked]


@pytest.mark.parametrize("seed", range(8))
async def test_any_order_and_batching_of_quirky_events_gives_the_model(store, seed):
    dice, events = Random(seed), [quirky_event(100 * seed + n) for n in range(20)]
    left = dice.sample(events + events[::3], len(events + events[::3]))
    while left:
        size = dice.choice([1, 3, 20])
        await store.write(*left[:size])
        left = left[size:]
    await assert_as_modelled(store, history := History(events))
    await assert_named_as_modelled(store, history)
    await assert_as_from_scratch(store)


@pytest.mark.parametrize("seed", range(16))
async def test_chains_rings_and_warehouses_give_the_names_of_the_model(store, seed):
    dice = Random(seed)
    events = [linked_event(100 * seed + n) for n in range(dice.choice([8, 16]))]
    written, rules = [], ""
    for event in dice.sample(events, len(events)):
        if dice.random() < 0.15:
            await apply(store, rules := dice.choice([IGNORING, ""]))
        await store.write(event)
        written.append(event)
        await assert_named_as_modelled(store, history := History(written, rules))
    await assert_as_if_derived_afresh(store)
    starts = "SELECT namespace, name FROM store.datasets WHERE id = ANY (store.nodes_named($1, $2))"
    for name in set(LINKED) & history.names.nodes.keys():
        assert set(await ask(store, starts, *name)) == history.nodes_named(name), name


@pytest.mark.parametrize("seed", range(2))
async def test_a_rebuild_reads_quirky_events_the_same_and_a_prune_leaves_nothing_dangling(store, seed):
    await store.write(*(events := [quirky_event(1000 + 100 * seed + n) for n in range(24)]))
    await run_rebuild(store)
    await assert_as_modelled(store, History(events))
    for cutoff in (10, 99):
        async for _ in prune.prune(store.connection, moment(cutoff), step_size=7):
            pass
        assert not await dangling(store)
        await assert_as_from_scratch(store)


@pytest.mark.parametrize("others", [0, 200])
async def test_rules_give_the_same_names_whether_they_change_many_or_few(store, others):
    events = [*map(linked_event, range(300, 330)), copy([f"other {n}" for n in range(others)], "", 999)]
    await store.write(*events)
    for rules in (IGNORING, ""):
        await apply(store, rules)
        await assert_named_as_modelled(store, History(events, rules))
        await assert_as_if_derived_afresh(store)


async def test_a_chain_of_aliases_is_followed_to_its_end_and_a_ring_takes_its_least_name(store):
    await backwards(store, *(sent("odd", a, ("TABLE", "odd", b)) for a, b in ("ab", "bc", "cd", "zy", "yz")))
    assert await ask(store, CANONICAL) == [("odd", "d"), ("odd", "y")]


async def test_a_table_joins_the_namesake_of_its_location_and_no_other_table_in_that_folder(store):
    path, athena = ("s3://silo", "db/rye"), "awsathena://a"
    await backwards(
        store,
        sent(*path, ("TABLE", "hive://meta", "db.rye")),
        *(sent(athena, f"c.db.{name}", ("TABLE", *path)) for name in ("rye", "rye_as_text")),
    )
    assert await ask(store, CANONICAL) == [(athena, "c.db.rye_as_text"), ("hive://meta", "db.rye")]


async def test_a_rest_catalogs_name_is_canonical_until_a_second_warehouse_has_it(store):
    def written(bucket, warehouse):
        event = sent(f"s3://{bucket}", "rye", ("TABLE", "https://rest", "db.rye"))
        event["dataset"]["facets"]["catalog"] = facet(type="rest", warehouseUri=warehouse)
        return event

    await store.write(written("prod", "prod"), written("prod-moved", "prod/"))
    assert await ask(store, CANONICAL) == [("https://rest", "db.rye")]
    await store.write(written("dev", "dev"))
    assert await ask(store, CANONICAL) == [("s3://dev", "rye"), ("s3://prod", "rye")]


async def test_a_name_local_to_a_job_can_be_looked_up(store):
    local = "kafka://bus", "default_catalog.default_database.src"
    await store.write(*(sent(local[0], topic, ("TABLE", *local)) for topic in "ab"))
    assert await ask(store, "SELECT name FROM lineage.canonical($1, $2)", *local) == ["a", "b"]


async def test_a_rule_has_wrong_symlinks_ignored(store):
    await store.write(*(sent("kafka://bus", topic, ("TABLE", "odd", "t")) for topic in "ab"))
    await apply(store, "[[dataset]]\nnamespace = 'kafka://bus'\nignore_symlinks = true")
    assert await ask(store, CANONICAL) == [("kafka://bus", "a"), ("kafka://bus", "b")]
    assert await ask(store, "SELECT name FROM lineage.canonical('odd', 't')") == []


async def test_a_symlink_or_type_from_the_future_counts_once_it_is_due_or_sent_in_time(store):
    nodes = "SELECT name, is_temporary FROM lineage.canonical('warehouse', $1)"
    facets = {"symlinks": links("TABLE", "t"), "datasetType": {"datasetType": "TEMPORARY"}}
    soon = (datetime.now(UTC) + timedelta(days=1, seconds=2)).isoformat()
    await store.write(copy("", [table("a", **facets)]) | {"eventTime": soon}, copy("", "t", 2))
    assert await ask(store, nodes, "a") + await ask(store, nodes, "t") == [("a", False), ("t", False)]
    await until_due(store)
    assert await ask(store, nodes, "a") == [("t", True)]

    linking = copy("", [table("b", symlinks=links("TABLE", "u"))], 3)
    await store.write(copy("", "b", 4), in_2062(linking))
    assert await ask(store, nodes, "b") == [("b", False)]
    await store.write(linking | {"eventTime": "2025-12-01T00:00:00Z"})
    assert await ask(store, nodes, "b") == [("u", False)]


async def test_an_exposure_is_a_dashboard_downstream_of_each_model_and_nobody_writes_it(store):
    def model(source, name, run, *exposures):
        listed = {"exposures": [{"unique_id": each, "name": "x", "type": "notebook"} for each in exposures]}
        kind = {"jobType": facet(integration="DBT", jobType="MODEL")}
        return copy(source, [table(name, dbt_exposures=listed)], run, run, job=name, job_facets=kind)

    await backwards(store, model("a", "m", 1, "board"), model("b", "n", 2, "board"))
    upstream = "SELECT name FROM lineage.upstream('bakery', 'board', current => true) ORDER BY 1"
    assert await ask(store, upstream) == ["a", "b", "m", "n"]
    facts = """SELECT last_written_at, body FROM lineage.datasets
               JOIN lineage.dataset_facets USING (namespace, name) WHERE name = 'board'"""
    assert await ask(store, facts) == [(None, {"datasetType": "DASHBOARD", "subType": "NOTEBOOK"})]
    await store.write(model("b", "n", 3, "another"))
    assert await ask(store, upstream) == ["a", "m"]


@pytest.mark.parametrize(("integration", "dropped"), [("SPARK", 2), ("HIVE", 1)])
async def test_sparks_drop_with_the_database_doubled_drops_the_real_table(store, integration, dropped):
    drop = {"lifecycleStateChange": facet(lifecycleStateChange="DROP")}
    kind = {"jobType": facet(integration=integration)}
    await backwards(
        store,
        copy("a", [dataset("/wh/dw.db/rye", "file")]),
        copy("", [dataset("/wh/dw.db/dw.db/rye", "file", facets=drop)], 2, 5, job="drop", job_facets=kind),
    )
    assert await store.value("SELECT count(dropped_at) FROM lineage.datasets") == dropped


async def test_the_alias_of_such_a_drop_is_no_other_table(store):
    def spend(warehouse, **facets):
        alias = {"namespace": f"file:{warehouse}", "name": "dw.spend", "type": "TABLE"}
        return dataset(
            f"{warehouse}/dw.db/spend", "file", facets=facets | {"symlinks": facet(identifiers=[alias])}
        )

    drop = spend("/wh/dw.db", lifecycleStateChange=facet(lifecycleStateChange="DROP"))
    await backwards(store, copy("", [spend("/wh")]), copy("", [drop], 2, 5))
    names = "SELECT DISTINCT canonical_namespace, canonical_name, dropped_at FROM lineage.datasets"
    assert await ask(store, names) == [("file:/wh", "dw.spend", moment(5))]
    await assert_as_from_scratch(store)


async def test_columns_and_tables_agree_on_which_stores_mind_the_case_in_quotes(store):
    stores = "SELECT unnest(scheme || synonyms), quoted FROM store.systems WHERE quoted <> 'any'"
    assert dict(await ask(store, stores)) == QUOTED_CASE


async def test_a_walk_takes_a_column_with_quotes_that_make_no_difference(store):
    source = {"namespace": "snowflake://acme", "name": "A"}
    fields = {new: {"inputFields": [source | {"field": old}]} for new, old in (("x", "KG"), ("y", '"kg"'))}
    await store.write(copy("", [table("t", columnLineage={"fields": fields})]))
    walk = "SELECT field FROM lineage.column_downstream('snowflake://acme', 'a', $1)"
    found = [await ask(store, walk, each) for each in ("kg", '"KG"', "`kg`", '"kg"')]
    assert found == [["x"], ["x"], ["x"], ["y"]]


async def test_of_metrics_with_one_capture_date_the_last_sent_count(store):
    counts = [{"rowCount": n, "captureDate": moment(1).isoformat()} for n in range(1, 9)]
    await backwards(
        store, *(copy([table("t", dataQualityMetrics=e)], "", n, n) for n, e in enumerate(counts, 1))
    )
    assert await ask(store, "SELECT row_count, row_count_at FROM lineage.datasets") == [(8, moment(1))]


async def test_an_overwrite_is_partial_wherever_its_run_says_so(store):
    def overwrites(name, run, **facets):
        return copy("b", [table(name, lifecycleStateChange=OVERWRITE, **facets)], run, 5, job="refill")

    query = {"sql": facet(query="INSERT OVERWRITE t PARTITION (day = 1) SELECT 1")}
    own = {"fields": {"x": {"inputFields": [mention("u", field="x")]}}}
    await backwards(
        store,
        copy("a", "tuv"),
        *(copy("b", "", 2, 4, "START", "refill", job_facets=query), overwrites("t", 2)),
        *(overwrites("u", 3, columnLineage=own), overwrites("v", 4)),
    )
    lasting = (
        "SELECT target_name FROM lineage.dataset_edges WHERE source_name = 'a' AND is_current ORDER BY 1"
    )
    assert await ask(store, lasting) == ["t", "u"]


@pytest.mark.parametrize(("named", "sources"), [("bake", ["a"]), ("another", [])])
async def test_an_events_own_job_may_be_named_in_only_one_place_of_its_lineage(store, named, sources):
    entries = [
        {"type": "JOB", "inputs": [mention("a", type="DATASET")]},
        mention("t", type="DATASET", inputs=[{"type": "JOB", "namespace": "bakery", "name": named}]),
    ]
    await store.write(copy("az", "t", job_facets={"lineage": facet(entries=entries)}))
    await run_rebuild(store)
    assert await ask(store, "SELECT name FROM lineage.upstream('warehouse', 't')") == sources
