"""`ingester names`, and other commands given another spelling."""

import json

from ingester.parsing.name_rules import parse_rules
from tests.cli.queries.support import HOSTILE, feeds, feeds_column, output, refusal
from tests.support.events import dataset, dataset_event, facet, job_event

UUIDS = ["817710dc-65b2-4954-8433-fbf2f59b42fa", "c81e9c1e-4b21-4284-910f-776a2a6911cc"]
RULES = "[[dataset]]\nname = '(ids)_\\d{8}'\nto_name = '\\1'\n\n[[job]]\nname = 'j'\nto_name = 'k'\n"


def table(host, name, *columns):
    schema = facet(fields=[{"name": each} for each in columns])
    return dataset(name, f"postgres://{host}:5432", facets={"schema": schema})


def start(store, *arguments):
    found = json.loads(output(store, "lineage", *arguments, "--json"))["start"]
    return found["namespace"], found["name"], found["field"]


async def test_apply_says_what_changed_and_show_gives_the_file_back(store, tmp_path):
    await store.write(feeds("ids", "ids_20260301"), feeds("x", "ids_20260302"))
    (file := tmp_path / "names.toml").write_text(RULES.replace("\n", "\r\n"), encoding="utf-8-sig")
    assert output(store, "names", "apply", str(file), "--dry-run").splitlines() == [
        "merged  dataset ids  warehouse",
        "        from ids  warehouse",
        "        from ids_20260301  warehouse",
        "        from ids_20260302  warehouse",
        "renamed job k  bakery",
        "        from j  bakery",
        "2 rules would be in force: 1 merged, 1 renamed.",
    ]
    assert output(store, "names", "show") == "# No rules are in force.\n"
    assert json.loads(output(store, "names", "apply", str(file), "--json"))["changes"][1] == {
        "change": "renamed",
        "kind": "job",
        "before": [{"namespace": "bakery", "name": "j"}],
        "after": [{"namespace": "bakery", "name": "k"}],
    }
    assert output(store, "names", "show") == RULES
    assert [each["to_name"] for each in json.loads(output(store, "names", "show", "--json"))] == ["\\1", "k"]

    file.write_text("")
    assert output(store, "names", "apply", str(file)).endswith("0 rules are in force: 1 renamed, 1 split.\n")
    file.write_text(RULES, encoding="utf-16")
    assert "must be saved as UTF-8" in refusal(store, "names", "apply", str(file))
    assert "cannot read" in refusal(store, "names", "apply", str(tmp_path))


async def test_suggestions_join_twins_and_no_others(store, tmp_path):
    await store.write(
        *(dataset_event(table("pg", name, "id")) for name in ("db.a", "db.b", "db.c", "db.d")),
        dataset_event(table("replica", "db.a", "ID")),
        dataset_event(table("unlike", "db.b", "other")),
        feeds(table("source", "db.c", "id"), table("pg", "db.c", "id")),
        *(feeds(f"/snap/ids_2026030{n}", f"/_staging/{UUIDS[n % 2]}") for n in (1, 2, 3)),
        *(feeds(name, "lonely_20260301") for name in ("part_12345678", "part_87654321")),
        *(job_event(f"20260301_10000{n}_0000{n}_abcde") for n in (1, 2)),
    )
    found = json.loads(output(store, "names", "suggest", "--json"))
    assert [(each["kind"], each.get("to_name") or each.get("to_namespace")) for each in found] == [
        ("dataset", "/snap/ids_20260301"),
        ("dataset", None),
        ("job", "20260301_100001_00001_abcde"),
        ("dataset", "postgres://pg:5432"),
    ]
    assert (found[1]["temporary"], found[3]["namespace"]) == (True, "postgres://replica:5432")

    (file := tmp_path / "names.toml").write_text(suggested := output(store, "names", "suggest"))
    assert "# 3 datasets differ only by a date or an id:\n# /snap/ids_20260301\n" in suggested
    assert output(store, "names", "apply", str(file)).endswith("4 rules are in force: 3 merged, 2 hidden.\n")
    assert json.loads(output(store, "names", "suggest", "--json")) == []
    assert parse_rules(output(store, "names", "suggest")) == parse_rules(suggested)


