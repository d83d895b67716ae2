"""A job, its recent runs, and how long they usually take."""

from statistics import median
from typing import NamedTuple

from msgspec import Struct

from ingester.queries.annotations import SetBySite, set_by_site
from ingester.queries.children import Child, children, latest_runs
from ingester.queries.graph import Node
from ingester.queries.pool import Snapshot, sql
from ingester.queries.runs import Run, Use, runs
from ingester.queries.search import DESCRIPTION, matches
from ingester.queries.task_order import Dependency, task_order

RECENT_RUNS = 50


class JobDetails(Struct, tag_field="kind", tag="job"):
    """`usual_seconds` is the median of the `timed_runs` successes among its last fifty runs.

    `datasets` are as in `lineage.job_datasets`. `children` has the latest run of each job under it, failures
    first, and `order` says which jobs wait for which. The counts include what a limit left out.
    """

    namespace: str
    name: str
    integration: str | None
    job_type: str | None
    description: str | None
    parent_namespace: str | None
    parent_name: str | None
    owners: list[str]
    runs: list[Run] = []
    usual_seconds: float | None = None
    timed_runs: int = 0
    datasets: list[Use] = []
    has_more_runs: bool = False
    dataset_count: int = 0
    children: list[Run] = []
    child_count: int = 0
    order: list[Dependency] = []
    order_count: int = 0
    set_by_site: SetBySite | None = None


async def jobs_named(snapshot: Snapshot, text: str, namespace: str | None) -> list[Node]:
    """The jobs whose names match best: whole, else by their last part, else by any."""
    rows = await snapshot.connection.fetch(sql("jobs_named"), text)
    names = [Node(*row) for row in rows]
    if not names:
        found = await matches(snapshot, text, None, "job")  # a job with no datasets ranks after all others
        names = [Node(each.namespace, each.name) for each in found if each.rank != DESCRIPTION]
    names = [
        each for each in names if text.lower() in each.name.lower() and (namespace or "") in each.namespace
    ]
    names = [each for each in names if each.namespace == namespace] or names
    return [each for each in names if is_last_part(each.name, text)] or names


def is_last_part(name: str, text: str) -> bool:
    return f".{name.lower()}".endswith(tuple(mark + text.lower() for mark in "./:"))


async def job_runs(
    snapshot: Snapshot, namespace: str, name: str, most: int, *, failed: bool = False
) -> list[Run]:
    """The latest first. With `failed`, only those that failed, or had a run below them fail."""
    ids = [id for (id,) in await snapshot.connection.fetch(sql("job_runs"), namespace, name, most, failed)]
    return await runs(snapshot, ids, [Node(namespace, name)] * len(ids))


class JobFamily(NamedTuple):
    """No list of `details` is cut but its runs, and in place of its children there are all of these."""

    details: JobDetails
    children: list[Child]


async def job_family(snapshot: Snapshot, namespace: str, name: str) -> JobFamily | None:
    """A canonical name stands for all the jobs that have it."""
    if (job := await snapshot.row(JobDetails, sql("job"), namespace, name)) is None:
        return None
    job.set_by_site = await set_by_site(snapshot, "job", namespace, name)
    job.runs = await job_runs(snapshot, namespace, name, RECENT_RUNS)
    good = [run for run in job.runs if run.outcome == "COMPLETE" and not run.failed_descendants]
    times = [run.seconds for run in good if run.seconds is not None]
    job.usual_seconds, job.timed_runs = median(times) if times else None, len(times)
    job.datasets = await snapshot.rows(Use, sql("job_datasets"), namespace, name)
    under = await children(snapshot, Node(namespace, name), job.runs)
    parent = Node(job.parent_namespace or "", job.parent_name) if job.parent_name else None
    job.order = await task_order(snapshot, Node(namespace, name), parent, job.runs, under)
    job.dataset_count, job.child_count, job.order_count = len(job.datasets), len(under), len(job.order)
    return JobFamily(job, under)


async def job_details(
    snapshot: Snapshot, namespace: str, name: str, most: int, most_names: int, *, failed: bool = False
) -> JobDetails | None:
    """`most` limits the runs and children, and `most_names` the inputs, the outputs and the order.

    With `failed`, the runs and children are only those that failed.
    """
    if (family := await job_family(snapshot, namespace, name)) is None:
        return None
    job, under = family.details, [each for each in family.children if each.has_failed or not failed]
    if failed or most >= RECENT_RUNS:
        job.runs = await job_runs(snapshot, namespace, name, most + 1, failed=failed)
    job.runs, job.has_more_runs = job.runs[:most], len(job.runs) > most
    job.children, job.child_count = await latest_runs(snapshot, under[:most]), len(under)
    sides = ([use for use in job.datasets if use.direction == to] for to in ("input", "output"))
    job.datasets, job.order = [use for side in sides for use in side[:most_names]], job.order[:most_names]
    return job


async def is_known(snapshot: Snapshot, namespace: str, name: str) -> bool:
    return await snapshot.row(JobDetails, sql("job"), namespace, name) is not None
