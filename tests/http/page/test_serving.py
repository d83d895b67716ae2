"""What holds of every view: its headers, its states, its prefix, and that anyone can use it."""

import re
import uuid

import asyncpg
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect
from yarl import URL

from ingester.http.page import addresses
from ingester.http.page.addresses import View
from tests.http.page import worlds
from tests.http.page.support import ORDERS, ask, behind_proxy, first_link, in_thread, node
from tests.http.support import load, start_serve
from tests.support.events import run_id

NARROW = {"width": 360, "height": 740}
OVERFLOW = "() => document.documentElement.scrollWidth - innerWidth"


@pytest.fixture(scope="module")
def views(site):
    details = addresses.dataset("file:/lake/warehouse", "dw.risk")
    run = first_link(site, details, "run")
    return [
        "./",
        "./?closed=true",
        first_link(site, "", "incident"),
        "changes",
        "ingestion",
        "search?q=orders",
        ORDERS.address(column="usd", old=True),
        ORDERS.address("impact"),
        details,
        addresses.job("airflow-prod", "nightly"),
        addresses.schema("file:/lake/warehouse", "dw."),
        run,
        first_link(site, run, "event"),
        "run?id=1",
    ]


@pytest.mark.parametrize(("scheme", "size"), [("light", None), ("dark", NARROW)])
def test_every_view_is_accessible_and_fits_its_window(tab, views, scheme, size):
    tab.emulate_media(color_scheme=scheme)
    if size:
        tab.set_viewport_size(size)
    for view in views:
        tab.goto(view)
        found = Axe().run(tab)
        assert not found.violations_count, f"{view}\n{found.generate_report()}"
        assert tab.evaluate(OVERFLOW) <= 0, view


def test_the_open_suggestions_are_accessible(tab):
    tab.goto("run?id=1")
    tab.get_by_role("combobox").fill("email")
    expect(tab.get_by_role("option").first).to_be_visible()
    tab.keyboard.press("ArrowDown")
    found = Axe().run(tab)
    assert not found.violations_count, found.generate_report()
    tab.get_by_role("combobox").fill("zeppelin")
    expect(tab.get_by_text("No name matches.")).to_be_visible()


def test_every_answer_has_the_policy_and_is_not_kept(site, views):
    for view in [
        *views,
        "suggestions?q=a",
        ORDERS.address("graph.svg"),
        ORDERS.address("impact.csv"),
        "no/such",
    ]:
        headers = ask(site + view.removeprefix("./")).headers
        policy = headers["Content-Security-Policy"]
        assert policy.startswith("default-src 'none'") and "unsafe" not in policy and "*" not in policy
        assert (headers["X-Content-Type-Options"], headers["Cache-Control"]) == ("nosniff", "no-store")


def test_assets_are_kept_only_under_their_own_hash(site):
    script = re.search(r'src="(static/(\w+)/page.js)"', ask(site).text)
    assert "immutable" in ask(site + script[1]).headers["Cache-Control"]
    assert ask(site + script[1].replace(script[2], "older")).headers["Cache-Control"] == "no-store"
    assert ask(site + script[1].replace("page.js", "..%2Fassets.py")).status == 404


@pytest.mark.parametrize("place", range(len(worlds.HOSTILE)))
def test_names_sql_and_messages_stay_text(site, place):
    name = worlds.HOSTILE[place]
    for view in [
        "",
        "changes?since=all",
        addresses.address("", owner=name),
        addresses.address("suggestions", q=name[:12]),
        View("hostile", name, column=name).address(),
        View("hostile", name, of_job=True).address(),
        View("hostile", "plain", column="plain").address("impact"),
        addresses.dataset("hostile", name),
        addresses.job("hostile", name),
        run := addresses.run(run_id(901 + 2 * place)),
        first_link(site, run, "event"),
    ]:
        answer = ask(site + view)
        assert answer.status == 200, view
        assert not re.search('<script>|<img|<style|\x01|\u202e|href="javascript', answer.text), view


