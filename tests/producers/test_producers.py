"""What each producer's module says, and what an unknown producer gets."""

import re
from pathlib import Path

import pytest

from ingester.producers import ALL, Consumer, is_local_name, producer_of

TOOLS = [each.integration for each in ALL if not each.is_a_store]
OPENLINEAGE = "https://github.com/OpenLineage/OpenLineage/tree/1.53.0"


@pytest.mark.parametrize(
    ("integration", "url", "known_as"),
    [
        ("spark", None, "SPARK"),
        (None, f"{OPENLINEAGE}/integration/spark", "SPARK"),
        ("AIRFLOW", f"{OPENLINEAGE}/integration/spark", "AIRFLOW"),
        ("OURS", f"{OPENLINEAGE}/integration/spark", ""),
        (None, f"{OPENLINEAGE}/integration/dagster", "DAGSTER"),
        (None, "https://github.com/debezium/debezium/v3.2.0", "DEBEZIUM"),
        (None, "sqlmesh-openlineage", "SQLMESH"),
        (None, "x" * 9000 + "/integration/flink", "FLINK"),
        (None, None, ""),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_the_job_type_comes_before_the_url(integration, url, known_as):
    assert producer_of(integration, url).integration == known_as


def test_an_unknown_producer_gets_the_general_rules():
    unknown = producer_of("OURS")
    assert unknown.restarts
    assert unknown.dropped_name("/wh/dw.db/dw.db/t") == "/wh/dw.db/dw.db/t"
    assert unknown.asserted_as("shop.fresh") == ("shop.fresh",)
    assert unknown.sources_of("p.0", "p.s.a", ["s.a", "s.b"], ["p.s.a"]) == ["s.a", "s.b"]


@pytest.mark.parametrize(
    ("sent", "meant"),
    [
        ("/wh/dw.db/dw.db/t", "/wh/dw.db/t"),
        ("dw.db/dw.db/t", "dw.db/t"),
        *((name, name) for name in ("/wh/dw/dw/t", "/wh/a.db/b.db/t", "dw.db/dw.db", "dw.db/dw.db/t/u")),
    ],
)
def test_spark_doubles_only_a_databases_folder(sent, meant):
    assert producer_of("SPARK").dropped_name(sent) == meant


@pytest.mark.parametrize(
    ("namespace", "name", "is_local"),
    [
        ("kafka://bus", "default_catalog.default_database.src", True),
        ("kafka://bus", "`default_catalog`.`mine`.`src`", True),
        ("postgres://pg", "default_catalog.default_database.src", True),
        ("kafka://bus", "hive.shop.src", False),
        ("starrocks://fe", "default_catalog.shop.orders", False),
    ],
)
def test_flinks_default_catalog_is_local_to_a_job(namespace, name, is_local):
    assert is_local_name(namespace, name) is is_local


@pytest.mark.parametrize(
    ("topic", "sources"),
    [
        ("eu.shop.public.loans", ["public.loans"]),
        ("eu.shop.public.fines", ["db.public.fines"]),
        ("eu.shop.loans", None),
        ("other.public.loans", ["public.loans"]),
        ("other.db.public.fines", ["db.public.fines"]),
        ("public.loans", None),
    ],
)
def test_a_debezium_topic_has_the_table_of_its_name_and_any_other_may_have_all(topic, sources):
    tables = ["public.loans", "old.loans", "db.public.fines"]
    assert producer_of("DEBEZIUM").sources_of("eu.shop.0", topic, tables, [topic]) == (sources or tables)


def test_dbts_exposures_are_known_by_their_ids():
    consumers = producer_of("DBT").consumers
    sent = [{"unique_id": "exposure.shop.a", "name": "a", "type": "ml"}, {"unique_id": None, "name": "b"}]
    assert consumers({"exposures": sent}) == [Consumer("exposure.shop.a", "ML"), Consumer("b", None)]
    assert [consumers({"exposures": wrong}) for wrong in (None, "a", ["a"], [{"name": 1}])] == [None] * 4


def test_a_feature_view_feeds_only_its_own_online_store():
    feast, inputs, stores = producer_of("FEAST"), ["a", "a_source", "b"], ["online_store_a", "online_store_b"]
    assert [feast.sources_of("materialize_p", each, inputs, stores) for each in stores] == [["a"], ["b"]]
    assert feast.sources_of("materialize_p", stores[0], inputs[:2], stores[:1]) == inputs[:2]


@pytest.mark.parametrize(
    ("job", "is_partial"),
    [
        ("app.overwrite_partitions_dynamic.db_t", True),
        ("app.execute_merge_into_command.t", True),
        ("app.overwrite_by_expression.db_t", False),
        ("replace_data.atomic_replace_table_as_select.t", False),
    ],
)
def test_sparks_plan_node_tells_an_overwrite_of_some_rows(job, is_partial):
    assert producer_of("SPARK").rewrites_rows(job) is is_partial


def test_debezium_spells_a_table_as_kafka_allows_and_its_sink_a_topic_as_sql_does():
    sources_of = producer_of("DEBEZIUM").sources_of
    assert sources_of("p.0", "p.s.a_b", ["s.a$b", "s.c"], []) == ["s.a$b"]
    assert sources_of("sink.0", "db.public.p_s_a", ["p.s.a", "p.s.c"], []) == ["p.s.a"]


def test_general_code_names_no_producer():
    """Comments may, and so may sample data and the list of SQL dialects."""
    root, word = Path(__file__).parents[2], re.compile(rf"""['"](?:{"|".join(TOOLS)})\b[\w.]*['"]""", re.I)
    files = [
        *root.glob("schemas/sql/**/*.sql"),
        *root.glob("ingester/**/*.sql"),
        *root.glob("ingester/**/*.py"),
    ]
    own = [
        each
        for each in files
        if not {"producers", "demo", "sql"} & {each.parent.name} or each.suffix == ".sql"
    ]
    assert [each.name for each in own if word.search(each.read_text())] == []
