"""python -m benchmarks.incidents.delay: from a failure's commit to its incident's row, and to its record."""

import argparse
import json
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import closing
from datetime import UTC, datetime
from itertools import chain

from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition

from benchmarks import report
from benchmarks.events import Event, parse, read
from benchmarks.latency import percentile
from benchmarks.meter import Turn, noise
from benchmarks.product import Product, start_product
from benchmarks.rig import Rig, start_rig, wait
from benchmarks.shapes import event, table
from benchmarks.topic import Topic

_FAILURES_A_SECOND = 5
_POLL_SECONDS = 0.01
_PATIENCE = 120
_TARGET = 2.0


def delay(rig: Rig, *, rate: int, seconds: int) -> None:
    """Each time is when a poll first saw the thing, so a commit counts from the poll before that."""
    jobs, others = range(_FAILURES_A_SECOND * seconds), list(read(None, rate * seconds, None) if rate else ())
    failures, topic = [_run(number, "FAIL") for number in jobs], Topic(rig, 12)
    with start_product(rig, topic) as product:
        topic.load(_run(number, "COMPLETE", days_ago=1) for number in jobs)
        product.wait_for(topic.markers, len(jobs))
        began = product.consumers.meter.read()
        plan = sorted(chain(_spread(failures, seconds), _spread(others, seconds)), key=lambda each: each[0])
        commits, rows, records = _send_and_watch(
            rig, topic, product, plan, {each.run_id for each in failures}
        )
        turn = Turn.of(product.consumers.meter.read() - began, len(plan))
        topic.mark()
        product.wait_for(topic.markers, len(plan))

    delays = {
        name: [at - commits[run] for run, at in seen.items()]
        for name, seen in (("row", rows), ("record", records))
    }
    report.paragraph(f"{len(jobs)} failures in {seconds} s, beside {rate:,} other events a second: {turn}.")
    report.table(
        ("From the commit to the incident's", "p50 ms", "p99 ms", "Most ms"),
        (
            [name, *(f"{1000 * percentile(each, p):,.0f}" for p in (0.5, 0.99, 1))]
            for name, each in delays.items()
        ),
    )
    most = max(chain(*delays.values()))
    report.targets([(f"Every row and record within {_TARGET:.0f} s", f"{most:.2f} s", most < _TARGET)])
    report.paragraph(noise([turn]))


def _run(job: int, type: str, days_ago: int = 0) -> Event:
    at = datetime.fromtimestamp(time.time() - 86_400 * days_ago, UTC).isoformat()
    fields = {"eventType": type, "eventTime": at, "run": {"runId": str(uuid.uuid4())}}
    return parse(json.dumps(event(f"job{job}", outputs=[table(f"table{job}")]) | fields).encode())


def _spread(events: list[Event], seconds: int) -> Iterator[tuple[float, Event]]:
    return ((seconds * place / len(events), each) for place, each in enumerate(events))


def _send_and_watch(
    rig: Rig, topic: Topic, product: Product, plan: list[tuple[float, Event]], runs: set[uuid.UUID | None]
) -> tuple[dict[uuid.UUID, float], ...]:
    commits, rows, records = seen = tuple(dict[uuid.UUID, float]() for _ in range(3))
    waiting: list[uuid.UUID] = []
    with closing(_consumer(rig, f"{product.prefix}.incidents")) as consumer:
        sent, began = 0, time.monotonic()
        last_asked = began
        while len(rows) < len(runs) or len(records) < len(runs):
            while sent < len(plan) and began + plan[sent][0] <= time.monotonic():
                topic.send(due := plan[sent][1])
                sent += 1
                waiting += [due.run_id] if due.run_id and due.run_id in runs else []
            asked = time.monotonic()
            opened = [run for (run,) in product.database.rows("runs_with_incidents", waiting)]
            _note(rows, opened, time.monotonic())
            _note(commits, product.visible(waiting), last_asked)
            last_asked, waiting = asked, [run for run in waiting if run not in rows]
            published = (
                json.loads(each.value() or "")["run_id"] for each in consumer.consume(100, _POLL_SECONDS)
            )
            _note(records, runs & {uuid.UUID(each) for each in published if each}, time.monotonic())
            product.consumers.check_alive()
            if time.monotonic() - began > plan[-1][0] + _PATIENCE:
                raise report.Failed(
                    f"{len(runs)} failures gave {len(rows)} incidents and {len(records)} records"
                )
    for _, each in plan[sent:]:
        topic.send(each)
    return seen


def _note(seen: dict[uuid.UUID, float], runs: Iterable[uuid.UUID], at: float) -> None:
    for each in runs:
        seen.setdefault(each, at)


def _consumer(rig: Rig, topic: str) -> Consumer:
    consumer = Consumer({"bootstrap.servers": rig.broker.address, "group.id": rig.new_name()})

    def partitions() -> list[int]:
        return list(consumer.list_topics(topic, timeout=60).topics[topic].partitions)

    wait(partitions, "the topic of incidents", _PATIENCE)
    consumer.assign([TopicPartition(topic, each, OFFSET_BEGINNING) for each in partitions()])
    return consumer


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rate", type=int, nargs="+", default=[0, 300], help="of other events, a second")
    parser.add_argument("--seconds", type=int, default=30)
    options = parser.parse_args()
    with start_rig() as servers:
        report.paragraph(servers.describe())
        for each in options.rate:
            delay(servers, rate=each, seconds=options.seconds)
