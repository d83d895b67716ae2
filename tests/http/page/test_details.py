"""What the start page and the details say of the platform."""

import re

from playwright.sync_api import expect

from ingester.http.page import addresses
from tests.http.page.support import SHOP


def card(tab, title):
    return tab.locator("section.card", has=tab.get_by_role("heading", name=title, exact=True))


def test_a_failure_leads_to_its_run_and_event(tab):
    tab.goto("changes")
    expect(tab.locator(".sheet")).to_contain_text("25 Dec 2026, 12:25:48 UTC")
    failed = card(tab, "What failed").get_by_role("listitem")
    expect(failed.filter(has_text="Stale")).to_have_count(3)
    expect(failed.filter(has_text="flaky")).to_have_count(0)  # its retry succeeded
    expect(failed.filter(has_text='"phone" does not exist')).to_contain_text("shop.analytics.call_list")
    expect(card(tab, "Schema changes").get_by_text("phone", exact=True)).to_have_count(3)
    expect(card(tab, "Schema changes")).to_contain_text("shop.analytics.contacts")

    failed.filter(has_text="no score for FR").get_by_role("link").first.click()
    expect(card(tab, "Error")).to_contain_text("no score for FR")
    expect(card(tab, "Its tree").get_by_role("row").nth(1)).to_contain_text(
        re.compile("risk.*1 failed below", re.S)
    )
    expect(card(tab, "Its tree").locator("[aria-current] rect.failed")).to_have_count(1)
    expect(card(tab, "Read").get_by_role("link")).to_have_text(["dw.orders"])
    expect(card(tab, "Left stale").get_by_role("link")).to_have_text(["dw.risk", "/lake/export/risk"])
    expect(card(tab, "Facets")).to_contain_text("spark_properties")

    card(tab, "Events").get_by_role("row").filter(has_text="FAIL").get_by_role("link").first.click()
    expect(tab.locator("pre")).to_contain_text('"eventType": "FAIL"')


def test_a_dataset_under_any_spelling(tab):
    tab.goto(addresses.dataset("postgres://127.0.0.1:5432", "shop.landing.orders"))
    columns = ["order_id", "customer_id", "country", "email_hash", "usd"]
    expect(card(tab, "Columns").get_by_role("link")).to_have_text(columns)
    expect(card(tab, "Schema changes")).to_contain_text(re.compile(r"Removed\s+phone"))
    expect(card(tab, "Spellings")).to_contain_text("postgres://127.0.0.1:5432 · another spelling")
    assert [tip[:8] for tip in card(tab, "Writes").locator("svg title").all_text_contents()] == [
        "50 rows,"
    ] * 2

    tab.goto(addresses.dataset(SHOP, "shop.analytics.customer_value"))
    expect(card(tab, "About")).to_contain_text("finance")
    expect(card(tab, "Tests").get_by_role("row").nth(1)).to_contain_text(
        re.compile(r"Failed\s+accepted_values")
    )

    tab.goto(addresses.dataset("file:/lake/warehouse", "dw.risk"))
    expect(tab.locator(".title")).to_contain_text("Failed")
    expect(card(tab, "About")).to_contain_text("12:13:29 UTC")  # not the run that failed to write it


def test_a_job_with_its_family_sql_and_durations(tab):
    tab.goto(addresses.job("spark-prod", "risk"))
    expect(card(tab, "Runs").locator("rect")).to_have_class([re.compile("complete"), re.compile("failed")])
    card(tab, "Jobs under it").get_by_role("link", name="dw_db_risk").click()
    expect(card(tab, "About").get_by_role("link", name="risk", exact=True)).to_be_visible()

    tab.goto("search?q=shop.analytics.shop.contacts&kind=job")
    tab.locator(".match").first.click()
    expect(card(tab, "SQL")).to_contain_text("phone")


def test_a_search_finds_datasets_columns_and_jobs(tab):
    tab.goto("suggestions?q=cust")
    assert set(tab.locator(".match > span:nth-of-type(2)").all_inner_texts()) == {"dataset", "column", "job"}
    expect(tab.locator("body")).not_to_contain_text("_staging")
    tab.goto("search?q=REVENUE")
    assert set(tab.locator(".match > span:nth-of-type(2)").all_inner_texts()) == {"dataset", "column", "job"}
    tab.get_by_role("link", name="Columns", exact=True).click()
    tab.locator(".match", has_text="dw.revenue").click()
    expect(tab.locator(".canvas")).to_contain_text("The path of column revenue")
