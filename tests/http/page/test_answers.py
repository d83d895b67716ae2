"""What the page says of the platform, where a browser would add nothing."""

import re
from dataclasses import replace
from datetime import datetime
from html import unescape

import pytest

from ingester.http.page import addresses
from ingester.http.page.addresses import View
from tests.http.page.support import ORDERS, SHOP, Drawing, ask
from tests.http.reading import Page

CLEAN = View("file", "/lake/clean/orders")
FIRST_NIGHT = datetime.fromisoformat("2026-12-25T12:15:00Z")
NIGHTLY = "01a2ad28-2b2c-78be-9aa7-b36e2fff56db"
FIRST_FAILED_TEST = "01a2ad24-6c9b-7c93-9642-0fe59192976a"  # it has been run again since
SKIPPED = {
    "01a2ad28-9954-7fdc-aef0-91c3ea3eb1c7": "model.shop.contacts Database Error in model contacts",
    "01a2ad28-9c10-720f-a3a7-600be43497c5": "test.shop.accepted_values_customer_value_country",
}


@pytest.fixture
def page(site):
    def get(view):
        answer = ask(site + view)
        assert answer.status == 200, answer.text
        return Page(answer.text)

    return get


@pytest.mark.parametrize(
    ("view", "first"),
    [
        (View(SHOP, "shop.landing.orders", column="USD"), "shop.analytics.stg_orders"),
        (replace(CLEAN, column="Usd"), "dw.orders"),  # where letter case does matter
    ],
)
def test_a_column_has_its_impact_in_any_letter_case(page, view, first):
    listed = page(view.address("impact")).card("page")
    assert "What depends on column usd" in listed.text
    assert first in listed.links and "shop.analytics.customer_value" in listed.links


def test_looking_back_gives_that_days_write_and_columns(page, site):
    for tab in ("graph", "dataset"):
        then, now = page(CLEAN.address(tab, as_of=FIRST_NIGHT)).text, page(CLEAN.address(tab)).text
        assert "Written 25 Dec 2026, 12:09:51 UTC Last write 50 rows" in then and "phone string" in then
        assert "12:18:" not in then
        assert "Written 25 Dec 2026, 12:18:43 UTC" in now and "email_hash string usd" in now
    saved = Drawing(site, CLEAN, as_of=FIRST_NIGHT).root
    assert "As it was on 25 Dec 2026, 12:15:00 UTC" in saved.itertext()
    before = page(CLEAN.address("dataset", as_of=FIRST_NIGHT.replace(day=1))).text
    assert "No event had given its schema" in before and "No job is known to write it" in before


@pytest.mark.parametrize("subject", [replace(CLEAN, column="usd"), View("spark-prod", "risk", of_job=True)])
def test_the_tabs_keep_each_others_choices(site, subject):
    start = view = subject.address(as_of=FIRST_NIGHT, depth=2, direction="upstream", owner="finance")
    for tab in ("Details", "Impact", "Lineage"):
        view = unescape(re.search(rf'<a href="([^"]+)">{tab}</a>', ask(site + view).text)[1])
    assert view == start


def test_a_dag_leaves_stale_only_what_is_stale_and_names_its_causes(page):
    run = page(addresses.run(NIGHTLY))
    assert "Began 25 Dec 2026, 12:23:40 UTC" in run.text
    assert "12:24:10" not in page(addresses.job("airflow-prod", "nightly")).card("runs").text
    stale = {f"shop.analytics.{name}" for name in ("contacts", "call_list", "top_customers")}
    assert set(run.card("stale").links) == stale
    assert all(cause in run.card("causes").text for cause in SKIPPED.values())
    assert "flaky" not in run.card("causes").text


def test_a_failed_test_gives_its_numbers_and_a_skipped_model_its_cause(page):
    tests = page(addresses.run(FIRST_FAILED_TEST)).card("tests").text
    assert "Failed accepted_values_customer_value_country__DE__FR Found 1, expected 0" in tests
    for run_id, cause in SKIPPED.items():
        run = page(addresses.run(run_id))
        assert run.card("causes").text.startswith("Skipped because of")
        assert [each for each in SKIPPED.values() if each in run.card("causes").text] == [cause]
        assert re.findall("START|ABORT", run.card("events").text) == ["START", "ABORT"]


