"""Which spellings are one dataset, and which must stay apart."""

from collections import Counter
from pathlib import Path
from random import Random

import pytest

from tests.store.relations.build import ask, backwards, copy
from tests.store.relations.model import History
from tests.store.relations.respell import apply
from tests.support.events import dataset, dataset_event, facet

CANONICAL = "SELECT DISTINCT canonical_namespace, canonical_name FROM lineage.datasets ORDER BY 1, 2"
AZURE = "acme.dfs.core.windows.net"

# Namespaces and names, every pair of which is one dataset, and then its normal form.
ONE = [
    (
        ["s3://silo", "S3A://Silo/", "s3n://key:***@silo"],
        ["a/b", "/a//b/", "a/b/day=1/hour=2/"],
        "s3://silo a/b",
    ),
    (["gs://silo", "gcs://silo"], ["a/*", "a/**/part-?.csv", "a/y={1,2}/[0-9]", "a/v=1.2"], "gs://silo a"),
    (["file", "file:", "file://", "FILE:///"], ["/a", "a", "//a/"], "file /a"),
    (["file:/lake/dw", "file:///lake//dw/"], ["dw.orders"], "file:/lake/dw dw.orders"),
    (["hdfs://nn", "hdfs://NN:8020"], ["sales", "sales/day=1"], "hdfs://nn:8020 sales"),
    ([f"abfs://raw@{AZURE}", f"abfss://raw@{AZURE.upper()}"], ["/a"], f"abfss://raw@{AZURE} /a"),
    ([f"wasb://raw@{AZURE}", f"wasbs://raw@{AZURE}"], ["/a"], f"wasbs://raw@{AZURE} a"),
    (["s3://silo"], ["/", "//"], "s3://silo /"),
    (
        [
            "postgres://127.0.0.1",
            "postgresql://[::1]:5432/",
            "postgres://ann@LOCALHOST",
            "postgres://a:b@[::1]",
        ],
        ["shop.LANDING.Revenue", "shop.landing.revenue"],
        "postgres://localhost:5432 shop.landing.revenue",
    ),
    (["snowflake://Acme-Shop"], ["DB.S.T", "db.s.t"], "snowflake://acme-shop db.s.t"),
    (["redshift://c.eu", "redshift://c.eu:5439"], ["D.S.T"], "redshift://c.eu:5439 d.s.t"),
    (["oracle://h", "oracle://h:1521"], ["X.T", "x.t"], "oracle://h:1521 x.t"),
    (["mssql://h", "sqlserver://h:1433"], ["X.T", "x.t", "[X].[t]", '"X"."t"'], "mssql://h:1433 x.t"),
    (
        ["snowflake://a-b", "snowflake://A-B.snowflakecomputing.com:443"],
        ['"D".S."T"', "d.s.t"],
        "snowflake://a-b d.s.t",
    ),
    (["postgres://h"], ['"my-db".S."T"', 'MY-DB."s"."T"'], 'postgres://h:5432 my-db.s."T"'),
    (["kafka://b,A:9092", "kafka://a,b:9092,a", "kafka://b; a"], ["t"], "kafka://a:9092,b:9092 t"),
    (["trino://h", "trino://h:443", "trino://h:8080"], ['c."S".t'], "trino://h:8080 c.s.t"),
    (["db2://h", "db2://h:6789"], ["t"], "db2://h:50000 t"),
    (["crate://h", "crate://h:5432"], ["t"], "crate://h:5432 t"),
    (["unity-catalog"], ["`Main`.s.t", "main.S.t"], "unity-catalog main.s.t"),
    (["bigquery"], ["p.d.T$20260301", "p.d.T$__NULL__", "`p.d.T`"], "bigquery p.d.T"),
    (["models"], ['"db"."S"."t"', "db.S.t"], "models db.S.t"),
    (["s3://silo"], ["a/*.snappy.parquet", "a/part-*", "a/*/*.{csv,gz}"], "s3://silo a"),
    (["s3://silo"], ["a/b_*/day=1", "a/b_*/*.csv"], "s3://silo a/b_*"),
    (["arn:aws:glue:eu-west-1:1"], ["table/db/T", "table/db/t"], "arn:aws:glue:eu-west-1:1 table/db/t"),
    (["kafka://Bus", "kafka://bus:9092"], ["Orders"], "kafka://bus:9092 Orders"),
    (["mysql://h", "mysql://u@h:3306"], ["db.T"], "mysql://h:3306 db.T"),
    (["databricks://h"], ["C.s.T", "c.s.t"], "databricks://h c.s.t"),
    (["https://API.example/", "https://api.example:443"], ["V1"], "https://api.example:443 V1"),
    (["BigQuery", "bigquery"], ["p.d.T"], "bigquery p.d.T"),
    (["Odd://Host/", "odd://u:p@host"], ["T"], "odd://host T"),
]
# No two of these pairs are one dataset.
APART = [
    (
        ["s3://silo"],
        ["t", "t/a_*.csv", "t/b_*.csv", "t/*_a.csv", "t/*.a.csv", "t/{a,b}", "t/party*", "t/`a`", "t/a"],
    ),
    (["snowflake://a", "snowflake://a.eu-west-1"], ["s.t", 's."t"', '"S.T"', "s.t$1"]),
    (["kafka://a", "kafka://a,b", "kafka://a,b:9093", "bigquery"], ["d.t", "d.t$x", "d.t_20260301"]),
    (["s3://silo", "gs://silo", "s3://silo2", "s3://silo/dir"], ["a", "A", "a_b", "a/b", "a/20260301"]),
    (["s3://silo"], ["t", "t/day=1/a.csv", "t/day=1/b.csv", "t/report=final.csv", "t/=1", "t/dGVzdA=="]),
    (["s3://silo"], ["t", "t/report[1].csv", "t/{id}", "t/f?version=2", "/", "table=a", "table=b", "*"]),
    ([f"abfss://raw@{AZURE}", f"abfss://gold@{AZURE}", f"wasbs://raw@{AZURE}", f"abfss://{AZURE}"], ["a"]),
    (["file", "file://server", "file:/server", "file:/Server"], ["/a"]),
    (["postgres://h", "postgres://h:5433", "postgres://h.example", "postgres://127.0.0.10"], ["t"]),
    (["http://h", "https://h", "https://h:80"], ["t", "T", "t/day=1"]),
    (["postgres://h"], ["t", 's."T"', 's."t"', '"s.t"', "t/day=1", "/t", "É", "é"]),
    (["kafka://h", "mysql://h", "bigquery", "odd://h", "warehouse"], ["t", "T", "t/", "t/day=1", "t/*"]),
    (
        ["warehouse", "Warehouse", "s3", "s3a", "odd://a@h", "odd://b@h", "duckdb://A.db", "duckdb://a.db"],
        ["t"],
    ),
]


