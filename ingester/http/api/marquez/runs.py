"""Runs, their facets, and the runs that they depend on."""

from aiohttp import web

from ingester.http import parameters
from ingester.http.api.answers import json_answer
from ingester.http.api.marquez import common, ids, shapes
from ingester.http.api.marquez.shapes import Json
from ingester.http.reading import SETTINGS, snapshot
from ingester.queries.marquez import runs
from ingester.queries.marquez.pages import NO_FACETS
from ingester.queries.marquez.runs import Run

_FACET_TYPES = ("run", "job", "dataset")


async def list_runs(request: web.Request) -> web.Response:
    window = common.window(request)
    async with snapshot(request) as reading:
        job = await common.job(reading, common.named(request, "job"))
        page = await runs.runs_of_job(reading, job.name, window)
    return common.listing(request, "runs", list(map(shapes.run, page.items)), page)


async def get_run(request: web.Request) -> web.Response:
    async with snapshot(request) as reading:
        run = await common.run(reading, request, "id")
        await runs.add_details(reading, [run])
    return json_answer(shapes.run(run))


async def get_facets(request: web.Request) -> web.Response:
    parameters.required(request, "type")
    kind, facets = parameters.choice(request, "type", _FACET_TYPES), NO_FACETS
    async with snapshot(request) as reading:
        run = await common.run(reading, request, "id")
        if kind == "job":
            facets = await runs.job_facets_of_run(reading, run.run_id)
        elif kind == "run":
            await runs.add_facets(reading, [run])
            facets = run.facets
    return json_answer({"runId": run.run_id, "facets": facets})


async def upstream(request: web.Request) -> web.Response:
    depth, most = common.depth(request), request.config_dict[SETTINGS].serve_max_edges
    async with snapshot(request) as reading:
        page = await runs.upstream_runs(reading, await common.run(reading, request, "runId"), depth, most)
    return common.answer({"runs": list(map(_upstream_run, page.items))}, cut=page.cut)


def _upstream_run(run: Run) -> Json:
    return {
        "job": {**run.job._asdict(), "version": run.job_version or shapes.empty_version(run.job)},
        "run": {
            "id": run.run_id,
            "start": run.started_at,
            "end": run.ended_at,
            "status": shapes.STATES[run.outcome],
        },
        "inputs": [
            {
                **use.sent._asdict(),
                "version": ids.dataset_version(use.dataset, use.written_by),
                "producedByRunId": use.written_by,
            }
            for use in run.inputs
        ],
    }
