"""Drives Marquez's own UI against a server that holds the platform's events, and pictures each page."""

import mimetypes
import shutil
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote, urlsplit

from playwright.sync_api import Locator, Page, Route, sync_playwright

from benchmarks import report

_PG = quote("postgres://localhost:5432", safe="")
_NAMESPACES = {"jobs": "spark-prod", "datasets": "postgres://localhost:5432", "events": "spark-prod"}
_ICE = quote("file:/lake/ice", safe="")


def drive(cache: Path, address: str) -> bool:
    """Whether each page showed what it should, with no failed request and no error in its script."""
    built, pictures, problems = cache / "ui" / "dist", cache / "screenshots", []

    def answer(route: Route) -> None:
        """In place of the UI's own proxy. Its fonts, which are on the internet, are refused."""
        url = urlsplit(route.request.url)
        if url.netloc != urlsplit(address).netloc:
            route.abort()
        elif url.path.startswith("/api/"):
            route.continue_()
        else:
            file = built / url.path.lstrip("/")
            file = file if file.is_file() else built / "index.html"
            route.fulfill(path=file, content_type=mimetypes.guess_type(file)[0])

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(
            viewport={"width": 1600, "height": 900}, base_url=address
        )
        page.set_default_timeout(120_000)
        page.route("**/*", answer)
        page.on("pageerror", lambda error: problems.append(f"{page.url}: {error.message}"))
        page.on("response", lambda it: it.ok or problems.append(f"{it.url}: {it.status}"))
        for name in _tour(page):
            page.wait_for_load_state("networkidle")
            page.screenshot(path=pictures / f"{name}.png", animations="disabled")
            report.progress(f"Saved {name}.png")
    report.paragraph("\n".join(problems) or f"No request or script failed. The pictures are in {pictures}.")
    return not problems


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
        page.goto(f"/{route}")
        sees(text, exact=True)
        yield route
    page.goto(f"/lineage/dataset/{_PG}/shop.landing.orders")
    sees("stg_orders")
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
