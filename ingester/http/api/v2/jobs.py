"""One job. A canonical name stands for all the jobs that have it."""

from typing import Annotated

from msgspec.structs import asdict

from ingester.http.api.v2.endpoint import missing
from ingester.http.api.v2.inputs import Name, Namespace, number
from ingester.http.api.v2.paging import Cursor, Limit, Page, page, place
from ingester.queries import jobs as queries
from ingester.queries.jobs import JobDetails
from ingester.queries.pool import Snapshot
from ingester.queries.runs import Run

_RUNS = 10_000  # how far the pages reach


class Job(JobDetails, kw_only=True):
    """It is `truncated` if `limit` cut a list.

    `usual_seconds` is the median of `timed_runs` recent successes. `datasets` are those of the last success.
    """

    truncated: bool


async def job(
    snapshot: Snapshot,
    namespace: Namespace,
    name: Name,
    limit: Annotated[int, number("The most runs, inputs and outputs.", 20, 500)],
) -> Job:
    """A job's owners, latest runs, usual duration, inputs and outputs."""
    details = await queries.job_details(snapshot, namespace, name, limit + 1)
    if details is None:
        raise missing("job")
    inputs, outputs = ([use for use in details.datasets if use.direction == to] for to in ("input", "output"))
    is_cut = max(len(details.runs), len(inputs), len(outputs)) > limit
    details.runs, details.datasets = details.runs[:limit], inputs[:limit] + outputs[:limit]
    return Job(**asdict(details), truncated=is_cut)


async def job_runs(
    snapshot: Snapshot, namespace: Namespace, name: Name, limit: Limit, cursor: Cursor
) -> Page[Run]:
    """A job's runs, by the time of their first events."""
    result = await page(
        lambda most: queries.job_runs(snapshot, namespace, name, most),
        lambda each: place(each.first_event_at, each.run_id),
        cursor,
        limit,
        _RUNS,
    )
    if not result.items and await queries.job_details(snapshot, namespace, name, 1) is None:
        raise missing("job")
    return result
