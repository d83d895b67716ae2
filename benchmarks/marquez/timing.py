"""Both servers on the same events: how long each takes to answer, and to take more in."""

import json
import os
import time
import urllib.error
import urllib.request
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import cycle, islice

from benchmarks import report
from benchmarks.routes import DATASET, JOB, NODE, Client, Subject

_SECONDS = 3  # for each route and server
_ROUNDS = 30
_SENDERS = 8
_ROUTES = {
    "A graph, depth 2": f"/lineage?{NODE}&depth=2",
    "A graph, depth 20": f"/lineage?{NODE}",
    "Column lineage": f"/column-lineage?{NODE}&withDownstream=true",
    "20 datasets": "/namespaces/{namespace}/datasets?limit=20",
    "A dataset": DATASET,
    "A dataset's versions": f"{DATASET}/versions?limit=10",
    "A job": JOB,
    "A job's runs": f"{JOB}/runs?limit=10",
    "50 events": "/events/lineage?limit=50",
    "Search": "/search?q={word}",
    "20 jobs": "/jobs?limit=20",
    "100 jobs": "/jobs",
}


def time_reads(marquez: str, ours: str, subjects: Sequence[Subject]) -> None:
    with closing(Client(marquez)) as theirs, closing(Client(ours)) as mine:
        shared = list(islice((each for each in subjects if _knows(theirs, each)), 10))
        if not shared:
            raise report.Failed("Marquez knows none of the latest jobs by the names that were sent")
        rows = []
        for title, route in _ROUTES.items():
            report.progress(title)
            timings = [
                each.time(f"/api/v1{route}", islice(cycle(shared), _ROUNDS), _SECONDS)
                for each in (theirs, mine)
            ]
            # The first third warms the caches and the JVM.
            slow, fast = (
                each._replace(milliseconds=each.milliseconds[len(each.milliseconds) // 3 :])
                for each in timings
            )
            figures = (slow.median, fast.median, slow.median / fast.median)
            rows.append((title, *(f"{each:,.1f}" for each in figures), str(len(slow.milliseconds))))
    report.paragraph(f"Medians, on {os.cpu_count()} cores with a load average of {os.getloadavg()[0]:.1f}.")
    report.table(("Request", "Marquez, ms", "Ours, ms", "Ratio", "Marquez's samples"), rows)


def ingest_rate(marquez: str, events: Sequence[bytes]) -> float:
    """Events a second, over the second half: the first warms the JVM."""

    def post(event: bytes) -> None:
        request = urllib.request.Request(
            f"{marquez}/api/v1/lineage", event, {"Content-Type": "application/json"}
        )
        urllib.request.urlopen(request, timeout=120).close()

    half = len(events) // 2
    with ThreadPoolExecutor(_SENDERS) as senders:
        list(senders.map(post, events[:half]))
        began = time.perf_counter()
        list(senders.map(post, events[half:]))
    return (len(events) - half) / (time.perf_counter() - began)


def _knows(marquez: Client, subject: Subject) -> bool:
    """It renames many jobs, and cannot parse some ids."""
    with suppress(report.Failed):
        marquez.get(f"/api/v1/column-lineage?{NODE}&depth=1", subject)
        return bool(json.loads(marquez.get(f"/api/v1{JOB}", subject))["outputs"])
    return False
