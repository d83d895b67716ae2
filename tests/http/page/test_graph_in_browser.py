"""The graph, as a person uses it."""

import re
from datetime import datetime

import pytest
from playwright.sync_api import expect

from ingester.http.page import addresses
from ingester.http.page.addresses import View
from ingester.http.page.drawing.picture import card_key
from ingester.queries.graph import Node
from tests.http.page.support import ORDERS, node
from tests.support.waiting import wait_until

# Measured with the browser's own fonts and curves, in the drawing's units.
FAULTS = """() => {
  const faults = [];
  const cards = [...document.querySelectorAll(".canvas .node")].map((node) => {
    const { e: x, f: y } = node.transform.baseVal[0].matrix;
    const { width, height } = [...node.querySelectorAll(".body")].at(-1).getBBox();
    return { node, x, y, width, height };
  });
  document.querySelector(".canvas .drawing").classList.remove("far");
  for (const { node, width } of cards) {
    for (const text of node.querySelectorAll(":scope > text")) {
      const mark = text.matches(".note") && node.querySelector(".mark");
      const box = text.getBBox(), limit = mark ? mark.transform.baseVal[0].matrix.e : width - 3;
      if (box.x + box.width > limit) faults.push(text.textContent);
    }
  }
  for (const line of document.querySelectorAll(".scene .wire .line")) {
    const length = line.getTotalLength();
    for (let along = 3; along < length; along += Math.max(12, length / 25)) {
      const { x, y } = line.getPointAtLength(along);
      const crossed = cards.find((c) => x > c.x && x < c.x + c.width && y > c.y && y < c.y + c.height);
      if (crossed) faults.push(`${line.parentNode.textContent} crosses ${crossed.node.textContent}`);
    }
  }
  return [cards.length, faults];
}"""


def place(locator):
    box = locator.bounding_box()
    return round(box["x"] + box["width"] / 2), round(box["y"] + box["height"] / 2), round(box["width"])


@pytest.mark.parametrize(
    "view",
    [
        View("file:/lake/warehouse", "dw.orders", depth=50, old=True, column="country"),
        View("hostile", "plain", depth=50, column="plain"),
        View("large", "raw.source", depth=50),
    ],
    ids=lambda view: view.name,
)
def test_no_label_overflows_and_no_edge_crosses_a_node(tab, view):
    tab.goto(view.address())
    cards, faults = tab.evaluate(FAULTS)
    assert cards > 6
    assert faults == []


def test_it_pans_zooms_and_fits(tab):
    tab.goto(ORDERS.address())
    centre = node(tab, "dw.orders")
    x, y, width = fitted = place(centre)
    tab.mouse.move(x, y)
    tab.mouse.down()
    tab.mouse.move(x + 60, y + 40, steps=2)
    tab.mouse.up()
    assert place(centre) == (x + 60, y + 40, width)
    assert "select=" not in tab.url  # a drag is no click
    tab.get_by_role("button", name="Zoom in").click()
    assert place(centre)[2] == pytest.approx(1.25 * width, abs=1.5)
    tab.get_by_role("button", name="Fit").click()
    assert place(centre) == fitted


def test_an_edge_tells_its_job_time_and_evidence_and_back_and_reload_work(tab):
    tab.goto(ORDERS.address())
    panel = tab.get_by_role("region", name="The selection")
    node(tab, "dw.spend").click()
    expect(panel.get_by_role("heading", level=2)).to_have_text("dw.spend")
    panel.get_by_role("link", name="dw.spend_new").click()
    told = re.compile(
        r"Job\s*shop_etl\s*Statement.*Current.*Last seen.*2026, \d\d:\d\d:\d\d UTC.*renamed", re.S
    )
    expect(panel).to_contain_text(told)
    tab.go_back()
    expect(panel.get_by_role("heading", level=2)).to_have_text("dw.spend")
    tab.go_forward()
    tab.reload()
    expect(panel).to_contain_text(told)


def test_expanding_keeps_the_node_where_it_was(tab):
    tab.goto(ORDERS.address(depth=1, direction="upstream"))
    before = place(node(tab, "/lake/clean/orders"))
    tab.locator(".handle").click()
    expect(node(tab, "/lake/raw/orders")).to_be_attached()
    assert place(node(tab, "/lake/clean/orders")) == pytest.approx(before, abs=2)


def test_a_column_is_picked_and_a_date_looked_back_to(tab):
    tab.goto(ORDERS.address())
    tab.get_by_role("link", name=re.compile("^usd")).click()
    expect(node(tab, "dw.revenue")).to_have_class(re.compile("lit"))
    expect(tab.get_by_role("list", name="Legend")).to_contain_text("Direct")
    tab.locator("summary", has_text="Look back").click()
    tab.get_by_label("The lineage as it was at, in UTC").fill("2026-12-25T12:17:01")
    tab.get_by_role("button", name="Show", exact=True).click()
    expect(node(tab, "/lake/ref/fx.csv")).to_be_attached()
    expect(tab.locator(".canvas")).to_contain_text("As it was on 25 Dec 2026, 12:17:01 UTC")
    assert "column=usd" in tab.url


def test_a_group_is_searched(tab):
    tab.goto(View("hub", "calendar").address())
    tab.get_by_role("link", name="4,994 more").click()
    tab.get_by_label("Search this group").fill("T_4999")
    expect(tab.get_by_text("1 of 1: pick one")).to_be_visible()
    expect(tab.get_by_label("Search this group")).to_be_focused()
    tab.get_by_role("link", name="report_4999").click()
    expect(node(tab, "beyond")).to_be_attached()


