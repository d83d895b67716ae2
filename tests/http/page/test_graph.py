"""What the graph and the impact list hold, read from the files that they are saved as."""

import csv
import io
import re
from datetime import datetime
from itertools import pairwise

import pytest

from ingester.http.page.addresses import View
from ingester.queries.graph import Node
from ingester.queries.neighbourhood import Side, key
from tests.http.page import worlds
from tests.http.page.support import ORDERS, SHOP, SVG, Drawing, ask

RAW = View("file", "/lake/raw/orders", depth=50, direction="downstream")
# From the code of the platform's jobs.
FED_BY_RAW_ORDERS = """
    /lake/raw/orders /lake/clean/orders /lake/report/orders_per_day
    /lake/clean/orders dw.orders dw.revenue shop.landing.revenue shop.analytics.revenue_report
    dw.orders shop.landing.orders shop.analytics.stg_orders shop.analytics.customer_value
    shop.analytics.customer_value shop.analytics.top_customers
    dw.orders dw.spend_new dw.spend /lake/export/spend
    dw.spend gold.customers gold.customers gold.vip
    dw.orders dw.risk /lake/export/risk
    shop.landing.orders shop.analytics.contacts shop.analytics.call_list
    shop.landing.orders shop.analytics.audit
"""
PRODUCERS_ERRORS = {("shop.landing.orders", "shop.analytics.refund_copy")}
BETWEEN_THE_NIGHTS = datetime.fromisoformat("2026-12-25T12:17:00Z")


def impact(site, view, **changes):
    answer = ask(site + view.address("impact.csv", **changes))
    assert answer.headers["Content-Disposition"].startswith("attachment")
    return list(csv.DictReader(io.StringIO(answer.body.decode("utf-8-sig"), newline="")))


def test_the_graph_is_the_platforms_current_lineage(site):
    chains = [line.split() for line in FED_BY_RAW_ORDERS.splitlines()]
    truth = {pair for chain in chains for pair in pairwise(chain)}
    assert set(Drawing(site, RAW).edges) == truth | PRODUCERS_ERRORS


def test_failed_stale_and_dropped_datasets_are_marked_in_words(site):
    drawing = Drawing(site, RAW)
    marks = {name: classes - {"focus"} for name, classes in drawing.nodes.items() if classes - {"focus"}}
    assert marks["dw.risk"] == marks["shop.analytics.contacts"] == {"failed"}
    assert marks["/lake/export/risk"] == marks["shop.analytics.call_list"] == {"stale"}
    assert marks["dw.spend_new"] == {"dropped"}
    assert not {"dw.orders", "dw.revenue", "shop.analytics.stg_orders", "gold.vip"} & set(marks)
    words = [
        text.text for text in drawing.root.iter(f"{SVG}text") if text.text in ("Failed", "Stale", "Dropped")
    ]
    assert len(words) == len(marks)


def test_an_old_edge_shows_on_request_and_when_looking_back(site):
    retired = ("/lake/ref/fx.csv", "/lake/clean/orders")
    assert retired not in Drawing(site, ORDERS).edges
    assert Drawing(site, ORDERS, old=True).edges[retired] == {"old"}
    then = Drawing(site, ORDERS, as_of=BETWEEN_THE_NIGHTS)
    assert then.edges[retired] == set()
    assert then.nodes["dw.risk"] == set()


def test_depth_and_direction_limit_it_and_a_node_can_be_expanded_either_way(site):
    near = Drawing(site, ORDERS, depth=1, direction="upstream")
    assert set(near.nodes) == {"dw.orders", "/lake/clean/orders"}
    clean = Node("file", "/lake/clean/orders")
    for upward, gained in [
        (True, {"/lake/raw/orders", "shop.crm.customers"}),
        (False, {"/lake/report/orders_per_day"}),
    ]:
        wider = Drawing(site, ORDERS, depth=1, direction="upstream", expanded=(Side(clean, upward).key,))
        assert set(wider.nodes) - set(near.nodes) == gained


def test_any_spelling_leads_to_the_one_dataset(site):
    drawing = Drawing(site, View("postgresql://127.0.0.1", "shop.LANDING.Revenue", depth=1))
    assert drawing.nodes["shop.landing.revenue"] == {"focus"}
    assert set(drawing.nodes) == {"dw.revenue", "shop.landing.revenue", "shop.analytics.revenue_report"}


def test_an_application_has_the_edges_of_its_statements_and_no_cross_pairs(site):
    drawing = Drawing(site, View("spark-prod", "risk", of_job=True, depth=2))
    own = {pair for pair, classes in drawing.edges.items() if "lit" in classes}
    assert own == {
        ("dw.orders", "dw.risk"),
        ("dw.risk", "/lake/export/risk"),
        ("shop.crm.customers", "/lake/ref/countries"),
        ("/lake/clean/orders", "/lake/report/orders_per_day"),
    }
    assert drawing.edges["/lake/raw/orders", "/lake/clean/orders"] == set()