def test_a_link_to_any_name_leads_to_it_and_a_long_one_fits(tab):
    tab.set_viewport_size(NARROW)
    tab.goto(View("hostile", "plain").address("impact"))
    links = [link.get_attribute("href") for link in tab.locator("td a[href^=dataset]").all()]
    for link, name in zip(links, worlds.HOSTILE, strict=True):
        assert tab.goto(link).ok
        expect(tab.locator("h1")).to_contain_text(name[:14])
        assert tab.evaluate(OVERFLOW) <= 0


@pytest.mark.parametrize(
    ("view", "status", "words"),
    [
        ("graph?namespace=file&name=nothing", 404, "No such dataset is known"),
        ("dataset?namespace=file&name=nothing", 404, "No such dataset is known"),
        ("impact?namespace=file&job=nothing", 404, "No such job is known"),
        ("job?namespace=file&name=nothing", 404, "No such job is known"),
        (f"run?id={uuid.UUID(int=0)}", 404, "No such run is known"),
        (f"event?id={uuid.UUID(int=0)}", 404, "No such event is known"),
        (f"incident?id={uuid.UUID(int=0)}", 404, "No such incident is known"),
        ("incidents/cut-sho", 400, "id must be a UUID"),
        ("no/such/page", 404, '<base href="../../">'),
        ("graph?namespace=alias&name=both", 409, "dataset?namespace=alias&amp;name=other"),
        ("graph", 400, "name is required"),
        ("graph?name=%00", 400, "name must be UTF-8 text without NUL"),
        ("graph?name=a&depth=0", 400, "depth must be a whole number from 1 to 50"),
        ("graph?name=a&as_of=yesterday", 400, "as_of must be a date or time"),
        ("graph?name=a&expand=" + ",".join(map(str, range(51))), 400, "expand takes at most 50 keys"),
        ("search?q=" + "a" * 201, 400, "q must be at most 200 characters"),
        (
            ORDERS.address() + "&select=gone&expand=gone&as_of=0001-01-01",
            200,
            "No current edge is known here",
        ),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_cannot_be_shown_says_why(site, view, status, words):
    answer = ask(site + view)
    assert (answer.status, answer.headers.get_content_type()) == (status, "text/html")
    assert words in answer.text


def test_it_works_under_a_prefix(tab, site):
    with behind_proxy(site, "/tools/lineage/") as root:
        failed = []
        tab.on("response", note := lambda answer: answer.ok or failed.append(answer.url))
        tab.goto(root)
        tab.get_by_role("combobox").fill("dw.risk")
        tab.get_by_role("option").first.click()
        node(tab, "dw.orders").click()
        tab.locator(".panel").get_by_role("link", name="Details").click()
        expect(tab.locator("h1")).to_have_text("dw.orders")
        tab.get_by_role("link", name="Impact").click()
        with tab.expect_download() as saved:
            tab.get_by_role("link", name="Save as CSV").click()
        assert "dw.revenue" in saved.value.path().read_text()
        tab.locator(".brand").click()
        expect(tab).to_have_url(root)
        tab.remove_listener("response", note)
        assert not failed


def test_an_empty_store_a_first_event_and_a_database_that_goes_away(database_url, postgres, tmp_path):
    async def admit(allowed):
        name = URL(database_url).name
        admin = await asyncpg.connect(postgres.admin_url)
        await admin.execute(f'ALTER DATABASE "{name}" ALLOW_CONNECTIONS {allowed}')
        await admin.execute(
            "SELECT pg_terminate_backend(pid, 9000) FROM pg_stat_activity WHERE datname = $1", name
        )
        await admin.close()

    load(database_url, [])
    server = start_serve(database_url, tmp_path, serve_timeout="60")
    try:
        empty = ask(server.url + "/").text
        assert "No events yet" in empty
        load(database_url, [re.search(r"'END'\n(.*)\nEND", empty, re.S)[1].encode()])
        assert "graph?namespace=first&amp;name=report" in ask(server.url + "/").text

        in_thread(admit(False))
        away = ask(server.url + "/")
        assert away.status == 503
        assert "The database is not answering" in away.text and "Try again" in away.text
        in_thread(admit(True))
        assert ask(server.url + "/").status == 200
    finally:
        server.kill()