def test_the_keyboard_alone_leads_from_search_to_a_neighbours_columns(tab):
    tab.goto("./")
    tab.keyboard.type("/dw.reven")
    expect(tab.get_by_role("option").first).to_contain_text("dw.revenue")
    for key in ("ArrowDown", "Enter"):
        tab.keyboard.press(key)
    expect(tab.locator(".zoom")).to_be_visible()
    tab.get_by_role("link", name="Save as SVG").focus()
    tab.keyboard.press("Tab")
    expect(node(tab, "dw.revenue")).to_be_focused()
    for key in ("ArrowLeft", "Enter"):
        tab.keyboard.press(key)
    expect(tab.locator(".panel h2")).to_have_text("dw.orders")
    expect(node(tab, "dw.orders")).to_be_focused()
    tab.keyboard.press("Tab")
    expect(tab.get_by_role("button", name="Zoom out")).to_be_focused()  # the graph is one stop
    tab.keyboard.press("/")
    expect(tab.get_by_role("combobox")).to_be_focused()


def test_it_says_when_it_is_loading_and_when_the_server_is_gone(tab):
    tab.goto(ORDERS.address())
    held = []
    with tab.route(re.compile("direction="), lambda route: held.append(route)):
        tab.get_by_role("link", name="Upstream").click()
        expect(tab.locator(".progress")).to_have_text("Loading…")
        wait_until(lambda: tab.title() and held, "the request")  # each call lets Playwright deliver it
        held[0].abort()
        expect(tab.locator(".progress")).to_contain_text("cannot be reached")
    expect(node(tab, "dw.risk")).to_be_visible()


def press(tab, locator):
    """With the mouse, on whatever lies on top there."""
    locator.scroll_into_view_if_needed()
    tab.mouse.click(*place(locator)[:2])


def is_within(locator, frame):
    box, outer = locator.bounding_box(), frame.bounding_box()
    return all(
        outer[at] <= box[at] and box[at] + box[size] <= outer[at] + outer[size]
        for at, size in (("x", "width"), ("y", "height"))
    )


@pytest.mark.parametrize("width", [1400, 390])
def test_a_pointer_reaches_the_notices_and_popups_over_the_drawing(tab, width):
    tab.set_viewport_size({"width": width, "height": 800})
    tab.goto(ORDERS.address(column="usd", as_of=datetime.fromisoformat("2026-12-25T12:17:00Z")))
    for name in ("Back to today", "Clear"):
        press(tab, link := tab.get_by_role("link", name=name))
        expect(link).to_have_count(0)
    assert tab.url.endswith(ORDERS.address())

    press(tab, tab.locator("#look-back"))
    expect(tab.locator("#as-of")).to_be_visible()
    tab.keyboard.press("Escape")
    expect(tab.locator("#as-of")).to_be_hidden()
    press(tab, tab.locator("#filter"))
    tab.get_by_label("Owner", exact=True).fill("finance")
    press(tab, tab.get_by_role("button", name="Apply"))
    expect(tab.locator(".canvas .node")).to_have_count(4)
    assert is_within(node(tab, "shop.analytics.customer_value"), tab.locator(".canvas"))


@pytest.mark.parametrize("width", [1400, 390])
def test_what_is_selected_or_expanded_comes_into_view(tab, width):
    tab.set_viewport_size({"width": width, "height": 800})
    canvas, far = tab.locator(".canvas"), Node("postgres://localhost:5432", "shop.analytics.top_customers")
    tab.goto(View("file", "/lake/raw/orders", depth=50, selected=card_key(far)).address())
    assert is_within(node(tab, far.name), canvas)

    tab.goto(ORDERS.address(depth=1, direction="upstream"))
    frame, handle = canvas.bounding_box(), tab.locator(".handle")
    tab.mouse.move(frame["x"] + 100, frame["y"] + 20)
    tab.mouse.wheel(place(handle)[0] - frame["x"] - 15, 0)
    wait_until(lambda: place(handle)[0] < frame["x"] + 20, "the handle to be at the edge")
    press(tab, handle)
    for name in ("/lake/raw/orders", "shop.crm.customers"):
        expect(node(tab, name)).to_be_attached()
        assert is_within(node(tab, name), canvas)


def test_on_a_phone_no_state_or_error_lies_off_to_the_right(tab):
    tab.set_viewport_size({"width": 390, "height": 800})
    beyond = "cells => cells.filter((cell) => cell.getBoundingClientRect().right > innerWidth).length"
    for view in (
        addresses.job("dbt-prod", "dbt-run-shop"),
        ORDERS.address("dataset"),
        ORDERS.address("impact"),
    ):
        tab.goto(view)
        assert tab.locator("td").count() > 10
        assert tab.locator("td, td .chip").evaluate_all(beyond) == 0, view


def test_the_slash_is_not_typed_and_focus_stays_clear_of_a_sticky_row(tab):
    tab.goto(addresses.run("01a2ad28-9c10-720f-a3a7-600be43497c5"))
    tab.get_by_role("combobox").click()
    tab.keyboard.type("/a/b")
    expect(tab.get_by_role("combobox")).to_have_value("a/b")

    tab.locator(".timeline a").last.focus()
    for _ in range(tab.locator(".timeline a").count() - 1):
        tab.keyboard.press("Shift+Tab")
        row = tab.locator(".timeline th").first.bounding_box()
        assert tab.locator(":focus").bounding_box()["y"] >= row["y"] + row["height"] - 1
