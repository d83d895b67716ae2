"""From a notification or the start to the cause, with a pointer."""

import pytest
from playwright.sync_api import expect

from tests.http.page.support import ORDERS, behind_proxy, node
from tests.http.page.test_graph import BETWEEN_THE_NIGHTS
from tests.http.page.test_graph_in_browser import press
from tests.http.v2.support import INCIDENT


@pytest.mark.parametrize("width", [1400, 390])
def test_the_start_leads_to_an_incident_its_cause_and_what_it_left_stale(tab, width):
    def follow(name, within="main"):
        press(tab, tab.locator(within).get_by_role("link", name=name, exact=True).first)

    tab.set_viewport_size({"width": width, "height": 800})
    tab.goto("./")
    expect(tab.locator("#closed-lately")).to_contain_text("nightly.flaky")  # its retry succeeded
    expect(tab.locator("#columns li").first).to_contain_text("Still read by shop.analytics.contacts")
    expect(tab.locator("#edges")).to_contain_text("shop.crm.refunds → shop.analytics.customer_value")
    follow("finance")
    expect(tab.locator("h1")).to_have_text("1 open incident for finance")
    tab.get_by_label("Owner", exact=True).fill("data-eng")
    press(tab, tab.get_by_role("button", name="Filter"))
    follow("model.shop.contacts")
    expect(tab.locator("#wrong")).to_contain_text('column "phone" does not exist')
    follow("shop.landing.orders")
    expect(tab.locator("#explained")).to_contain_text("model.shop.contacts")
    follow("shop.analytics.call_list")
    expect(node(tab, "shop.analytics.contacts")).to_contain_text("Failed")
    expect(tab.locator(".panel")).to_contain_text("Column removed")

    press(tab, tab.locator(".brand"))
    follow("See ingestion")
    expect(tab.locator("#workers")).to_contain_text("Never")


def test_a_notifications_link_works_under_a_prefix(tab, site):
    with behind_proxy(site, "/tools/lineage/") as root:
        tab.goto(f"{root}incidents/{INCIDENT}")
        press(tab, tab.get_by_role("link", name="See the run"))
        expect(tab.locator("pre.error")).to_contain_text("phone")
        assert tab.url.startswith(root)


def test_a_list_that_is_left_open_is_refreshed_or_says_that_it_cannot_be(browser, site):
    with browser.new_context() as context:
        tab = context.new_page()
        tab.clock.install()
        tab.goto(site)
        link = tab.get_by_role("link", name="See ingestion")
        link.focus()
        tab.locator("h1").evaluate("title => title.textContent = 'Old news'")
        tab.clock.fast_forward(61_000)
        expect(tab.locator("h1")).to_contain_text("open incidents")
        expect(link).to_be_focused()
        context.set_offline(True)
        tab.clock.fast_forward(61_000)
        expect(tab.locator(".progress")).to_contain_text("cannot be reached")


def test_a_finger_reaches_the_notices_over_the_drawing_and_a_write_in_the_plot(browser, site):
    with browser.new_context(
        base_url=site, has_touch=True, viewport={"width": 390, "height": 800}
    ) as context:
        tab = context.new_page()
        tab.goto(ORDERS.address(column="usd", as_of=BETWEEN_THE_NIGHTS))
        for name in ("Back to today", "Clear"):
            (link := tab.get_by_role("link", name=name)).tap()
            expect(link).to_have_count(0)
        tab.locator(".tabs").get_by_role("link", name="Details").tap()
        tab.locator(".plot .span").last.tap()
        expect(tab.locator(".heading")).to_contain_text("See the job")
