"""What is read from one facet, or from a facet in its event."""

import pytest

from ingester.facets import NORMALISERS
from ingester.model.events import Facet
from ingester.model.ids import name_id
from ingester.model.merge import readings
from ingester.parsing.shapes import WrongShape


def parsed(place, name, **body):
    return Facet("", place, name, b"", b"", NORMALISERS[place, name](body, set()), False, (), 0)


def column_lineage(name, field="kg"):
    source = {"namespace": "db", "name": name, "field": field}
    return parsed("dataset", "columnLineage", fields={"kg": {"inputFields": [source]}})


@pytest.mark.parametrize(
    ("source", "inputs", "meant"),
    [
        ("raw.rye", ["shop.raw.rye", "shop.mart.rye"], "shop.raw.rye"),
        ("rye", ['"SHOP"."RAW"."RYE"'], '"SHOP"."RAW"."RYE"'),
        ("rye", ["shop.raw.rye", "shop.mart.rye"], "rye"),
        ("rye", ["rye", "shop.raw.rye"], "rye"),
        ("rye", ["Rye"], "rye"),
        ("rye", ["shop.raw.dark_rye", "/lake/shop.rye"], "rye"),
        ("own", ["shop.own"], "own"),
        ("READ_PARQUET", ["shop.raw.rye"], None),
        ("shop.public.unnest", [], None),
        ("", [], None),
        ("read_csv('in/a.csv')", [], None),
        ("in/a (1)", [], "in/a (1)"),
        ("range", ["shop.raw.range"], "shop.raw.range"),
        ("shop.raw.range", [], "shop.raw.range"),
        ("read_receipts", [], "read_receipts"),
    ],
)
def test_a_source_in_column_lineage_means(source, inputs, meant):
    listed = readings.Inputs({name_id("db", name): ("db", name) for name in inputs})
    read = readings.read_sources(column_lineage(source), "db", "own", listed)
    expected = column_lineage(meant) if meant else parsed("dataset", "columnLineage", fields={})
    assert read.normal == expected.normal


@pytest.mark.parametrize(
    ("namespace", "sent", "read"),
    [
        ("snowflake://a", '"KG"', "KG"),
        ("snowflake://a", '"kg"', '"kg"'),
        ("postgresql://a", '"kg"."Net"', 'kg."Net"'),
        ("hive://a", "`Kg`", "Kg"),
        ("hive://a", "`a.b`", "`a.b`"),
        ("hive://a", 'sum("é")', 'sum("é")'),
    ],
)
def test_a_schema_loses_only_the_quotes_that_make_no_difference(namespace, sent, read):
    one, other = (parsed("dataset", "schema", fields=[{"name": name}]) for name in (sent, read))
    assert readings.read_schema(one, namespace).normal["content"] == other.normal["content"]


@pytest.mark.parametrize(
    ("query", "tables"),
    [
        ("INSERT OVERWRITE TABLE farm.milk PARTITION (day = '1') SELECT 1", ["milk"]),
        ("insert overwrite `farm`.`Milk`\npartition(day) select 1; insert overwrite eggs select 1", ["milk"]),
        ("LOAD DATA INPATH 'a' OVERWRITE INTO TABLE milk PARTITION (day = 1)", ["milk"]),
        ("INSERT INTO milk (a, b) REPLACE WHERE day = 1 SELECT 1, 2", ["milk"]),
        ("ALTER TABLE milk DROP IF EXISTS PARTITION (day = 1)", ["milk"]),
        ("/* tidy */ DELETE FROM farm.milk WHERE note = 'a; b';", ["milk"]),
        ("MERGE INTO milk m USING cows c ON m.id = c.id WHEN MATCHED THEN DELETE", ["milk"]),
        ("WITH c AS (SELECT (1)) MERGE INTO milk USING c ON true WHEN MATCHED THEN DELETE", ["milk"]),
        ("INSERT OVERWRITE `old farm`.`milk` PARTITION (day) SELECT 1", ["milk"]),
        ("DELETE FROM milk; INSERT INTO milk SELECT 1", []),
        ("INSERT OVERWRITE milk SELECT rank() OVER (PARTITION BY day) FROM cows PARTITION (p0)", []),
        ("CREATE TABLE milk PARTITIONED BY (day) AS SELECT 'INTO t PARTITION (a)'", []),
        (
            "-- INSERT OVERWRITE milk PARTITION (day)\nINSERT OVERWRITE milk /* PARTITION (day) */ SELECT 1",
            [],
        ),
    ],
)
def test_sql_that_names_a_partition_writes_part_of_its_table(query, tables):
    assert list(parsed("job", "sql", query=query).normal.get("partly_written", ())) == tables


def entity(name, *inputs, type="DATASET"):
    return {"type": type, "inputs": list(inputs), **({"namespace": "db", "name": name} if name else {})}


def job(name, *inputs):
    return entity(name, *inputs, type="JOB")


def test_lineage_passes_through_jobs_and_only_through_those_that_it_names():
    entries = [job(None, entity("a"), job("x")), job("x", entity("b"), job(None)), job("y", entity("c"))]
    normal = parsed("job", "lineage", entries=[*entries, entity("t", job(None))]).normal
    names = {id: name for id, _, name in normal["names"]}
    assert sorted((names[t], names[s]) for t, s in normal["stated"] if s) == [("t", "a"), ("t", "b")]


def test_lineage_whose_pairs_would_fill_the_memory_has_the_wrong_shape():
    entries = [
        job(None, *(entity(f"a{n}") for n in range(800))),
        *(entity(f"t{n}", job(None)) for n in range(800)),
    ]
    with pytest.raises(WrongShape):
        parsed("job", "lineage", entries=entries)
