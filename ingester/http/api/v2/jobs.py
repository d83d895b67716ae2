"""One job. A canonical name stands for all the jobs that have it."""

from typing import Annotated

from msgspec.structs import asdict

from ingester.http.api.v2.endpoint import missing
from ingester.http.api.v2.inputs import Name, Namespace, flag, number
from ingester.http.api.v2.paging import Cursor, Limit, Page, Place, page, page_of, place, place_by_name
from ingester.queries import jobs as queries
from ingester.queries.children import Child, children, latest_runs
from ingester.queries.graph import Node
from ingester.queries.jobs import JobDetails
from ingester.queries.pool import Snapshot
from ingester.queries.runs import Run

_RUNS = 10_000  # how far the pages reach

Failed = Annotated[bool, flag("Only those that failed, or had a run below them fail.")]


class Job(JobDetails, kw_only=True):
    """It is `truncated` if `limit` cut a list.

    `usual_seconds` is the median of `timed_runs` recent successes. `datasets` are those that it has today.
    """

    truncated: bool


async def job(
    snapshot: Snapshot,
    namespace: Namespace,
    name: Name,
    limit: Annotated[int, number("The most items in each list, and on each side of `datasets`.", 20, 500)],
) -> Job:
    """A job's owners, latest runs, usual duration, inputs and outputs, and the jobs under it."""
    if (found := await queries.job_details(snapshot, namespace, name, limit, limit)) is None:
        raise missing("job")
    is_cut = len(found.datasets) < found.dataset_count or max(found.child_count, found.order_count) > limit
    return Job(**asdict(found), truncated=is_cut or found.has_more_runs)


async def job_runs(
    snapshot: Snapshot, namespace: Namespace, name: Name, failed: Failed, limit: Limit, cursor: Cursor
) -> Page[Run]:
    """A job's runs, by the time of their first events."""
    result = await page(
        lambda most: queries.job_runs(snapshot, namespace, name, most, failed=failed),
        lambda each: place(each.first_event_at, each.run_id),
        cursor,
        limit,
        _RUNS,
    )
    if not result.items and not await queries.is_known(snapshot, namespace, name):
        raise missing("job")
    return result


async def job_children(
    snapshot: Snapshot, namespace: Namespace, name: Name, failed: Failed, limit: Limit, cursor: Cursor
) -> Page[Run]:
    """The latest run of each job under a job: those that failed, and then by name."""
    if not await queries.is_known(snapshot, namespace, name):
        raise missing("job")
    recent = await queries.job_runs(snapshot, namespace, name, queries.RECENT_RUNS)
    under = await children(snapshot, Node(namespace, name), recent)
    kept = [each for each in under if each.has_failed or not failed]
    found = page_of(kept, _child_place, cursor, limit, reach=len(kept) + 1)
    return Page(await latest_runs(snapshot, found.items), found.next, truncated=False)


def _child_place(child: Child) -> Place:
    return place_by_name(0 if child.has_failed else 1, child.name, child.namespace)
