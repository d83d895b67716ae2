"""All that is known of one dataset, job, run or event."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from uuid import UUID

from aiohttp import web

from ingester.http import parameters
from ingester.http.page.addresses import View
from ingester.http.page.drawing.plots import TimeLine, bar_plot, write_plot
from ingester.http.page.drawing.tasks import draw_tasks, ordered_jobs
from ingester.http.page.paging import Paged, Pages
from ingester.http.page.problems import missing
from ingester.http.page.rendering import html
from ingester.http.page.views.subjects import canonical_view
from ingester.http.reading import snapshot
from ingester.queries import activity, glances, incidents, particulars
from ingester.queries.children import latest_runs
from ingester.queries.datasets import dataset_details
from ingester.queries.failures import stale_after
from ingester.queries.ingestion import ingestion
from ingester.queries.inherited_tags import inherited_tags
from ingester.queries.jobs import job_family, job_runs
from ingester.queries.pool import Snapshot
from ingester.queries.runs import Run, Use, run_details
from ingester.queries.troubles import cause, troubles

# The sizes of pages.
MOST = 50
MOST_IN_TREE = 200
MOST_FIELDS = 1000
_INCIDENTS = 5
_LONGEST_FACET, _LONGEST_TEXT = 10_000, 200_000


async def dataset(request: web.Request) -> web.Response:
    asked, pages = replace(View.of(request), of_job=False), Pages(request)
    most = pages.reach(MOST, "writes", "tests", "changes", "spellings")
    async with snapshot(request) as reading:
        view = await canonical_view(reading, asked)
        if not (details := await dataset_details(reading, view.subject, most, view.as_of)):
            raise missing("dataset")
        fields = await particulars.with_columns_of_edges(reading, view.subject, details.fields, view.as_of)
        trouble = (await troubles(reading, [view.subject], view.as_of)).get(view.subject)
        blamed = await cause(reading, trouble)
        tags = defaultdict(list)
        for tag in await particulars.dataset_tags(reading, view.subject, None):
            tags[tag.field].append(tag)
        inherited = await inherited_tags(reading, dataset=view.subject)
        ids = [] if view.as_of else await incidents.of_dataset(reading, view.subject)
        open_ones = await _incidents(reading, pages, ids)
        now, due = datetime.now(UTC), details.expected_by
        is_behind = bool(due and due < now and (await ingestion(reading)).faults)
    writes = pages.of("writes", details.writes, MOST)
    return html(
        request,
        "dataset.html",
        view=view,
        it=details,
        trouble=trouble,
        cause=blamed,
        tags=tags,
        inherited=pages.of(
            "inherited", sorted(inherited, key=lambda each: each.masked), MOST, is_complete=True
        ),
        fields=pages.of("columns", fields, MOST_FIELDS, is_complete=True),
        writes=writes,
        tests=pages.of("tests", details.tests, MOST),
        changes=pages.of("changes", details.schema_changes, MOST),
        spellings=pages.of("spellings", details.spellings, MOST),
        incidents=open_ones,
        now=now,
        is_behind=is_behind,
        plot=write_plot(writes.items, None if writes.before else due, now),
    )


async def job(request: web.Request) -> web.Response:
    view, pages = replace(View.of(request), of_job=True, column=None), Pages(request)
    failed = parameters.flag(request, "failed")
    async with snapshot(request) as reading:
        if not (family := await job_family(reading, view.namespace, view.name)):
            raise missing("job")
        source = await particulars.job_source(reading, view.subject, _LONGEST_TEXT + 1)
        tags = await particulars.job_tags(reading, view.subject, None)
        runs = await job_runs(reading, view.namespace, view.name, pages.reach(MOST, "runs"), failed=failed)
        kept = [each for each in family.children if each.has_failed or not failed]
        children = pages.of("children", kept, MOST, is_complete=True)
        child_runs = await latest_runs(reading, children.items)
        open_ones = await _incidents(reading, pages, await incidents.of_job(reading, view.subject))
        known = await glances.jobs(reading, ordered_jobs(family))
    listed = pages.of("runs", runs, MOST)
    timed = [run for run in listed.items[::-1] if run.seconds is not None]
    return html(
        request,
        "job.html",
        view=view,
        it=family.details,
        incidents=open_ones,
        source=source,
        longest=_LONGEST_TEXT,
        tags=tags,
        failed=failed,
        filters={
            only: pages.address("runs", failed=str(only).lower(), runs=1, children=1)
            for only in (False, True)
        },
        runs=listed,
        children=children,
        child_runs=child_runs,
        tasks=await asyncio.to_thread(draw_tasks, view.subject, family, known),
        order=pages.of("order", family.details.order, MOST, is_complete=True),
        uses=_sides(pages, family.details.datasets, is_complete=True),
        timed=timed,
        plot=bar_plot([run.seconds or 0 for run in timed]),
    )


async def run(request: web.Request) -> web.Response:
    run_id, whole, pages = parameters.uuid(request, "id"), parameters.flag(request, "whole"), Pages(request)
    size = parameters.integer(request, "size", MOST_IN_TREE, least=MOST_IN_TREE)
    most = max(size, pages.reach(MOST, "causes", "parts", "tests"))
    async with snapshot(request) as reading:
        if not (details := await run_details(reading, run_id, most)):
            raise missing("run")
        uses = await particulars.uses(reading, run_id, pages.reach(MOST, "inputs", "outputs"))
        stale = await stale_after(reading, run_id, pages.reach(MOST, "stale"))
        facets = await activity.run_facets(reading, run_id, pages.reach(MOST, "facets"), _LONGEST_FACET)
        events = await activity.run_events(reading, run_id, pages.reach(MOST, "events"))
    times = [time for each in details.tree for time in (each.started_at, each.first_event_at, each.ended_at)]
    return html(
        request,
        "run.html",
        it=details.run,
        tree=[each for each in details.tree if whole or not _is_routine(each, details.run)],
        listed=len(details.tree),
        tree_size=details.tree_size,
        whole_tree=pages.address("tree", whole="true"),
        larger_tree=pages.address("tree", size=min(5 * most, parameters.LARGEST)),
        names={each.run_id: each.job_name for each in details.tree},
        line=TimeLine.over(times),
        causes=pages.of("causes", details.causes, MOST),
        parts=pages.of("parts", details.parts, MOST),
        tests=pages.of("tests", details.tests, MOST),
        uses=_sides(pages, uses, is_complete=False),
        stale=pages.of("stale", stale, MOST),
        facets=pages.of("facets", facets, MOST),
        events=pages.of("events", events, MOST),
    )


async def _incidents(reading: Snapshot, pages: Pages, ids: Sequence[UUID]) -> Paged[incidents.Incident]:
    paged = pages.of("incidents", ids, _INCIDENTS, is_complete=True)
    return Paged(paged.name, await incidents.by_id(reading, paged.items), *paged[2:])


def _sides(pages: Pages, uses: Sequence[Use], *, is_complete: bool) -> list[Paged[Use]]:
    return [
        pages.of(f"{side}s", [use for use in uses if use.direction == side], MOST, is_complete=is_complete)
        for side in ("input", "output")
    ]


def _is_routine(each: Run, shown: Run) -> bool:
    """A query that ended well, in another branch of the tree. dbt sends several for each model."""
    is_near = shown.run_id in (each.run_id, each.parent_run_id)
    return (
        each.job_type in ("SQL", "QUERY") and each.outcome == "COMPLETE" and bool(each.depth) and not is_near
    )


async def event(request: web.Request) -> web.Response:
    event_id = parameters.uuid(request, "id")
    async with snapshot(request) as reading:
        if not (found := await activity.event(reading, event_id)):
            raise missing("event")
        payload = await activity.payload(reading, event_id, _LONGEST_TEXT + 1)
    return html(request, "event.html", event=found, payload=payload, cut=len(payload or "") > _LONGEST_TEXT)