async def test_a_tools_source_or_asset_is_suggested_as_the_table_that_it_stands_for(store, tmp_path):
    def duck(name):
        return dataset(f"books.{name}", "duckdb:///books.duckdb")

    def asset(name, *columns):
        return table("", name, *columns) | {"namespace": "assets"}

    await store.write(
        feeds(asset("raw/loans", "id"), asset("mart/fines", "due")),
        feeds(table("pg", "db.raw.loans", "id", "at"), dataset("/lake/authors.parquet", "file")),
        feeds(duck("src.authors"), duck("main.authors")),
        feeds(dataset('"db"."raw"."loans"', "models"), dataset("db.mart.late", "models")),
        dataset_event(table("pg", "db.mart.fines", "other")),
        dataset_event(table("pg", "db.old.loans", "id")),
        # Two tables fit as well, a table fits two assets, and one is a copy of the other.
        *map(dataset_event, [asset("shelves"), table("pg", "db.a.shelves"), table("pg", "db.b.shelves")]),
        *map(dataset_event, [asset("a/desks"), asset("b/desks"), table("pg", "db.c.desks")]),
        feeds(table("pg", "db.raw.cards"), "between"),
        feeds("between", asset("raw/cards")),
    )
    found = json.loads(output(store, "names", "suggest", "--json"))
    assert sorted((each["evidence"][0].split()[0], each["to_name"]) for each in found) == [
        ('"db"."raw"."loans"', "db.raw.loans"),
        ("books.src.authors", "/lake/authors.parquet"),
        ("raw/loans", "db.raw.loans"),
    ]
    (file := tmp_path / "names.toml").write_text(suggested := output(store, "names", "suggest"))
    assert "Both end in raw.loans, and neither feeds the other. Their columns agree, with 1 in" in suggested
    assert output(store, "names", "apply", str(file)).endswith("3 rules are in force: 2 merged.\n")
    assert json.loads(output(store, "names", "suggest", "--json")) == []


async def test_all_the_tools_names_for_a_table_go_to_the_table(store):
    def feast(name, kind, **body):
        return dataset(name, "features", facets={f"feast_{kind}": facet(name=name, **body)})

    alias = facet(identifiers=[{"namespace": "file:/wh", "name": "dw.stats", "type": "TABLE"}])
    await store.write(
        feeds(table("pg", "db.raw.loans"), dataset("/wh/dw.db/stats", "file", facets={"symlinks": alias})),
        feeds(
            dataset("books.raw.loans", "duckdb:///b.duckdb"), dataset("books.main.late", "duckdb:///b.duckdb")
        ),
        feeds(
            dataset("books.dw.stats", "duckdb:///b.duckdb"), dataset("books.main.top", "duckdb:///b.duckdb")
        ),
        feeds(dataset("b.main.top", "duckdb:///other.duckdb"), "chart"),
        feeds(table("pg", "raw.loans"), dataset("cdc.raw.loans", "kafka://bus")),
        dataset_event(dataset("raw/loans", "assets")),
        feeds(dataset('"books"."raw"."loans"', "sqlmesh"), dataset("books.mart.fees", "sqlmesh")),
        feeds(feast("stats_source", "dataSource", path="../wh/dw.db/stats/"), feast("late", "featureView")),
    )
    found = json.loads(output(store, "names", "suggest", "--json"))
    assert {each["evidence"][0].split()[0]: each["to_name"] for each in found} == {
        **dict.fromkeys(
            ["books.raw.loans", "raw.loans", "raw/loans", '"books"."raw"."loans"'], "db.raw.loans"
        ),
        **dict.fromkeys(["books.dw.stats", "stats_source"], "/wh/dw.db/stats"),
        "b.main.top": "books.main.top",
    }