def test_a_job_has_the_datasets_of_today(page):
    reads = page(addresses.job("dbt-prod", "dbt-run-shop")).card("inputs").links
    assert "shop.crm.customers" in reads and "shop.crm.refunds" not in reads
    assert page(addresses.job("spark-prod", "shop_etl")).card("outputs").links == [
        *("/lake/clean/orders", "/lake/export/spend", "dw.orders", "dw.revenue", "dw.spend"),
        *("shop.landing.orders", "shop.landing.revenue"),
    ]
    assert "dw.legacy" not in page(View("spark-prod", "shop_etl", of_job=True).address("impact")).text


def test_a_source_has_no_writer_and_a_schema_change_names_its_job(page):
    assert "Written No job is known to write it" in page(addresses.dataset(SHOP, "shop.crm.customers")).text
    assert (
        "by shop_etl.adaptive_spark_plan.clean_orders" in page(CLEAN.address("dataset")).card("changes").text
    )


@pytest.mark.parametrize(
    ("text", "best"),
    [
        ("gold.vip.customer_id", "customer_id column gold.vip"),
        ("VIP.cust", "customer_id column gold.vip"),
        ("customer_id vip", "customer_id column gold.vip"),
        ("vip gold", "gold.vip dataset"),
        ("financ", "shop.analytics.customer_value dataset postgres://localhost:5432 · Owner: finance"),
        ("owner:data-eng", "nightly job"),
    ],
)
def test_search_takes_a_columns_whole_name_words_and_owners(page, text, best):
    found = page(addresses.address("search", q=text)).card("page").text
    assert found.replace(" ", "").startswith(best.replace(" ", ""))


def test_a_table_that_feeds_itself_has_one_loop(site):
    edges = Drawing(site, View("file:/lake/ice", "gold.customers", column="customer_id")).edges
    within = [pair for pair in edges if all(end.startswith("gold.customers") for end in pair)]
    assert within == [("gold.customers", "gold.customers")]


def test_a_filter_keeps_what_matches_and_the_way_to_it(site):
    assert Drawing(site, ORDERS, owner="Finance").nodes == {
        "dw.orders": {"focus"},
        "shop.landing.orders": {"aside"},
        "shop.analytics.stg_orders": {"aside"},
        "shop.analytics.customer_value": set(),
    }
    by_its_job = Drawing(site, View(SHOP, "shop.crm.refunds", owner="data-eng")).nodes
    assert set(by_its_job) == {"shop.crm.refunds", "shop.analytics.audit", "shop.analytics.refund_copy"}
    assert set(Drawing(site, ORDERS, owner="finance", tag="none").nodes) == {"dw.orders"}


def test_a_whole_schema_is_drawn_with_what_feeds_it(site):
    assert addresses.schema(SHOP, "shop.landing.") in unescape(
        ask(site + View(SHOP, "shop.landing.orders").address()).text
    )
    assert set(Drawing(site, View(SHOP, "shop.landing.", depth=1, of_schema=True)).edges) == {
        ("dw.orders", "shop.landing.orders"),
        ("dw.revenue", "shop.landing.revenue"),
        ("dw.orders", "dw.revenue"),
    }
    assert ask(site + addresses.schema(SHOP, "shop.nothing.")).status == 404


def test_the_pages_of_a_large_namespace_hold_every_edge(site):
    whole = Drawing(site, View("large", "raw.source", depth=50)).edges
    first, second = (Drawing(site, View("large", "", depth=1, of_schema=True, part=n)) for n in (1, 2))
    assert first.edges.keys() | second.edges.keys() == whole.keys() != first.edges.keys()


def test_the_order_of_tasks_comes_from_their_runs_where_the_dag_sent_none(page):
    order = page(addresses.job("airflow-prod", "nightly")).card("order").text
    assert "nightly.flaky, after nightly.audit: Complete" in order
    assert "nightly.dbt, after nightly.flaky: Failed" in order
    assert "nightly.publish, after nightly.dbt: No run is known" in order


def test_a_task_that_never_ran_is_no_link(site):
    text = unescape(ask(site + addresses.job("airflow-prod", "nightly")).text)
    linked = [addresses.job("airflow-prod", f"nightly.{each}") in text for each in ("dbt", "publish")]
    assert linked == [True, False]
