"""One worker's rate and memory as its database fills, without a pause."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import suppress

import psutil

from benchmarks import report
from benchmarks.database import Database
from benchmarks.events import Event
from benchmarks.latency import send_and_watch
from benchmarks.meter import Turn, cpu_seconds, noise
from benchmarks.product import Product, start_product
from benchmarks.report import MB, Failed
from benchmarks.rig import Rig
from benchmarks.topic import Topic

RATE = 300  # events a second
_FLAT = 1.1  # the most that a cost may grow
_HEADER = (
    *(
        "Stored before",
        "Events/s",
        "Worker µs",
        "Postgres µs",
        "Of that, batches",
        "Passes and reads",
        "Broker µs",
    ),
    *("Memory MB", "Peak so far MB", "Database MB", "Of that, indexes", "WAL bytes", "To catalog p99 ms"),
)


class _Backends:
    """The rest of Postgres's time is vacuum's, the checkpointer's and the like."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._seconds: dict[int, float] = {}

    def since_last_time(self) -> list[float]:
        """Seconds of CPU for batches, and on the worker's other connections."""
        spent = {True: 0.0, False: 0.0}
        for pid, writes in self._database.rows("backends"):
            with suppress(psutil.NoSuchProcess):
                now = cpu_seconds(pid)
                spent[writes] += now - self._seconds.get(pid, 0)
                self._seconds[pid] = now
        return list(spent.values())


def growth(rig: Rig, events: Iterator[Event], *, step: int, steady: Sequence[Event] = ()) -> None:
    """The `steady` events come last, at `RATE`, to time the catalog on the full database."""
    # Several partitions would run dry one by one, and give the last steps another mix of events.
    topic = Topic(rig, 1, compressed=True)
    sizes = []
    while size := topic.load(itertools.islice(events, step)):
        sizes.append(size)
    if sizes.count(step) < 3:
        raise Failed(f"growth needs at least three steps of {step:,} events; see --step")

    turns, rows, delays = [], [], []
    with start_product(rig, topic) as product:
        meter, before = product.consumers.meter, product.consumers.began
        logged, backends = product.database.value("wal_bytes"), _Backends(product.database)
        for number, (marker, size) in enumerate(zip(topic.markers, sizes, strict=True)):
            product.wait_for([marker], size, is_last=marker == topic.markers[-1])
            now, parts = meter.read(), [each * 1e6 / size for each in backends.since_last_time()]
            if size < step:  # the end of a file, too short to time
                break
            stored = product.database.value("stored_bytes")
            indexes = product.database.value("index_bytes")
            wal = -logged + (logged := product.database.value("wal_bytes"))
            turn = Turn.of(now - before, size, peak_bytes=meter.memory())
            before = now
            turns.append(turn)
            figures = (number * step, turn.rate, turn.worker, turn.postgres, *parts, turn.broker)
            megabytes = (each / MB for each in (meter.memory("VmRSS"), turn.peak_bytes, stored, indexes))
            delays.append(delay := _take_delay(product))
            rows.append([f"{figure:,.0f}" for figure in (*figures, *megabytes, wal / size, delay)])
            report.progress(
                f"After {number * step:,} stored events: {turn}; to the catalog, p99 {delay:,.0f} ms"
            )
        most = max(delays)
        targets = [("Commit to catalog in each step: p99 under 5 s", f"{most:,.0f} ms", most < 5000)]
        if steady:
            _take_delay(product)
            send_and_watch(topic, product, steady, RATE)
            topic.mark()
            product.wait_for(topic.markers[-1:], 0)
            most = _take_delay(product)
            targets.append(
                (f"The same at {RATE} events/s at the end: under 1 s", f"{most:,.0f} ms", most < 1000)
            )

    report.paragraph(f"{topic.describe()} Each row is the next {step:,} events; CPU and WAL are per event.")
    report.table(_HEADER, rows)
    ratio, peak = turns[-1].rate / turns[0].rate, turns[-1].peak_bytes
    rise = peak / turns[(len(turns) - 1) // 2].peak_bytes
    last = (len(turns) - 1) * step
    cost = turns[-1].postgres / turns[0].postgres
    report.targets(
        [
            (
                f"Postgres's CPU after {last:,} events at most {_FLAT} of the first",
                f"{cost:.3f}",
                cost <= _FLAT,
            ),
            (f"Rate after {last:,} events at least 0.9 of the first", f"{ratio:.3f}", ratio >= 0.9),
            ("Peak memory under 400 MB", f"{peak / MB:,.0f} MB", peak < 400 * MB),
            (f"Memory flat: the last peak within {_FLAT} of the peak half way", f"{rise:.3f}", rise <= _FLAT),
            *targets,
        ]
    )
    report.paragraph(noise(turns))


def _take_delay(product: Product) -> float:
    """The p99 in milliseconds from commit to catalog, since the last call."""
    delay = 1000 * product.catalog_delays()[0]
    product.database.execute("DELETE FROM public.catalog_delays")
    return delay
