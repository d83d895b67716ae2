"""python -m benchmarks.incidents.idle: the CPU that a worker and Postgres take while no event comes."""

import argparse
import time
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

import msgspec

from benchmarks import report
from benchmarks.events import Event, parse
from benchmarks.meter import Usage
from benchmarks.product import start_product
from benchmarks.rig import Rig, start_rig
from benchmarks.topic import Topic
from ingester.rules.incidents.rhythm import FEWEST

_OUTPUTS = 100  # of a job
_STOPPED = 100  # one job in so many has missed its last night


def _nights(jobs: int) -> Iterator[Event]:
    now = datetime.now(UTC)
    for night in reversed(range(FEWEST)):
        for job in range(jobs):
            ago = timedelta(days=night + (job % _STOPPED == 0), hours=6, seconds=job)
            event = {
                "eventType": "COMPLETE",
                "eventTime": now - ago,
                "run": {"runId": uuid.uuid4()},
                "job": {"namespace": "scheduler", "name": f"load{job}"},
                "outputs": [{"namespace": "wh", "name": f"s{job}.t{n}"} for n in range(_OUTPUTS)],
            }
            yield parse(msgspec.json.encode(event))


def _idle(rig: Rig, jobs: int, seconds: float) -> Usage:
    topic = Topic(rig, 1)
    topic.load(_nights(jobs))
    topic.mark()
    with start_product(rig, topic) as product:
        product.wait_for(topic.markers, topic.tally.messages * _OUTPUTS)
        expected = jobs * _OUTPUTS, len(range(0, jobs, _STOPPED))
        product.consumers.wait(
            lambda: tuple(product.database.rows("watched")[0]) == expected, "the incidents", 300, 2
        )
        product.database.execute("VACUUM ANALYZE")  # or the load's own would be counted
        began = product.consumers.meter.read()
        time.sleep(seconds)
        return product.consumers.meter.read() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1000, help=f"of {_OUTPUTS} datasets each")
    parser.add_argument("--seconds", type=float, default=120)
    options = parser.parse_args()
    with start_rig() as rig:
        report.paragraph(rig.describe())
        used = {jobs * _OUTPUTS: _idle(rig, jobs, options.seconds) for jobs in (0, options.jobs)}
    shares = {count: (u.worker / u.seconds, u.postgres / u.seconds) for count, u in used.items()}
    rows = ([f"{count:,}", *(f"{each:.2%}" for each in own)] for count, own in shares.items())
    report.table(("Datasets watched", "Worker", "Postgres"), rows)
    none, full = map(sum, shares.values())
    figure = f"{full - none:.2%} more than with none, and {full:.2%} in all"
    report.targets([("Watching costs an idle site under 2% of a core", figure, full - none < 0.02)])


if __name__ == "__main__":
    main()
