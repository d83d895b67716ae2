"""The latest result of each test on a dataset, and its latest metrics."""

from msgspec import Struct

from ingester.model.events import ASSERTIONS, METRICS, Dataset, Event, Facet, Normal
from ingester.model.merge.named import NOBODY


class TestResult(Struct, gc=False):
    event: Event
    result: Normal | None


class TestResults:
    def __init__(self) -> None:
        self.latest: dict[tuple[str, str], TestResult] = {}  # dataset, test

    def add_dataset(self, event: Event, dataset: Dataset) -> None:
        for facets in (dataset.use_facets, dataset.facets):
            if facet := facets.get(METRICS):
                self.latest.setdefault((dataset.id, NOBODY), TestResult(event, facet.normal))
            if facet := facets.get(ASSERTIONS):
                self._add_assertions(event, dataset.id, facet)

    def _add_assertions(self, event: Event, dataset_id: str, facet: Facet) -> None:
        for test_id, result in (facet.normal or {}).items():
            found = self.latest.setdefault((dataset_id, test_id), TestResult(event, result))
            if found.event is event and found.result and found.result["success"] and not result["success"]:
                found.result = result
