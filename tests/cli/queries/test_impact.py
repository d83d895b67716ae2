"""`ingester impact`, from Postgres and from `serve`."""

import asyncio
import json
import re

from markdown_it import MarkdownIt

from ingester.http.tokens import add_token
from tests import platform
from tests.annotations.support import edge
from tests.cli.queries.support import HOSTILE, feeds, feeds_column, invoke, output, refusal
from tests.docs.generated import DOCS
from tests.http.support import served
from tests.projector.sent import tell
from tests.store.relations.build import ask, copy, table
from tests.store.relations.respell import apply
from tests.support.events import dataset, facet


def report(store, *arguments):
    return json.loads(output(store, "impact", *arguments, "--json"))


def names(listed, *more):
    return sorted((each["name"], *(each[key] for key in more)) if more else each["name"] for each in listed)


def status(store, *arguments):
    return invoke(store.settings.database_url.get_secret_value(), "impact", "--check", *arguments).exit_code


def says(query):
    return {"job_facets": {"sql": facet(query=query)}}


def with_columns(name, fields):
    return table(name, schema={"fields": [{"name": each, "type": "int"} for each in fields]})


async def test_the_platforms_columns(store):
    await store.write(*platform.events())
    await apply(store, platform.NAMES.read_text())
    found = report(store, "landing.orders", "--column", "USD", "--column", "phone")
    assert [each["field"] for each in found["changed"]] == ["usd", "phone"]
    columns = {f"{each['name']}.{each['field']}".removeprefix("shop.analytics.") for each in found["columns"]}
    assert columns >= {"stg_orders.usd", "customer_value.value", "top_customers.value", "call_list.phone"}
    assert "stg_orders.country" not in columns
    assert not [
        each for each in report(store, "dw.spend.spent")["unknown_readers"] if "as_select" in each["name"]
    ]
    assert "shop.analytics.customer_value" in {each["name"] for each in found["datasets"] if each["owners"]}
    assert report(store, "landing.orders.usd", "landing.orders.phone") == found


async def test_readers_whose_columns_are_unknown_and_what_lies_beyond_them(store):
    owned = {"job_facets": {"ownership": facet(owners=[{"name": "ana"}])}}
    exposed = table("b", dbt_exposures={"exposures": [{"name": "board", "type": "dashboard"}]})
    await apply(store, "[[dataset]]\nname = 'tmp'\ntemporary = true")
    await store.write(
        copy("", [with_columns("a", "xyz")], 1, job="load"),
        copy("a", [exposed], 2, job="understood", **says("with t as (select x, z from a) select x from t")),
        copy("b", "c", 3, job="silent", **owned),
        feeds("c", "d", "later"),
        copy("b", "", 4, job="export"),
        copy("b", "", 5, job="test", job_facets={"jobType": facet(jobType="TEST")}),
        copy("b", "", 6, job="moved on"),
        copy("d", "", 7, 1, job="moved on"),
        copy("b", "", 8, type="FAIL", job="never ran"),
        feeds_column(("b", "x"), ("tmp", "x"), "stage"),
        copy(["tmp"], "e", 9, job="unstage"),
    )
    found = report(store, "a.x")
    assert names(found["columns"], "field") == [("b", "x")]
    assert names(found["unknown_readers"], "reason", "owners") == [
        ("export", "no_output", []),
        ("silent", "no_column_lineage", ["ana"]),
        ("unstage", "no_column_lineage", []),
    ]
    assert names(found["datasets"], "is_certain") == [("b", True), ("c", False), ("d", False), ("e", False)]
    assert names(found["dashboards"], "is_certain") == [("board", False)]
    assert names(report(store, "a.z")["unknown_readers"], "reason") == [("understood", "named_in_sql")]

    assert [status(store, each) for each in ("a.x", "a.y", "a.z", "d", "e")] == [1, 0, 1, 1, 0]
    assert "Nothing is known to depend on it." in output(store, "impact", "a.y")
    whole = report(store, "b")
    assert names(whole["dashboards"], "is_certain") == [("board", True)]
    assert {"export", "silent", "later", "moved on", "unstage"} <= set(names(whole["jobs"]))

    await store.write(copy("a", "f", 10, job="pivots", **says("select * from a pivot (sum(x) for y in (1))")))
    assert names(report(store, "a.y")["unknown_readers"], "reason") == [("pivots", "sql_not_understood")]


async def test_a_name_that_fits_only_in_part_is_no_all_clear(store):
    await store.write(copy("", [with_columns("dw.orders_old", ["order_id"]), "dw.x", "other.x"]))
    await store.write(copy(["dw.orders_old", "dw.x"], "", 2))
    assert status(store, "dw.x.any") == 1 and report(store, "dw.x.any")["unknown_readers"]
    assert "dw.orders_old" in refusal(store, "impact", "orders")
    assert "no known column 'id'" in refusal(store, "impact", "orders_old", "--column", "id")
    assert "no known column 'id'" in refusal(store, "impact", "orders_old.id")
    assert "2 datasets" in refusal(store, "impact", "x")
    assert "must not be empty" in refusal(store, "impact", "dw.x", "")


async def test_names_stay_text_and_a_comment_says_where_it_is_cut(store):
    targets = [*HOSTILE, *(f"{'long' * 100}{n}" for n in range(250))]
    await store.write(copy("a", targets, job="@everyone [x](https://a.example) `"))
    assert len(report(store, "a")["datasets"]) == len(targets)
    assert all(line.isprintable() for line in output(store, "impact", "a").split("\n"))

    comment = output(store, "impact", "a", "--format", "markdown")
    parts = [part for token in MarkdownIt().parse(comment) for part in token.children or ()]
    assert {part.type for part in parts} == {"text", "code_inline"}
    assert not set("".join(part.content for part in parts if part.type == "text")) & set("@<[#")
    shown = comment.count(" in `warehouse`")
    assert f"and {len(targets) - shown} more" in comment and len(comment) < 65_536


