"""The latest result of each test on a dataset, and its latest metrics."""

from datetime import datetime
from uuid import UUID

import msgspec
from msgspec import Struct

from ingester import producers
from ingester.model import shared
from ingester.model.events import ASSERTIONS, METRICS, TESTS, Dataset, Event, Normal
from ingester.model.ids import digest
from ingester.model.merge.named import NIL, producer_of
from ingester.model.times import due_time, microseconds

_ALWAYS = -(2**63)
_Use = tuple[str, str, str]
_encode = msgspec.json.Encoder(decimal_format="number").encode


class TestResult(Struct, gc=False):
    event: Event
    sort_key: str  # the event's. Before that, metrics have the time of their capture
    result: Normal | None


class TestResults:
    """A result that does not count yet is kept apart, so that it hides none that does."""

    def __init__(self, now: datetime) -> None:
        self._now = now
        self.latest: dict[tuple[str, str, int], TestResult] = {}  # dataset, test, when it is due
        # By run, dataset and job, the start of each test's id. One that only warns is in neither.
        self.passed: dict[_Use, set[int]] = {}
        self.failed: dict[_Use, set[int]] = {}

    def rows(self) -> list[shared.TestResult]:
        return [
            shared.TestResult(
                bytes.fromhex(dataset_id),
                bytes.fromhex(test_id),
                due_at,
                test.sort_key,
                UUID(test.event.run_id).bytes if test.event.run_id else None,
                None if test.result is None else _encode(test.result).decode(),
            )
            for (dataset_id, test_id, due_at), test in self.latest.items()
        ]

    def add_dataset(self, event: Event, dataset: Dataset) -> None:
        for facets in (dataset.use_facets, dataset.facets):
            if facet := facets.get(METRICS):
                self._keep(event, dataset.id, NIL, facet.normal)
            if facet := facets.get(ASSERTIONS):
                for test_id, result in (facet.normal or {}).items():
                    graded = _graded(event, result)
                    self._add(event, dataset.id, test_id, graded, of_job=result["name"] is None)

    def add_run(self, event: Event) -> None:
        """The `test` facet names no dataset. A test that is repeated on its dataset counts there."""
        tests = event.run_facets[TESTS].normal or {}
        repeated, producer = _asserted_names(event), producer_of(event)
        datasets = _tested(event)
        if not datasets or min(len(datasets), len(tests)) > 1:  # nothing says which goes with which
            datasets = {NIL}
        for test_id, result in tests.items():
            if repeated.isdisjoint(producer.asserted_as(result["name"])):
                for dataset_id in datasets:
                    self._add(event, dataset_id, test_id, result, of_job=dataset_id == NIL)

    def _add(self, event: Event, dataset_id: str, test_id: str, result: Normal, *, of_job: bool) -> None:
        if of_job and event.job:
            test_id = digest(f"{test_id}{event.job.id}".encode())
        if event.run_id and event.job and (result["success"] or str(result["severity"]).lower() != "warn"):
            known = self.passed if result["success"] else self.failed
            known.setdefault((event.run_id, dataset_id, event.job.id), set()).add(int(test_id[:15], 16))
        found = self._keep(event, dataset_id, test_id, result)
        if found.event is event and found.result and found.result["success"] and not result["success"]:
            found.result = result

    def _keep(self, event: Event, dataset_id: str, test_id: str, result: Normal | None) -> TestResult:
        due = due_time(event.time, self._now)
        key = dataset_id, test_id, microseconds(due) if due else _ALWAYS
        sort_key = event.sort_key
        if test_id == NIL:
            sort_key = min(event.time, (result or {}).get("captured_at", event.time)) + sort_key
        if (found := self.latest.get(key)) is None or sort_key > found.sort_key:
            found = self.latest[key] = TestResult(event, sort_key, result)
        return found


def failed_tests(event: Event) -> list[str]:
    """Their names, wherever in the event they were sent."""
    sent = [event.run_facets.get(TESTS)]
    for dataset in [event.dataset] if event.dataset else event.inputs + event.outputs:
        sent += dataset.facets.get(ASSERTIONS), dataset.use_facets.get(ASSERTIONS)
    return [
        result["name"] if result["name"] is not None else result["assertion"]
        for facet in sent
        if facet and facet.normal
        for result in facet.normal.values()
        if not result["success"]
    ]


def _graded(event: Event, result: Normal) -> Normal:
    """With the severity that a producer's own facet gives it."""
    for name in producers.DETAIL_FACETS if result["severity"] is None else ():
        details = event.run_facets[name].normal if name in event.run_facets else None
        if details and result["assertion"] in details.get("warnings", ()):
            return result | {"severity": "warn"}
    return result


def _asserted_names(event: Event) -> set[str | None]:
    return {
        result["name"]
        for dataset in event.inputs + event.outputs
        for facets in (dataset.facets, dataset.use_facets)
        if ASSERTIONS in facets
        for result in (facets[ASSERTIONS].normal or {}).values()
    }


def _tested(event: Event) -> set[str]:
    """A job that both reads and writes may have tested either, unless it is itself a test."""
    kind = event.job.facets.get("jobType") if event.job else None
    if kind and kind.normal and kind.normal["job_type"] == "TEST":
        return {dataset.id for dataset in event.inputs}
    if event.inputs and event.outputs:
        return set()
    return {dataset.id for dataset in event.inputs + event.outputs}
