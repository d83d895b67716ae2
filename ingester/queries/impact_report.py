"""All that a change would break, with nothing cut: for a pull request's check."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from datetime import datetime
from typing import TypeVar

from msgspec import Struct

from ingester.queries import impact
from ingester.queries.edges import Period, unzipped
from ingester.queries.graph import Node
from ingester.queries.impact import Summary
from ingester.queries.pool import Snapshot, sql
from ingester.queries.resolve import Unresolved, known_fields, resolve
from ingester.queries.rights import is_limited

T = TypeVar("T")


class Subject(Struct, frozen=True):
    """A dataset under its canonical name, or a column of one."""

    namespace: str
    name: str
    field: str | None = None


class AffectedColumn(Struct):
    """A null `field` is all of a dataset's rows, as after a filter. `via` is the step before."""

    namespace: str
    name: str
    field: str | None
    depth: int
    via: Subject | None
    how: str


class AffectedDataset(Struct):
    """It is not certain if only a reader whose columns are unknown leads to it. Then it has no `depth`."""

    namespace: str
    name: str
    is_certain: bool
    depth: int | None
    owners: list[str]


class AffectedJob(Struct):
    namespace: str
    name: str
    owners: list[str]


class UnknownReader(Struct):
    """A job that reads the dataset of a changed or affected column. `reason` is as in `unknown_readers`."""

    namespace: str
    name: str
    reads: Subject
    reason: str
    last_seen: datetime
    owners: list[str]


class Report(Struct):
    """Each list has the nearest first. With `is_limited`, other namespaces may hold more."""

    changed: list[Subject]
    columns: list[AffectedColumn]
    datasets: list[AffectedDataset]
    dashboards: list[AffectedDataset]
    jobs: list[AffectedJob]
    unknown_readers: list[UnknownReader]
    is_affected: bool
    is_limited: bool


async def report(snapshot: Snapshot, name: str, namespace: str | None, column: str | None) -> Report:
    """A name or column that fits only in part is refused, or a typing error could pass for an all-clear."""
    start = await resolve(snapshot, name, namespace, column, exact=True)
    found = await impact.of_dataset(snapshot, start, Period(), None)
    readers = await impact.readers(snapshot, start, found, Period())
    if await impact.is_mistyped(snapshot, start, found, readers):
        others = [start._replace(field=each) for each in await known_fields(snapshot, start)]
        raise Unresolved(f"{start.name} has no known column '{start.field}'", others)

    reached: dict[Node, tuple[int | None, Summary]] = {}
    for each in found.affected:
        reached.setdefault(Node(*each.node[:2]), (each.depth, Summary(each.type, each.owners)))
    doubted = [
        each for each in await _beyond(snapshot, readers) if each not in reached and each[:2] != start[:2]
    ]
    reached |= {node: (None, each) for node, each in (await impact.summaries(snapshot, doubted)).items()}
    dashboards = {node for node, (_, each) in reached.items() if each.type == "DASHBOARD"}
    datasets = {
        node: AffectedDataset(*node[:2], depth is not None, depth, list(each.owners))
        for node, (depth, each) in reached.items()
    }

    # A dashboard sends no events, so the job of its edge is only the one that told of it.
    reading = [(each.job, each) for each in readers if each.job and each.target not in dashboards]
    job_owners = await _job_owners(snapshot, list({*found.jobs, *(job for job, _ in reading)}))
    jobs = [*found.jobs, *(job for job, _ in reading if start.field is None)]
    return merged(
        [
            Report(
                [Subject(*start)],
                [
                    AffectedColumn(*each.node, each.depth, each.via and Subject(*each.via), each.how)
                    for each in found.affected
                    if start.field is not None
                ],
                [each for node, each in datasets.items() if node not in dashboards],
                [each for node, each in datasets.items() if node in dashboards],
                [AffectedJob(*job[:2], job_owners.get(job, [])) for job in jobs],
                [
                    UnknownReader(
                        *job[:2], Subject(*each.source), each.reason, each.last_seen, job_owners.get(job, [])
                    )
                    for job, each in reading
                    if start.field is not None
                ],
                bool(found.affected or found.jobs or readers),
                await is_limited(snapshot),
            )
        ]
    )


def merged(reports: Sequence[Report]) -> Report:
    """Each thing once, where it is nearest."""

    def datasets(listed: Iterable[AffectedDataset]) -> list[AffectedDataset]:
        nearest = sorted(listed, key=lambda each: (not each.is_certain, each.depth or 0, each.name))
        return _once(nearest, lambda each: (each.namespace, each.name))

    columns = sorted((each for one in reports for each in one.columns), key=lambda each: each.depth)
    readers = (each for one in reports for each in one.unknown_readers)
    return Report(
        _once((each for one in reports for each in one.changed), lambda each: each),
        _once(columns, lambda each: (each.namespace, each.name, each.field)),
        datasets(each for one in reports for each in one.datasets),
        datasets(each for one in reports for each in one.dashboards),
        _once((each for one in reports for each in one.jobs), lambda each: (each.namespace, each.name)),
        _once(readers, lambda each: (each.namespace, each.name, each.reads.namespace, each.reads.name)),
        any(one.is_affected for one in reports),
        any(one.is_limited for one in reports),
    )


def _once(items: Iterable[T], key: Callable[[T], Hashable]) -> list[T]:
    first: dict[Hashable, T] = {}
    for each in items:
        first.setdefault(key(each), each)
    return list(first.values())


async def _beyond(snapshot: Snapshot, readers: Sequence[impact.Reader]) -> list[Node]:
    """What these write, and all that it feeds."""
    written = list({each.target for each in readers if each.target})
    return written and written + await snapshot.rows(Node, sql("impact/beyond"), *unzipped(written))


async def _job_owners(snapshot: Snapshot, jobs: Sequence[Node]) -> dict[Node, list[str]]:
    rows = await snapshot.connection.fetch(sql("impact/job_owners"), *unzipped(jobs))
    return {jobs[place - 1]: owners for place, owners in rows}
