"""Old days of events, for the benchmarks that remove them."""

import itertools
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta

from benchmarks.events import Event, Tally, parse
from benchmarks.meter import Usage
from benchmarks.product import Product
from benchmarks.report import Failed
from benchmarks.topic import Topic
from benchmarks.workload import generate

DAY = timedelta(days=1)
_RECENT = 30_000  # events, so that the jobs and datasets stay in use


class Days:
    """Loads a day of each size, the last of them two days ago, and then some recent events."""

    def __init__(self, topic: Topic, *sizes: int) -> None:
        today = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
        self._topic, self._end = topic, today - DAY
        self.sizes: Mapping[datetime, int] = {
            self._end - (len(sizes) - place) * DAY: size for place, size in enumerate(sizes)
        }
        for day, size in self.sizes.items():
            self.send_old(map(parse, itertools.islice(generate(day), size)))
            topic.mark()
        self._recent = map(parse, generate())
        topic.load(itertools.islice(self._recent, min(*sizes, _RECENT)))

    def send_old(self, events: Iterator[Event]) -> None:
        """They are left out of the topic's tally, which is of what must stay."""
        staying, self._topic.tally = self._topic.tally, Tally()
        for event in events:
            self._topic.send(event)
        self._topic.tally = staying

    def send_new(self, count: int) -> None:
        for event in itertools.islice(self._recent, count):
            self._topic.send(event)

    def ingest(self, product: Product) -> list[Usage]:
        """What each day took."""
        markers, readings = self._topic.markers, [product.consumers.began]
        for marker in markers:
            product.wait_for([marker], max(self.sizes.values()), is_last=marker == markers[-1])
            readings.append(product.consumers.meter.read())
        return [after - before for before, after in itertools.pairwise(readings)][:-1]

    def check(self, product: Product) -> int:
        """That every recent event has stayed. Returns how many old ones were spared."""
        self._topic.mark()
        product.wait_for(self._topic.markers, max(self.sizes.values()))
        product.has_spared = True
        old, recent = product.database.rows("events_around", self._end)[0]
        if recent != (expected := self._topic.tally.expected("events")):
            raise Failed(f"{recent:,} recent events are left, of {expected:,}")
        return int(old)