def test_direct_indirect_and_masked_steps_are_told_apart(site):
    drawing = Drawing(site, View("masking", "people", column="email"))
    assert drawing.edges == {
        ("people.email", "copied.value"): {"lit", "direct"},
        ("people.email", "hashed.value"): {"lit", "direct", "masked"},
        ("people.email", "filtered.value"): {"lit", "indirect"},
        ("people", "untouched"): {"aside"},
    }
    assert {"Masked", "Indirect: filters, joins, groups or sorts"} <= set(drawing.root.itertext())


def test_a_columns_path_goes_through_a_temporary_dataset(site):
    edges = Drawing(site, ORDERS, column="usd").edges
    assert edges["dw.orders.usd", "shop.landing.orders.usd"] == {"lit", "direct"}
    assert not any("_staging" in end for pair in edges for end in pair)


def test_a_hub_is_folded_and_what_is_picked_from_it_is_followed(site):
    hub = View("hub", "calendar")
    folded = Drawing(site, hub)
    assert len(folded.nodes) == 7
    assert f"{worlds.HUB_READERS - 6:,} more" in folded.root.itertext()
    picked = Drawing(site, hub, picked=(key(Node("hub", "report_4999")),))
    assert set(picked.nodes) - set(folded.nodes) == {"report_4999", "beyond"}


def test_a_large_graph_is_whole(site):
    sent = {
        (read["name"], event["outputs"][0]["name"])
        for event in worlds.large_graph()
        for read in event["inputs"]
    }
    drawing = Drawing(site, View("large", "raw.source", depth=50))
    assert len(drawing.nodes) == 300
    assert set(drawing.edges) == sent


def test_a_graph_past_the_limit_says_that_it_is_cut(site):
    page = ask(site + View("bushy", "t").address()).text
    assert 380 < page.count('<a class="node ') <= 400
    assert "more than one picture can hold" in page
    assert "more than one picture can hold" not in ask(site + View("bushy", "t", depth=1).address()).text


def test_a_saved_graph_stands_alone(site):
    text = ask(site + ORDERS.address("graph.svg")).text
    assert not re.search(r"var\(|light-dark|href=|<script", text)
    assert ".node .body { fill: #ffffff" in text


def test_the_impact_of_a_dataset_a_column_and_a_job(site):
    rows = impact(site, RAW)
    assert {row["name"] for row in rows if row["depth"]} == set(Drawing(site, RAW).nodes) - {RAW.name}
    assert {(row["name"], row["transformation"]) for row in rows if not row["depth"]} == {("", "only read")}
    rows = impact(site, View(SHOP, "shop.landing.orders", column="phone"))
    assert (rows[0]["depth"], rows[0]["name"], rows[0]["column"]) == (
        "1",
        "shop.analytics.contacts",
        "phone",
    )
    assert ask(site + View(SHOP, "shop.landing.orders", column="fone").address("impact.csv")).status == 404
    rows = impact(site, View("large", "build_clean.refunds_0", of_job=True))
    behind = impact(site, View("large", "clean.refunds_0"))
    assert {(row["name"], int(row["depth"])) for row in rows} == {("clean.refunds_0", 1)} | {
        (row["name"], int(row["depth"]) + 1) for row in behind
    }


def test_the_list_is_cut_and_says_so_while_the_file_is_whole(site):
    hub = View("hub", "calendar")
    assert "Over 200 datasets" in ask(site + hub.address("impact")).text
    assert len(impact(site, hub)) == worlds.HUB_READERS + 1


def test_names_stay_text_in_svg_and_csv(site):
    view = View("hostile", "plain", depth=50, column="plain")
    tags = {element.tag.removeprefix(SVG) for element in Drawing(site, view).root.iter()}
    assert tags == {"svg", "title", "style", "rect", "g", "path", "text"}
    rows = impact(site, view)
    assert [row["name"] for row in rows][:2] == [worlds.HOSTILE[0], f"'{worlds.HOSTILE[1]}"]
    assert rows[1]["owners"] == rows[1]["job_name"] == rows[1]["column"] == f"'{worlds.HOSTILE[1]}"
    assert len(rows) == len(worlds.HOSTILE)


@pytest.mark.parametrize("name", worlds.HOSTILE, ids=range(len(worlds.HOSTILE)))
def test_no_name_reaches_a_header(site, name):
    disposition = ask(site + View("hostile", name).address("graph.svg")).headers["Content-Disposition"]
    assert re.fullmatch(r'attachment; filename="\w[\w.-]*\.svg"', disposition, re.ASCII)
