"""Signing in and out, and what a reader with limits is shown."""

from hashlib import sha256
from urllib.parse import urlencode

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from ingester.http.page import addresses
from ingester.http.page.addresses import View
from ingester.http.tokens import add_token
from tests.http.page.support import ORDERS, SHOP, ask, behind_proxy, first_link, node
from tests.http.reading import Page
from tests.http.support import start_serve
from tests.http.v2.support import FAILED_MODEL

LONG = "".join(f"{number:08}" for number in range(16 * 1024))  # as an OIDC token may be
FORM = {"Content_Type": "application/x-www-form-urlencoded"}


@pytest.fixture(scope="module")
def tokens(tmp_path_factory):
    file = tmp_path_factory.mktemp("tokens") / "tokens.toml"
    short = add_token(file, "long", [], read=["*"])
    file.write_text(file.read_text().replace(*(sha256(each.encode()).hexdigest() for each in (short, LONG))))
    return file, {
        "everything": add_token(file, "everything", [], read=["*"]),
        "shop": add_token(file, "shop", [], read=["postgres://*", "dbt*"]),
        "tables": add_token(file, "tables", [], read=["postgres://*"]),
    }


@pytest.fixture(scope="module")
def guarded(page_url, tokens):
    process = start_serve(page_url, tokens[0].parent, serve_tokens_file=str(tokens[0]), serve_timeout="60")
    yield f"{process.url}/"
    process.kill()


def test_signing_in_leads_to_the_view_that_was_asked_for(tab, guarded, tokens):
    with behind_proxy(guarded, "/tools/lineage/") as root:
        assert tab.goto(root + ORDERS.address(depth=1)).status == 401
        tab.get_by_label("Your token").fill("a guess")
        tab.keyboard.press("Enter")
        expect(tab.get_by_role("alert")).to_have_text("This token is not known.")
        found = Axe().run(tab)
        assert not found.violations_count, found.generate_report()

        tab.get_by_label("Your token").fill(f" {tokens[1]['everything']} ")
        tab.keyboard.press("Enter")
        expect(node(tab, "dw.risk")).to_be_visible()
        assert tab.url == root + ORDERS.address(depth=1)
        (cookie,) = tab.context.cookies()
        assert (cookie["httpOnly"], cookie["sameSite"], cookie["path"]) == (True, "Lax", "/tools/lineage")

        tab.get_by_role("button", name="Sign out").click()
        expect(tab.get_by_label("Your token")).to_be_visible()
        assert tab.context.cookies() == []


def test_a_token_too_long_for_one_cookie_signs_in_and_leaves_nothing_behind(tab, guarded, tokens):
    for token, cookies in [(LONG, 33), (tokens[1]["everything"], 1), (LONG, 33)]:
        tab.goto(f"{guarded}sign-in")
        tab.get_by_label("Your token").fill(token)
        tab.keyboard.press("Enter")
        expect(tab.get_by_label("Your token")).to_have_count(0)
        assert (tab.goto(guarded + ORDERS.address()).status, len(tab.context.cookies())) == (200, cookies)

    tab.get_by_role("button", name="Sign out").click()
    expect(tab.get_by_label("Your token")).to_be_visible()
    assert tab.context.cookies() == []


@pytest.mark.parametrize(
    "wanted", ["//example.com", "https://example.com", ".//example.com", "./\\x", "./?\r\nA: b"]
)
def test_signing_in_leads_nowhere_else(guarded, tokens, wanted):
    body = urlencode({"token": tokens[1]["shop"]})
    answer = ask(f"{guarded}sign-in?{urlencode({'next': wanted})}", "POST", body, **FORM)
    assert (answer.status, answer.headers["Location"]) == (303, "./")


