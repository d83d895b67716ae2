"""Times each route of `ingester serve` on a database, one request at a time.

    python -m benchmarks.routes DATABASE_URL [--route '/api/v2/runs/{run}'] [--only TEXT]

A route is a template. Each round fills it in for another of the jobs that ran last; see `subjects`.
"""

import argparse
import asyncio
import http.client
import itertools
import json
import os
import random
import statistics
import time
from collections.abc import Iterable, Sequence
from contextlib import closing
from typing import Any, NamedTuple
from urllib.parse import quote

import asyncpg

from benchmarks import report
from benchmarks.marquez.servers import ours

Subject = dict[str, str]

_TARGET_MS = 100
DATASET, JOB = "/namespaces/{namespace}/datasets/{dataset}", "/namespaces/{job_namespace}/jobs/{job}"
NODE = "nodeId=dataset:{namespace}:{dataset}"
MARQUEZ = (
    *("/namespaces", "/namespaces/{namespace}", "/sources", "/sources/{namespace}", "/tags"),
    *("/namespaces/{namespace}/datasets", "/namespaces/{namespace}/datasets?limit=20&offset=1000"),
    *(DATASET, f"{DATASET}/versions", f"{DATASET}/versions/{{dataset_version}}"),
    *("/jobs", "/namespaces/{job_namespace}/jobs", "/jobs?limit=20&offset=1000"),
    *(f"/jobs?limit=10&lastRunStates={state}" for state in ("FAILED", "RUNNING")),
    *(JOB, f"{JOB}/runs", f"{JOB}/versions", f"{JOB}/versions/{{job_version}}"),
    *("/jobs/runs/{run}", "/jobs/runs/{run}/facets?type=run", "/jobs/runs/{run}/facets?type=job"),
    *("/runlineage/upstream?runId={run}", f"/lineage?{NODE}&depth=2", f"/lineage?{NODE}"),
    *("/lineage?nodeId=job:{job_namespace}:{job}&depth=2", f"/column-lineage?{NODE}&withDownstream=true"),
    *("/events/lineage", "/events/lineage?limit=50&offset=10000&before={at}"),
    *(f"/search?q={text}" for text in ("{dataset}", "{word}", "{letters}", "qz")),
    *("/search/simple?q={word}", "/search/full?q={word}"),
    *(
        f"/stats/{what}?period=WEEK&timezone=UTC&at={{at}}"
        for what in ("lineage-events", "jobs", "datasets", "sources")
    ),
)
_NAMED, _NAMED_JOB = "namespace={namespace}&name={dataset}", "namespace={job_namespace}&name={job}"
OURS = (
    *(f"/search?q={text}" for text in ("{dataset}", "{word}", "{letters}", "qz")),
    *(f"/lineage?{_NAMED}{more}" for more in ("", "&depth=2", "&current=false")),
    *(f"/lineage?{_NAMED}&as_of={when}" for when in ("{at}", "{week_before}")),
    f"/lineage?{_NAMED}&field={{field}}",
    *(f"{route}?since={{day_before}}" for route in ("/failures", "/changes/columns", "/changes/edges")),
    *(f"/dataset?{_NAMED}", f"/dataset/writes?{_NAMED}", f"/job?{_NAMED_JOB}", f"/job/runs?{_NAMED_JOB}"),
    *(f"/runs/{{run}}{part}" for part in ("", "/tree", "/provenance", "/stale")),
)
ROUTES = [*(f"/api/v1{each}" for each in MARQUEZ), *(f"/api/v2{each}" for each in OURS)]

_SUBJECTS = """
    SELECT j.namespace AS job_namespace, j.name AS job, r.run_id::text AS run, o.namespace, o.name AS dataset,
           to_json(j.last_seen) #>> '{}' AS at,
           to_json(j.last_seen - interval '1 day') #>> '{}' AS day_before,
           to_json(j.last_seen - interval '7 days') #>> '{}' AS week_before,
           coalesce((SELECT min(field) FROM lineage.dataset_fields
                     WHERE namespace = o.namespace AND name = o.name), 'none') AS field
    FROM lineage.list_jobs(NULL, 1000) j
    CROSS JOIN lineage.list_runs(ARRAY[j.namespace], ARRAY[j.name], 1) r
    CROSS JOIN LATERAL (SELECT * FROM lineage.run_outputs WHERE run_id = r.run_id ORDER BY name LIMIT 1) o"""


