"""The test results that one run reported."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from uuid import UUID

from msgspec import Struct

from ingester.facets import quality
from ingester.model.events import ASSERTIONS, TESTS
from ingester.parsing.shapes import WrongShape
from ingester.queries.pool import Snapshot, sql


class RunTest(Struct):
    """`namespace` and `name` are the dataset's, as sent, if the result came with one."""

    test: str
    field: str | None
    success: bool
    severity: str | None
    expected: str | None
    actual: str | None
    namespace: str | None
    name: str | None


async def run_tests(snapshot: Snapshot, run_id: UUID) -> list[RunTest]:
    """Failures first. A limited reader, who sees no payload, gets those that are still the latest."""
    facets = await snapshot.connection.fetch(sql("run_tests"), run_id, TESTS, ASSERTIONS)
    sent = [each for facet in facets for each in _results(*facet)]
    latest = await snapshot.rows(RunTest, sql("run_latest_tests"), run_id)
    found = {(each.test, each.field, each.namespace, each.name): each for each in (*sent, *latest)}.values()
    placed = {each.test for each in found if each.name}  # the `test` facet may repeat them under longer names
    return sorted(
        (each for each in found if each.name or placed.isdisjoint((each.test, each.test.rpartition(".")[2]))),
        key=lambda each: (each.success, each.test, each.field or "", each.name or ""),
    )


def _results(body: dict[str, Any], namespace: str | None, name: str | None) -> Iterator[RunTest]:
    with suppress(WrongShape):
        for result in (quality.tests if name is None else quality.assertions)(body, set()).values():
            severity, expected, actual = (
                None if result[key] is None else str(result[key])
                for key in ("severity", "expected", "actual")
            )
            test = result["name"] or result["assertion"]
            yield RunTest(
                test, result["column"], result["success"], severity, expected, actual, namespace, name
            )