def test_a_form_from_another_site_or_a_broken_one_signs_nobody_in(guarded, tokens):
    body = urlencode({"token": tokens[1]["shop"]})
    answers = [
        ask(f"{guarded}sign-in", "POST", body, Sec_Fetch_Site="cross-site", **FORM),
        ask(f"{guarded}sign-out", "POST", Sec_Fetch_Site="same-site"),
        ask(f"{guarded}sign-in", "POST", b"token=\xff", **FORM),
    ]
    assert [(each.status, each.headers["Set-Cookie"]) for each in answers] == [
        (403, None),
        (403, None),
        (401, None),
    ]


def test_what_is_hidden_looks_exactly_like_what_is_missing(site, guarded, tokens):
    def seen(view):
        answer = ask(guarded + view, Authorization=f"Bearer {tokens[1]['shop']}")
        return answer.status, answer.text

    details = addresses.dataset(ORDERS.namespace, ORDERS.name)
    run = first_link(site, details, "run")
    job = View("spark-prod", "risk", of_job=True)
    absent = "00000000-0000-0000-0000-000000000000"
    pairs = [
        *((view.address(page), view.address(page, name="absent"))
          for view in (ORDERS, job) for page in ("graph", "graph.svg", "impact", "impact.csv")),
        (details, addresses.dataset(ORDERS.namespace, "absent")),
        (addresses.job("spark-prod", "risk"), addresses.job("spark-prod", "absent")),
        (run, f"run?id={absent}"),
        (first_link(site, run, "event"), f"event?id={absent}"),
    ]  # fmt: skip
    for hidden, missing in pairs:
        assert ask(site + hidden).status == 200
        assert seen(hidden) == seen(missing), hidden
        assert seen(hidden)[0] == 404

    landing = View(SHOP, "shop.landing.orders", depth=50, old=True)
    own = addresses.dataset(SHOP, "shop.analytics.stg_orders")
    shown = [
        *(
            "",
            "changes?since=all",
            "search?q=orders",
            landing.address(),
            landing.address(column="usd"),
            landing.address("impact"),
        ),
        *(
            addresses.dataset(SHOP, landing.name),
            own,
            first_link(site, own, "job"),
            first_link(site, own, "run"),
        ),
    ]
    for view in shown:
        status, text = seen(view)
        assert status == 200 and ("shop.analytics" in text or "shop.landing" in text), view
        assert not [
            name for name in ("dw.orders", "/lake/", "shop_etl", "spark-prod", "airflow") if name in text
        ], view


def test_a_reader_of_datasets_alone_can_search_from_the_start_page(guarded, tokens):
    reader = {"Authorization": f"Bearer {tokens[1]['tables']}"}
    start = ask(guarded, **reader).text
    assert 'role="combobox"' in start and "ingester send" not in start
    assert 'class="match"' in ask(f"{guarded}suggestions?q=orders", **reader).text


def test_a_limited_reader_is_told_so_and_never_that_there_is_nothing(guarded, tokens):
    def seen(view, token="tables"):
        return ask(guarded + view, Authorization=f"Bearer {tokens[1][token]}")

    landing = View(SHOP, "shop.landing.orders")
    views = [
        "",
        "changes",
        "ingestion",
        "search?q=zeppelin",
        "run?id=1",
        *map(landing.address, ("graph", "dataset", "impact")),
    ]
    for view in views:
        assert "Your view is limited" in seen(view).text, view
        assert "Your view is limited" not in seen(view, "everything").text, view
    assert "None that you may see" in seen(landing.address("impact")).text
    assert Page(seen("ingestion").text).card("letters").text == "Dead letters Left out of your view."
    assert "A write removed column phone" in seen("").text and "does not exist" not in seen("", "shop").text
    details = Page(seen(landing.address("dataset")).text)
    assert "Written 25 Dec 2026, 12:19:29 UTC by a job that you may not see" in details.text
    assert details.card("writes").text == "Writes None that you may see."
    assert all("may see" in seen(landing.address(file)).text for file in ("graph.svg", "impact.csv"))
    assert "that is left out of your view" in seen(addresses.run(FAILED_MODEL), "shop").text
    signs = [
        seen("api/v2/search?q=a", token).headers["Lineage-Limited"] for token in ("tables", "everything")
    ]
    assert signs == ["true", None]
