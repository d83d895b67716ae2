"""Times the web page on a database that is already loaded: `python -m benchmarks.page URL`.

Its defaults name the dataset and job that `python -m benchmarks queries --keep` asks about.
"""

import os
import re
import shutil
import statistics
import tempfile
import time
from html import unescape
from pathlib import Path
from typing import Annotated
from urllib.error import HTTPError
from urllib.request import urlopen

import typer
from playwright.sync_api import sync_playwright

from benchmarks import report
from benchmarks.queries.questions import SEARCHES
from benchmarks.queries.world import TABLES, World
from ingester.http.page import addresses
from ingester.http.page.addresses import View
from tests.http.support import start_serve

_SERVED_MS, _DRAWN_MS = 200, 1000
_NODES = 300
_TABLE = World(0).table(0)
_NODE = re.compile(r'<a class="node ')
# The clock starts with the navigation, and stops at the frame after the graph was placed.
_DRAWN = """() => new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(
    [performance.now(), document.querySelectorAll(".scene[transform] .node").length]))))"""


def main(
    database_url: str,
    namespace: str = TABLES,
    name: Annotated[str, typer.Option(help="A written dataset, with 300 others around it.")] = _TABLE,
    column: str = World(0).columns(0)[0],
    rounds: int = 20,
) -> None:
    with tempfile.TemporaryDirectory(prefix="bench-") as folder:
        server = start_serve(database_url, Path(folder), serve_timeout="60")
        try:
            _measure(f"{server.url}/", View(namespace, name), column, rounds)
        except report.Failed as error:
            raise SystemExit(f"No figures: {error}") from None
        finally:
            server.kill()


def _measure(root: str, view: View, column: str, rounds: int) -> None:
    details = addresses.dataset(view.namespace, view.name)
    run = _link(root, details, "run")
    job = _link(root, run, "job")
    large, nodes = _large_graph(root, view)
    pages = {
        "Home": "",
        "Failures and changes": "changes",
        "Ingestion": "ingestion",
        **{f"Suggestions, {title}": addresses.address("suggestions", q=q) for title, q in SEARCHES.items()},
        "The graph, at depth 3": view.address(),
        "The same, with a column's path": view.address(column=column),
        "The same, with old edges": view.address(old=True),
        "The graph of a job": _link(root, job, "graph"),
        "The impact list": view.address("impact"),
        "A dataset": details,
        "A job": job,
        "A run": run,
        "An event": _link(root, run, "event"),
    }
    served = {title: _served(root + page, title, rounds) for title, page in pages.items()}
    times = served | {f"A graph of {nodes} nodes": _served(root + large, "the large graph", rounds)}
    times["The same, until Chromium has painted it"] = drawn = _drawn(
        root + large, nodes, max(3, rounds // 3)
    )

    report.paragraph(
        f"On {os.cpu_count()} cores, with a load average of {os.getloadavg()[0]:.1f}. "
        f"Milliseconds to the last byte, over {rounds} requests after a first that warms the caches."
    )
    report.table(
        ("View", "Median", "Slowest"),
        [(title, f"{statistics.median(each):,.0f}", f"{max(each):,.0f}") for title, each in times.items()],
    )
    slowest = max(served, key=lambda title: statistics.median(served[title]))
    page, graph = statistics.median(served[slowest]), statistics.median(drawn)
    report.targets(
        [
            (
                f"Every page is served within {_SERVED_MS} ms",
                f"{page:,.0f} ms ({slowest})",
                page <= _SERVED_MS,
            ),
            (f"{_NODES} nodes are drawn within {_DRAWN_MS:,} ms", f"{graph:,.0f} ms", graph <= _DRAWN_MS),
        ]
    )


def _get(url: str) -> str:
    try:
        with urlopen(url, timeout=120) as answer:
            return answer.read().decode()
    except HTTPError as error:
        raise report.Failed(f"{url} answered {error.code}") from None


def _link(root: str, page: str, view: str) -> str:
    found = re.search(rf'href="({view}\?[^"]+)"', _get(root + page))
    if not found:
        raise report.Failed(f"{page} links to no {view}")
    return unescape(found[1])


def _large_graph(root: str, view: View) -> tuple[str, int]:
    for depth in range(1, 13):
        if (nodes := len(_NODE.findall(_get(root + view.address(depth=depth))))) >= _NODES:
            return view.address(depth=depth), nodes
    raise report.Failed(f"{view.name} has {nodes} datasets around it, not {_NODES}")


def _served(url: str, title: str, rounds: int) -> list[float]:
    report.progress(f"Timing: {title}")
    times = []
    for _ in range(1 + rounds):
        began = time.perf_counter()
        _get(url)
        times.append(1000 * (time.perf_counter() - began))
    return times[1:]


def _drawn(url: str, nodes: int, rounds: int) -> list[float]:
    report.progress("Timing: the large graph in Chromium")
    times = []
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        for _ in range(1 + rounds):
            tab.goto("about:blank")
            tab.goto(url)
            elapsed, placed = tab.evaluate(_DRAWN)
            if placed != nodes:
                raise report.Failed(f"Chromium drew {placed} of {nodes} nodes")
            times.append(elapsed)
    return times[1:]


if __name__ == "__main__":
    typer.run(main)
