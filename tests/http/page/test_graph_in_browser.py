"""The graph, as a person uses it."""

import re

import pytest
from playwright.sync_api import expect

from ingester.http.page.addresses import View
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
    tab.keyboard.type("dw.reven")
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
