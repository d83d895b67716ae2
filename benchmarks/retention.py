"""How long it takes to prune a day, beside the time to ingest it, and how long a batch waits meanwhile."""

import asyncio
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

from benchmarks import report
from benchmarks.days import DAY, Days
from benchmarks.locks import watching_locks
from benchmarks.product import start_product
from benchmarks.rig import Rig
from benchmarks.topic import Topic
from ingester.operations.prune import prune
from ingester.settings import Settings
from ingester.store.connection import connected

_RATE = 500  # events a second, beside the second prune
_HEADER = ("Prune", "Seconds to ingest", "Seconds to prune", "Ratio", "Runs", "Longest wait, s")


def retention(rig: Rig, *, count: int) -> None:
    """Two old days of `count` events each are pruned at their midnights: one alone, one beside new events."""
    topic = Topic(rig, 1, compressed=True)
    days = Days(topic, count, count)
    with start_product(rig, topic) as product:
        rows, targets = [], []
        for day, rate, ingest in zip(days.sizes, (0, _RATE), days.ingest(product), strict=True):
            with watching_locks(product.database.url) as waits:
                seconds, removed = _prune_beside(days, rate, product.database.url, day + DAY)
            title, ratio = f"Beside {rate} events/s", seconds / ingest.seconds
            figures = (f"{ingest.seconds:.1f}", f"{seconds:.1f}", f"{ratio:.3f}", f"{removed['runs']:,}")
            rows.append((title, *figures, f"{waits.longest:.2f}"))
            targets.append((f"{title}: at most 0.05 of the time to ingest", f"{ratio:.3f}", ratio <= 0.05))
        old = days.check(product)
    report.paragraph(f"Each day has {count:,} events. Current answers rest on {old:,} old ones, which stay.")
    report.table(_HEADER, rows)
    report.targets([*targets, ("No batch waits a second", f"{waits.longest:.2f} s", waits.longest < 1)])


def _prune_beside(days: Days, rate: int, url: str, cutoff: datetime) -> tuple[float, Counter[str]]:
    async def work() -> Counter[str]:
        removed: Counter[str] = Counter()
        async with connected(Settings(database_url=url)) as connection:
            async for what, count in prune(connection, cutoff):
                removed[what] += count
        return removed

    began, sent = time.monotonic(), 0
    with ThreadPoolExecutor(1) as thread:
        pruning = thread.submit(asyncio.run, work())
        while not pruning.done():
            due = int((time.monotonic() - began) * rate)
            days.send_new(due - sent)
            sent = due
            time.sleep(0.01)
    return time.monotonic() - began, pruning.result()
