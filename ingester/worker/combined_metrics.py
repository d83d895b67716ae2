"""The metrics of several processes, under the names and labels that one alone has."""

from collections.abc import Callable, Iterable, Sequence
from statistics import fmean

from prometheus_client import Metric
from prometheus_client.registry import Collector

_Combine = Callable[[list[float]], float]

_BY_TYPE: dict[str, _Combine] = {"counter": sum, "histogram": sum}  # of any other, the greatest
_BY_NAME: dict[str, _Combine] = {
    "ingester_dependency_up": min,
    "ingester_in_flight_bytes": sum,
    "ingester_paused_seconds": fmean,  # so that a rate near 1 still means that all are at their limit
    "process_resident_memory_bytes": sum,
    "process_virtual_memory_bytes": sum,
    "process_start_time_seconds": min,
}


class CombinedMetrics(Collector):
    def __init__(self, processes: Callable[[], Sequence[Iterable[Metric]]]) -> None:
        self._processes = processes

    def collect(self) -> Iterable[Metric]:
        by_name: dict[str, list[Metric]] = {}
        for families in self._processes():
            for family in families:
                by_name.setdefault(family.name, []).append(family)
        return map(_combined, by_name.values())


def _combined(copies: list[Metric]) -> Metric:
    first = copies[0]
    values: dict[tuple[str, frozenset[tuple[str, str]]], list[float]] = {}
    for copy in copies:
        for sample in copy.samples:
            values.setdefault((sample.name, frozenset(sample.labels.items())), []).append(sample.value)
    combine = _BY_NAME.get(first.name) or _BY_TYPE.get(first.type, max)
    family = Metric(first.name, first.documentation, first.type, first.unit)
    for (name, labels), each in values.items():
        family.add_sample(name, dict(labels), combine(each))
    return family
