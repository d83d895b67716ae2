"""Drives Marquez's own UI against a server that holds the platform's events, and pictures each page."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from urllib.parse import quote

from playwright.sync_api import Locator, Page, sync_playwright

from benchmarks import report
from benchmarks.marquez.compare import get

_PG = quote("postgres://localhost:5432", safe="")
_NAMESPACES = {"jobs": "spark-prod", "datasets": "postgres://localhost:5432", "events": "spark-prod"}
_ICE = quote("file:/lake/ice", safe="")
_NO_INTERNET = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"  # the UI asks for fonts


def drive(cache: Path, address: str) -> bool:
    """Whether each page showed what it should, with no failed request and no error in its script."""
    pictures, problems = cache / "screenshots", []
    with _hosted(cache / "ui" / "dist", address) as site, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=[_NO_INTERNET])
        page = browser.new_page(viewport={"width": 1600, "height": 900}, base_url=site)
        page.set_default_timeout(120_000)
        page.on("pageerror", lambda error: problems.append(f"{page.url}: {error.message}"))
        page.on("response", lambda it: it.status < 400 or problems.append(f"{it.url}: {it.status}"))
        for name in _tour(page):
            page.wait_for_load_state("networkidle")
            page.screenshot(path=pictures / f"{name}.png", animations="disabled")
            report.progress(f"Saved {name}.png")
    report.paragraph("\n".join(problems) or f"No request or script failed. The pictures are in {pictures}.")
    return not problems


@contextmanager
def _hosted(built: Path, api: str) -> Iterator[str]:
    """In place of the UI's own proxy, which cannot be held to loopback."""

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self) -> None:
            if self.path.startswith("/api/v1/"):
                status, body = get(api, self.path.removeprefix("/api/v1"))
                self.send_response(status)
                self.end_headers()
                self.wfile.write(json.dumps(body).encode())
                return
            if not Path(self.translate_path(self.path)).is_file():
                self.path = "/index.html"
            super().do_GET()

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=built)) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def _tour(page: Page) -> Iterator[str]:
    """Yields the name of each view, once that is on the screen."""

    def sees(text: str, *, exact: bool = False) -> Locator:
        found = page.get_by_text(text, exact=exact).locator("visible=true").first
        found.wait_for()
        return found

    page.goto("/")
    sees("Completed")
    page.get_by_role("button", name="FAILED").last.click()
    sees("nightly.dbt")
    yield "dashboard"
    page.locator("#searchBar").fill("landing.ord")
    sees("shop.landing.orders")
    yield "search"
    for route, text in (("jobs", "LATEST RUN STATE"), ("datasets", "SOURCE"), ("events", "NAMESPACE")):
        page.evaluate("namespace => localStorage.setItem('selectedNamespace', namespace)", _NAMESPACES[route])
        page.goto(f"/{route}?dateFrom=2000-01-01T00:00:00.000Z")  # events are shown from today on by default
        sees(text, exact=True)
        yield route
    page.goto(f"/lineage/dataset/{_PG}/shop.landing.orders")
    sees("dw.orders")
    yield "graph"
    page.goto(f"/lineage/dataset/{_PG}/shop.landing.orders?tableLevelNode=dataset:{_PG}:shop.landing.orders")
    sees("VERSION HISTORY")
    sees("order_id")
    yield "dataset"
    sees("VERSION HISTORY").click()
    sees("CREATED BY RUN")
    yield "dataset-versions"
    page.goto("/lineage/job/dbt-prod/model.shop.stg_orders?tableLevelNode=job:dbt-prod:model.shop.stg_orders")
    sees("RUN HISTORY")
    yield "job"
    sees("RUN HISTORY").click()
    sees("DURATION")
    yield "job-runs"
    page.goto(f"/lineage/dataset/{_ICE}/gold.vip?isFull=true")
    sees("gold.customers")
    yield "graph-of-a-table"
    page.goto(f"/datasets/column-level/{_PG}/shop.landing.orders")
    sees("order_id")
    yield "columns"