async def test_serve_gives_the_same_answer_within_a_tokens_rights(store, database_url, tmp_path):
    await store.write(feeds_column(("a", "x"), ("b", "x")), feeds("b", dataset("c", "vault"), "k"))
    await store.write(feeds("d", "e") | {"job": {"namespace": "vault", "name": "secret"}})
    file = tmp_path / "tokens.toml"
    full, limited = (add_token(file, "ci", read=each) for each in (["*"], ["warehouse", "bakery"]))

    async with served(database_url, serve_tokens_file=file) as client:

        async def run(token, *arguments, path=""):
            flags = "--api-url", str(client.make_url(f"/{path}")), "--api-token", token
            return await asyncio.to_thread(invoke, None, "impact", *arguments, *flags)

        local = report(store, "a.x", "d")
        assert json.loads((await run(full, "a.x", "d", "--json")).stdout) == local
        assert (await run(full, "d", "--check")).exit_code == 1

        partial = await run(limited, "a.x", "--json")
        assert "vault" not in partial.stdout and names(json.loads(partial.stdout)["unknown_readers"]) == ["k"]
        assert "Nothing that you may see" in (await run(limited, "d")).stdout
        assert "cannot pass" in str((await run(limited, "d", "--check")).exception)
        assert (await run(full, "e", "--check")).exit_code == 0

        assert "INGESTER_API_TOKEN" in str((await run("wrong", "a")).exception)
        assert "'nope'" in str((await run(full, "nope")).exception)
        assert "not as `ingester serve` does" in str((await run(full, "a", path="elsewhere")).exception)


async def test_what_the_site_sets_and_hides_counts(store, tmp_path):
    tags = "[[dataset]]\nname = 'a'\nfields = ['x']\ntags = { pii = 'yes' }\n"
    others = "[[job]]\nname = 'join'\nowners = ['ana']\n[[job]]\nname = 'peek'\nhidden = true\n"
    others += edge("b", "sales", namespace="bi") + "[[dataset]]\nnamespace = 'bi'\ndashboard = true\n"
    (file := tmp_path / "site.toml").write_text(f"{tags}{others}[[dataset]]\nname = 'h'\nhidden = true")
    await store.write(
        copy("ah", "b", job="join", **says("select a.x, h.y from a, h")), copy("a", "", 2, job="peek")
    )
    assert json.loads(output(store, "annotations", "apply", str(file), "--json"))["warnings"] == []
    assert names(report(store, "a")["dashboards"], "is_certain") == [("sales", True)]
    found = report(store, "a.x")
    assert (names(found["jobs"], "owners"), found["unknown_readers"]) == ([("join", ["ana"])], [])
    assert await store.value("SELECT array_agg(source_name) FROM lineage.column_edges") == ["a"]
    assert "Inherits pii=yes, not masked, from a.x" in output(store, "search", "pii")


def dbt_model(number, name, source, query, facets=None, **columns):
    """As `dbt-ol` sends one without structured logs. `columns` has each one's source."""

    def named(name, **more):
        return {"namespace": "postgres://db:5432", "name": name, **more}

    fields = {to: {"inputFields": [named(table, field=field)]} for to, (table, field) in columns.items()}
    facets = (facets or {}) | ({"columnLineage": facet(fields=fields)} if fields else {})
    return copy(
        [named(source)],
        [named(f"shop.analytics.{name}", facets=facets)],
        number,
        number,
        job=f"model.shop.{name}",
        namespace="dbt",
        job_facets={"sql": facet(query=query), "jobType": facet(integration="DBT", jobType="MODEL")},
    )


async def test_dbts_column_lineage_stops_at_a_cte_and_lacks_filters(store):
    raw, staged, summed = "shop.landing.orders", "shop.analytics.stg_orders", "shop.analytics.customer_value"
    copied = {each: (raw, each) for each in ("order_id", "customer_id", "country", "usd", "note")}
    await tell(
        store,
        dbt_model(1, "stg_orders", raw, f"select {', '.join(copied)} from {raw} where not is_test", **copied),
        dbt_model(
            2,
            "customer_value",
            staged,
            f"with paid as (select * from {staged} where country <> 'XX') "
            "select customer_id, sum(usd) as value from paid group by 1",
            {"ownership": facet(owners=[{"name": "finance"}])},
            customer_id=("paid", "customer_id"),
            value=("paid", "usd"),
        ),
        dbt_model(
            3,
            "top_customers",
            summed,
            f"select c.*, customer_id as id from {summed} c",
            {"dbt_exposures": facet(exposures=[{"unique_id": "exposure.shop.best_customers"}])},
            id=(summed, "customer_id"),
        ),
    )
    assert await store.value("SELECT count(*) FROM lineage.datasets WHERE name = 'paid'") == 0
    evidence = (
        "SELECT DISTINCT split_part(target_name, '.', 3), evidence FROM lineage.column_edges ORDER BY 1"
    )
    assert await ask(store, evidence) == [
        ("customer_value", "sql"),
        ("stg_orders", "column_lineage"),
        ("top_customers", "column_lineage"),
    ]
    filtering = report(store, "landing.orders.is_test")["unknown_readers"]
    assert names(filtering, "reason") == [("model.shop.stg_orders", "named_in_sql")]
    assert [status(store, staged, "--column", each) for each in ("usd", "country", "note")] == [1, 1, 0]

    comment = output(store, "impact", staged, "--column", "usd", "--format", "markdown")
    shown = re.search("```markdown\n(.*?)```", (DOCS / "how-to/impact.md").read_text(), re.DOTALL)[1]
    assert comment == shown