def sent(namespace, name, *links):
    identifiers = [dict(zip(("type", "namespace", "name"), link, strict=True)) for link in links]
    return dataset_event(dataset(name, namespace, facets={"symlinks": facet(identifiers=identifiers)}))


@pytest.mark.parametrize(("namespaces", "names", "normal"), ONE)
async def test_spellings_of_one_name_take_its_normal_form(store, namespaces, names, normal):
    first, *others = [(namespace, name) for namespace in namespaces for name in names]
    await store.write(sent(*first))
    for never_sent in others:
        assert await ask(store, "SELECT namespace, name FROM lineage.canonical($1, $2)", *never_sent) == [
            first
        ]
    await store.write(*(sent(*each) for each in others))
    assert await ask(store, CANONICAL) == [tuple(normal.split())]


@pytest.mark.parametrize(("namespaces", "names"), APART)
async def test_other_names_stay_apart_and_as_sent(store, namespaces, names):
    pairs = [(namespace, name) for namespace in namespaces for name in names]
    await store.write(*(sent(*each) for each in pairs))
    assert sorted(await ask(store, CANONICAL)) == sorted(pairs)


async def test_a_rule_names_the_datasets_of_two_globs_in_one_folder(store):
    await store.write(*(sent("s3://silo", f"land/{name}_*.csv") for name in ("orders", "tips")))
    assert await ask(store, CANONICAL) == [
        ("s3://silo", "land/orders_*.csv"),
        ("s3://silo", "land/tips_*.csv"),
    ]
    await apply(store, "[[dataset]]\n" r"name = '(land/\w+)_\*\.csv'" "\n" r"to_name = '\1'")
    assert await ask(store, CANONICAL) == [("s3://silo", "land/orders"), ("s3://silo", "land/tips")]


async def test_a_table_comes_before_the_normal_form_and_each_name_gives_its_evidence(store):
    table = "hive://meta", "db.t"
    await backwards(
        store,
        sent("s3a://silo", "/t/day=1", ("TABLE", *table)),
        sent("s3://silo", "t/day=2"),
        sent("hive://meta:9083", "DB.T"),
        sent("hive://meta:9083", "db.t"),
    )
    assert await ask(store, "SELECT namespace, name, evidence FROM lineage.spellings('s3n://silo', 't')") == [
        ("hive://meta:9083", "db.t", ["canonical"]),
        (*table, ["spelling"]),
        ("hive://meta:9083", "DB.T", ["spelling"]),
        ("s3://silo", "t/day=2", ["symlink"]),
        ("s3a://silo", "/t/day=1", ["symlink"]),
    ]


