"""A histogram that takes a whole batch of values at once; `Histogram.observe` takes two locks for each."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from math import inf

from prometheus_client import REGISTRY, CollectorRegistry
from prometheus_client.core import HistogramMetricFamily
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString


class BulkHistogram(Collector):
    def __init__(
        self,
        name: str,
        help: str,
        label: str,
        buckets: Sequence[float],
        registry: CollectorRegistry = REGISTRY,
    ) -> None:
        self._name, self._help, self._label = name, help, label
        self._bounds = (*buckets, inf)
        self._series: dict[str, tuple[list[int], float]] = {}
        registry.register(self)

    def observe(self, label: str, values: Iterable[float]) -> None:
        ordered = sorted(values)
        counts, total = self._series.get(label) or ([0] * len(self._bounds), 0.0)
        counts = [n + bisect_right(ordered, bound) for n, bound in zip(counts, self._bounds, strict=True)]
        self._series[label] = counts, total + sum(ordered)  # one assignment: a scrape sees all or nothing

    def collect(self) -> Iterator[HistogramMetricFamily]:
        family = HistogramMetricFamily(self._name, self._help, labels=[self._label])
        bounds = [floatToGoString(bound) for bound in self._bounds]  # type: ignore[no-untyped-call]
        for label, (counts, total) in self._series.copy().items():
            family.add_metric([label], list(zip(bounds, counts, strict=True)), total)
        yield family
