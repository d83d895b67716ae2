"""What `ingester archive run` costs: bytes, time beside that of ingestion, memory, and the workers' waits."""

import itertools
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import psutil
import pyarrow.compute as pc

from benchmarks import report
from benchmarks.days import DAY, Days
from benchmarks.events import Event, parse
from benchmarks.locks import watching_locks
from benchmarks.meter import Usage, cpu_seconds, resident_bytes
from benchmarks.product import CHECKOUT, Product, start_product
from benchmarks.report import MB, Failed
from benchmarks.rig import Rig
from benchmarks.topic import Topic
from ingester.archive.catalog import Archive
from ingester.settings import Settings

_RATE = 500  # events a second, beside the last day
_LATE = 100  # events of the last day for each run that comes back
_LARGER = 3
_FLAT = 1.1
_HEADER = (
    *("Day", "Events", "Seconds to ingest", "To copy and check", "To prune"),
    *("µs of CPU to ingest", "To copy and check", "To prune", "Peak MB", "Longest wait, s"),
)


class _Run(NamedTuple):
    copying: Usage  # `worker` is the command's own CPU, with the workers'
    pruning: Usage
    peak_bytes: int
    longest_wait: float


def archive(rig: Rig, *, count: int) -> None:
    """Three old days go to a folder: the last beside new events, and with late ones for archived runs."""
    topic, folder = Topic(rig, 1, compressed=True), rig.folder / rig.new_name()
    days = Days(topic, count, _LARGER * count, count // _LARGER)
    first, larger, last = days.sizes
    with start_product(rig, topic) as product:
        ingested = days.ingest(product)
        runs = [_run(product, days, folder, day + DAY, rate=0) for day in (first, larger)]
        late = list(itertools.islice(_late_events(folder), days.sizes[last] // _LATE))
        days.send_old(iter(late))
        topic.mark()
        product.wait_for(topic.markers, len(late))
        runs.append(_run(product, days, folder, last + DAY, rate=_RATE))
        days.check(product)
    events = _check(folder, sum(days.sizes.values()) + len(late))

    rows = []
    titles = "First", "Larger", f"Beside {_RATE} events/s"
    for title, size, ingest, run in zip(titles, days.sizes.values(), ingested, runs, strict=True):
        parts = ingest, run.copying, run.pruning
        seconds = [f"{each.seconds:.1f}" for each in parts]
        cpu = [f"{_cpu(each) * 1e6 / size:,.0f}" for each in parts]
        rows.append(
            (title, f"{size:,}", *seconds, *cpu, f"{run.peak_bytes / MB:,.0f}", f"{run.longest_wait:.2f}")
        )
    report.paragraph(
        f"With the last day, {len(late):,} archived runs come back. CPU is per event, with Postgres's."
    )
    report.table(_HEADER, rows)
    sizes = {each.name: _bytes_in(each) / events for each in sorted((folder / "lineage").iterdir())}
    report.table(("Table", "Bytes an event"), [(name, f"{size:.1f}") for name, size in sizes.items()])
    size, (_, ingest, _), (_, run, _) = _bytes_in(folder) / events, ingested, runs
    rise, wait = runs[1].peak_bytes / runs[0].peak_bytes, runs[2].longest_wait
    ratios = {
        "Copying the larger day takes under 0.2 of the time to ingest it": run.copying.seconds
        / ingest.seconds,
        "The same with its prune": (run.copying.seconds + run.pruning.seconds) / ingest.seconds,
        "Copying, in CPU": _cpu(run.copying) / _cpu(ingest),
        "With its prune, in CPU": (_cpu(run.copying) + _cpu(run.pruning)) / _cpu(ingest),
    }
    report.targets(
        [
            ("Under 250 bytes an event in all", f"{size:.0f}", size < 250),
            *((title, f"{ratio:.3f}", ratio < 0.2) for title, ratio in ratios.items()),
            (f"The larger day's memory within {_FLAT} of the first's", f"{rise:.3f}", rise <= _FLAT),
            ("No batch waits a second", f"{wait:.2f} s", wait < 1),
        ]
    )
    busiest = max(each.others / each.seconds for each in (*ingested, *(run.copying for run in runs)))
    report.paragraph(f"Other processes, the benchmark's own included, took at most {busiest:.2f} cores.")


def _run(product: Product, days: Days, folder: Path, cutoff: datetime, rate: int) -> _Run:
    """The real command, from its start to its end."""
    url, meter = product.database.url, product.consumers.meter
    variables = {"INGESTER_DATABASE_URL": url, "INGESTER_ARCHIVE": str(folder), "PYTHONPATH": str(CHECKOUT)}
    command = [sys.executable, "-m", "ingester", "archive", "run", "--older-than", cutoff.isoformat()]
    began, copied, peak, sent = meter.read(), None, 0, 0
    with (
        watching_locks(url) as waits,
        subprocess.Popen(command, env={"PATH": os.defpath} | variables, stdout=subprocess.DEVNULL) as process,
    ):

        def used() -> Usage:
            now, own = meter.read(), cpu_seconds(process.pid)
            return replace(now, worker=now.worker + own, others=now.others - own)

        while psutil.Process(process.pid).status() != psutil.STATUS_ZOMBIE:  # whose CPU can still be read
            peak = max(peak, resident_bytes(process.pid, "VmHWM"))
            if not copied and product.database.value("is_archived", cutoff):
                copied = used()
            due = int((time.monotonic() - began.seconds) * rate)
            days.send_new(due - sent)
            sent = due
            time.sleep(0.02)
        ended = used()
    if process.returncode or not copied:
        raise Failed("`ingester archive run` failed")
    report.progress(f"Archived up to {cutoff:%Y-%m-%d}")
    return _Run(copied - began, ended - copied, peak, waits.longest)


def _late_events(folder: Path) -> Iterator[Event]:
    """One for each archived run, oldest first."""
    runs = Archive(Settings(archive=str(folder)))["runs"]
    columns = "run_id", "job_namespace", "job_name", "last_event_at"
    for rows in (
        rows for file in sorted(runs.every_file(), key=runs.days_of) for rows in runs.read(file, columns)
    ):
        for id, namespace, name, at in zip(*rows.to_pydict().values(), strict=True):
            event = {
                "eventTime": at.isoformat(),
                "run": {"runId": id},
                "job": {"namespace": namespace, "name": name},
            }
            yield parse(json.dumps(event).encode())


def _check(folder: Path, expected: int) -> int:
    """Through pyiceberg's own reader."""
    tables = Archive(Settings(archive=str(folder)))
    ids = tables["events"].iceberg.scan(selected_fields=("event_id",)).to_arrow()["event_id"]
    merged = tables["runs"].iceberg.scan(selected_fields=("event_count",)).to_arrow()["event_count"]
    found = len(ids), pc.count_distinct(ids).as_py(), pc.sum(merged).as_py()
    if set(found) != {expected}:
        raise Failed(
            "the archive has {:,} events, {:,} distinct and {:,} in its runs, not {:,}".format(
                *found, expected
            )
        )
    return expected


def _cpu(used: Usage) -> float:
    return used.worker + used.postgres


def _bytes_in(folder: Path) -> int:
    """With metadata and old snapshots."""
    return sum(each.stat().st_size for each in folder.rglob("*") if each.is_file())