@pytest.mark.parametrize("by", ["TABLE", "LOCATION"])
async def test_two_tables_in_partitions_of_one_folder_stay_two(store, by):
    for region in ("eu", "us"):
        ends = [("s3://silo", f"sales/region={region}"), ("hive://meta", f"db.{region}")]
        owner, alias = ends if by == "TABLE" else ends[::-1]
        await store.write(sent(*owner, (by, *alias)), sent(*ends[0]))
    await store.write(sent("s3://silo", "sales"))
    assert [name for _, name in await ask(store, CANONICAL)] == ["db.eu", "db.us", "sales"]


@pytest.mark.parametrize(
    ("case", "namespace", "name", "downstream"),
    [
        ("s3a-in-column-lineage", "s3n://silo/", "//flour/raw", ["flour/fine", "dough"]),
        ("partition-path-read", "hdfs://till", "receipts", ["sales", "takings"]),
    ],
)
async def test_the_reported_cases_give_one_graph(store, test_data, case, namespace, name, downstream):
    await backwards(store, *(test_data / f"cases/{case}.jsonl").read_bytes().splitlines())
    assert await ask(store, "SELECT name FROM lineage.downstream($1, $2)", namespace, name) == downstream


@pytest.mark.parametrize("link", [(), (("TABLE", "hive://meta", "db.t"),)])
async def test_one_more_path_of_a_table_reads_few_rows_however_many_it_has(store, link):
    async def rows_read():
        counts = """SELECT relname::text, pg_stat_get_xact_tuples_returned(oid) FROM pg_class
                    WHERE relnamespace = 'store'::regnamespace"""
        return Counter(dict(await store.database.call(lambda connection: connection.fetch(counts))))

    *many, last = (sent("s3://silo", f"t/{n}" if link else f"t/hour={n}", *link) for n in range(600))
    await store.write(*many)
    await store.database.call(lambda connection: connection.execute("BEGIN"))  # the counts are its own
    before = await rows_read()
    await store.write(last)
    read = await rows_read() - before
    await store.database.call(lambda connection: connection.execute("COMMIT"))
    assert 0 < read.total() < 100, read
    await store.catch_up()
    assert len(await ask(store, CANONICAL)) == 1


async def test_random_names_are_joined_as_the_model_joins_them_and_normal_forms_are_stable(store):
    dice = Random(11)
    schemes = ["s3", "S3A", "file", "postgresql", "Postgres", "abfs", "hdfs", "kafka", "odd", "bigquery"]
    hosts = ["", "h", "H", "h:5432", "h:8020", "127.0.0.1", "[::1]:9092", "localhost", "u@h", "U@h", "h,g"]
    pieces = [
        "a",
        "A",
        "é",
        "/",
        "/",
        "//",
        "k=v",
        "*",
        ".csv",
        "=",
        '"',
        '"a"',
        '"A"',
        "`a`",
        ".",
        " ",
        "\\",
        "\n",
        "%",
    ]

    def namespace():
        rest = dice.choice(
            ["", ":", ":/w/", *["://" + dice.choice(hosts) + dice.choice(["", "/", "//W"])] * 6]
        )
        return dice.choice(schemes) + rest

    names = {(namespace(), "".join(dice.choices(pieces, k=dice.randint(1, 5)))) for _ in range(2000)}
    events = [copy([dataset(name, namespace) for namespace, name in sorted(names)], "")]
    await store.write(*events)
    history = History(events)
    rows = await ask(
        store, "SELECT namespace, name, canonical_namespace, canonical_name FROM lineage.datasets"
    )
    assert {row[:2]: row[2:] for row in rows} == {name: history.canonical(name) for name in names}
    assert sum(row[:2] != row[2:] for row in rows) > 100

    unstable = """SELECT s.normal_namespace, s.normal_name FROM store.spellings s WHERE s.base <> (
        store.spell('{}', ARRAY[(s.base, s.normal_namespace, s.normal_name)::store.sent_name]))[1].base"""
    assert await ask(store, unstable) == []


async def test_the_reference_lists_every_store_with_its_synonyms_and_port(store):
    page = (Path(__file__).parents[3] / "docs/reference/names.md").read_text()
    rows = dict(
        zip(
            ("file", "object", "folded", "exact"),
            page.split("default port) |\n")[1].split("\n")[1:],
            strict=False,
        )
    )
    for scheme, synonyms, port, names in await ask(
        store, "SELECT scheme, synonyms, port, names FROM store.systems"
    ):
        extras = "; ".join(filter(None, [", ".join(f"`{each}`" for each in synonyms), str(port or "")]))
        assert f"`{scheme}`{f' ({extras})' if extras else ''}," in rows[names].removesuffix(" |") + ","