class Timing(NamedTuple):
    milliseconds: list[float]
    largest: int  # bytes
    cut: int  # answers that say `truncated`

    @property
    def median(self) -> float:
        return statistics.median(self.milliseconds)

    @property
    def p95(self) -> float:
        return sorted(self.milliseconds)[-1 - len(self.milliseconds) // 20]


class Client:
    def __init__(self, address: str) -> None:
        self._connection = http.client.HTTPConnection(address.removeprefix("http://"), timeout=120)

    def close(self) -> None:
        self._connection.close()

    def get(self, route: str, subject: Subject) -> bytes:
        path = route.format_map({name: quote(value, safe="") for name, value in subject.items()})
        self._connection.request("GET", path)
        answer = self._connection.getresponse()
        if (body := answer.read()) and answer.status == 200:
            return body
        raise report.Failed(f"{path} answered {answer.status}: {body[:200]!r}")

    def with_versions(self, subject: Subject) -> Subject:
        def latest(owner: str) -> Any:
            versions = json.loads(self.get(f"/api/v1{owner}/versions?limit=1", subject))["versions"]
            return versions[0]["version"] if versions else "none"

        return subject | {"dataset_version": latest(DATASET), "job_version": latest(JOB)}

    def time(self, route: str, subjects: Iterable[Subject], seconds: float = float("inf")) -> Timing:
        """Stops early after `seconds`."""
        times, largest, cut = [], 0, 0
        for subject in subjects:
            began = time.perf_counter()
            body = self.get(route, subject)
            times.append(1000 * (time.perf_counter() - began))
            largest, cut = max(largest, len(body)), cut + (b'"truncated":true' in body)
            if sum(times) > 1000 * seconds:
                break
        return Timing(times, largest, cut)


def subjects(url: str) -> list[Subject]:
    """Each is a job, its latest run, a dataset that this wrote, and parts of its name. Shuffled by a seed."""

    async def fetch() -> list[asyncpg.Record]:
        connection = await asyncpg.connect(url, server_settings={"jit": "off"})
        try:
            return await connection.fetch(_SUBJECTS)
        finally:
            await connection.close()

    if not (found := [dict(row) for row in asyncio.run(fetch())]):
        raise report.Failed("none of the latest jobs wrote a dataset")
    for each in found:
        word = max(each["dataset"].translate(str.maketrans("./_", "   ")).split() or ["none"], key=len)
        each |= {"word": word, "letters": word[:2]}
    random.Random(1).shuffle(found)
    return found


def _fitting(route: str, everyone: list[Subject]) -> list[Subject]:
    if not (found := [each for each in everyone if "{field}" not in route or each["field"] != "none"]):
        raise report.Failed(f"{route}: none of the datasets has a column")
    return found


def measure(url: str, routes: Sequence[str], rounds: int) -> None:
    with ours(url) as address, closing(Client(address)) as client:
        warm, *asked = map(client.with_versions, itertools.islice(itertools.cycle(subjects(url)), 1 + rounds))
        timings = {}
        for route in routes:
            report.progress(route)
            first, *rest = _fitting(route, [warm, *asked])
            client.get(route, first)
            timings[route] = client.time(route, rest or [first])
    report.paragraph(
        f"{rounds} requests a route; {os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f}."
    )
    report.table(
        ("Route", "Median, ms", "p95, ms", "Largest, kB", "Cut"),
        [
            (
                f"`{route}`",
                f"{each.median:.1f}",
                f"{each.p95:.1f}",
                f"{each.largest / 1000:,.0f}",
                str(each.cut),
            )
            for route, each in timings.items()
        ],
    )
    worst = max(each.p95 for each in timings.values())
    report.targets([(f"Every route's p95 under {_TARGET_MS} ms", f"{worst:.0f} ms", worst < _TARGET_MS)])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("database_url")
    parser.add_argument("--route", action="append", default=[], help="one more; may be repeated")
    parser.add_argument("--only", default="", help="time only the routes that hold this text")
    parser.add_argument("--rounds", type=int, default=40)
    options = parser.parse_args()
    try:
        measure(
            options.database_url, [r for r in ROUTES + options.route if options.only in r], options.rounds
        )
    except report.Failed as error:
        parser.exit(1, f"error: {error}\n")