async def test_unrelated_clusters_are_not_joined_and_a_replica_only_where_it_has_the_same_tables(store):
    await store.write(
        *(dataset_event(dataset("shop.orders", f"kafka://{host}:9092")) for host in ("eu", "us")),
        *(feeds("seed", table(host, f"x.{name}", "id")) for host in ("dev", "prod") for name in "ab"),
        *(dataset_event(table("pg", f"db.{name}", "id")) for name in "cdefg"),
        *(dataset_event(table("replica", f"db.{name}", "id")) for name in "cdz"),
        *(dataset_event(table("other", f"db.{name}", "id")) for name in "gvw"),
    )
    found = json.loads(output(store, "names", "suggest", "--json"))
    assert [(each["namespace"], each["name"]) for each in found] == [
        ("postgres://replica:5432", r"db\.c|db\.d")
    ]


async def test_odd_names_stay_text_in_a_suggested_file(store, tmp_path):
    odd = [*HOSTILE, "x\n[[dataset]]\nto_name = 'all'\n#", "'''"]
    await store.write(*(feeds(f"{name} 2026-03-01", f"{name} 2026-03-02") for name in odd))
    suggested = output(store, "names", "suggest")
    assert all(line.isprintable() for line in suggested.split("\n"))
    (file := tmp_path / "names.toml").write_text(suggested)
    changes = json.loads(output(store, "names", "apply", str(file), "--json"))["changes"]
    assert [len(each["before"]) for each in changes] == [2] * len(odd)


async def test_a_command_takes_any_spelling(store):
    await store.write(feeds(dataset("flour/fine", "s3://silo"), table("localhost", "shop.dough", "kg")))
    for arguments in (["/flour//fine/"], ["flour/fine/day=1/*"], ["s3a://silo/flour/fine/"]):
        assert start(store, *arguments) == ("s3://silo", "flour/fine", None)
    dough = "postgres://localhost:5432", "shop.dough"
    assert start(store, "DOUGH.KG", "--namespace", "postgresql://127.0.0.1") == (*dough, "kg")
    assert "no dataset matches" in refusal(store, "lineage", "s3a://other/flour/fine")


async def test_the_whole_name_of_a_column_beats_a_part_of_another_dataset(store):
    await store.write(feeds_column(("crm.customers", "email"), ("crm.customers.email_optouts", "address")))
    assert start(store, "crm.customers.email") == ("warehouse", "crm.customers", "email")
    assert start(store, "crm.customers.email_") == ("warehouse", "crm.customers.email_optouts", None)


async def test_the_output_of_a_test_ranks_last_and_can_still_be_named(store):
    await store.write(
        feeds("db.rye_flour", "audit.rye", "check", job_facets={"jobType": facet(jobType="TEST")}),
    )
    found = json.loads(output(store, "search", "rye", "--json"))
    assert [(each["name"], each["rank"]) for each in found] == [("db.rye_flour", 3), ("audit.rye", 5)]
    assert start(store, "rye") == ("warehouse", "audit.rye", None)


async def test_an_asset_goes_to_its_path_and_a_table_without_its_schema_to_the_default_one(store):
    def asset(name, uri):
        return dataset_event(dataset(name, "assets", facets={"dataSource": facet(name=uri, uri=uri)}))

    await store.write(
        feeds(dataset("/lake/log.parquet", "file"), dataset("lake/all", "s3://silo")),
        *(asset("repairs", "/lake/log.parquet"), *(asset(each, "s3://silo/lake/all") for each in "ab")),
        *(feeds("topic", table("pg", f"shop.{name}")) for name in ("rides", "docks")),
        *(
            feeds(table("pg", f"shop.{name}"), "report")
            for name in ("public.rides", "old.rides", "old.docks")
        ),
    )
    found = json.loads(output(store, "names", "suggest", "--json"))
    assert {each["evidence"][0].split()[0]: each["to_name"] for each in found} == {
        "repairs": "/lake/log.parquet",
        "shop.rides": "shop.public.rides",
    }
