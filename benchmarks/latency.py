"""How long an event takes to become a visible row, while events arrive at a steady rate."""

import gc
import math
import statistics
import time
import uuid
from collections.abc import Iterable, Sequence
from pathlib import Path

from benchmarks import report
from benchmarks.events import Event
from benchmarks.meter import Turn, noise
from benchmarks.product import Product, drain, start_product
from benchmarks.report import Failed
from benchmarks.rig import Rig
from benchmarks.topic import Topic

_POLL_SECONDS = 0.01
_PATIENCE = 120
_HEADER = ("Round", "Events/s sent", "Events", "Timed", "p50 ms", "p99 ms", "Most ms")


def latency(
    rig: Rig,
    source: Iterable[Event],
    *,
    rounds: int,
    partitions: int,
    rate: float | None,
    seconds: float,
    python: Path | None = None,
) -> None:
    """`python` is that of a revision, to time in place of this checkout."""
    events = list(source)
    gc.freeze()  # or collecting among them would pause the clock's reader
    basis = "as asked"
    if rate is None:
        topic = Topic(rig, partitions)
        topic.load(events)
        top, _ = drain(rig, topic, python=python)
        report.progress(f"Top rate: {top}")
        rate, basis = top.rate / 5, f"a fifth of the top rate of {top.rate:,.0f}"
    events = events[: math.ceil(rate * seconds)]
    if not any(event.run_id for event in events):
        raise Failed("latency is timed on run events, and there are none")

    rows, p99s, turns, to_catalog = [], [], [], []
    for number in range(1, rounds + 1):
        topic = Topic(rig, partitions)
        with start_product(rig, topic, python=python) as product:
            topic.mark()
            product.wait_for(topic.markers, 0)
            began = product.consumers.meter.read()
            delays, sent_rate = send_and_watch(topic, product, events, rate)
            turns.append(Turn.of(product.consumers.meter.read() - began, len(events)))
            topic.mark()
            product.wait_for(topic.markers, 0)
            to_catalog += product.catalog_delays()[:1] if product.has_catalog else []
        p50, p99, most = (percentile(delays, share) * 1000 for share in (0.5, 0.99, 1))
        p99s.append(p99)
        rows.append(
            [f"{each:,.0f}" for each in (number, sent_rate, len(events), len(delays), p50, p99, most)]
        )
        report.progress(f"Round {number} of {rounds}: p50 {p50:,.0f} ms, p99 {p99:,.0f} ms")

    report.paragraph(f"{topic.describe()} Sent at {rate:,.0f} events/s, {basis}.")
    report.table(_HEADER, rows)
    p99 = statistics.median(p99s)
    targets = [(f"Kafka to visible row: p99 under 500 ms (median of {rounds})", f"{p99:,.0f} ms", p99 < 500)]
    if to_catalog:
        p99 = 1000 * statistics.median(to_catalog)
        targets.append(("From commit to catalog: p99 under 1 s", f"{p99:,.0f} ms", p99 < 1000))
    report.targets(targets)
    report.paragraph(noise(turns))


def percentile(values: Sequence[float], share: float) -> float:
    """By nearest rank, so it is a value that was measured."""
    return sorted(values)[math.ceil(share * len(values)) - 1]


def send_and_watch(
    topic: Topic, product: Product, events: Sequence[Event], rate: float
) -> tuple[list[float], float]:
    """Seconds from when each run's first event was due until its row was seen, and the rate of sending.

    Timing from when it was due, not sent, keeps a stall of ours from hiding one of the worker's.
    """
    delays: list[float] = []
    waiting: dict[uuid.UUID, float] = {}
    seen: set[uuid.UUID] = set()
    sent, began = 0, time.monotonic()
    last_sent = began
    while sent < len(events) or waiting:
        while sent < len(events) and (due := began + (sent + 1) / rate) <= time.monotonic():
            topic.send(event := events[sent])
            sent, last_sent = sent + 1, time.monotonic()
            if event.run_id and event.run_id not in seen:
                seen.add(event.run_id)
                waiting[event.run_id] = due
        visible = product.visible(list(waiting))
        now = time.monotonic()
        delays += [now - waiting.pop(run_id) for run_id in visible]
        product.consumers.check_alive()
        if now - next(iter(waiting.values()), now) > _PATIENCE:
            raise Failed(f"an event had no row after {_PATIENCE} s")
        time.sleep(_POLL_SECONDS)
    return delays, sent / (last_sent - began)
