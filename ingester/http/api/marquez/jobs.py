"""Jobs and their versions."""

from collections.abc import Sequence
from uuid import UUID

from aiohttp import web

from ingester.http import parameters
from ingester.http.api.answers import json_answer
from ingester.http.api.marquez import common, shapes, typed
from ingester.http.api.marquez.shapes import Json
from ingester.http.reading import snapshot
from ingester.queries.marquez import jobs, runs
from ingester.queries.marquez.jobs import Job, Version
from ingester.queries.marquez.pages import Window
from ingester.queries.pool import Snapshot

_LATEST_RUNS = 10
_STATES = (*dict.fromkeys(shapes.STATES.values()), "OTHER")


async def list_all_jobs(request: web.Request) -> web.Response:
    return await _list(request, None)


async def list_jobs(request: web.Request) -> web.Response:
    return await _list(request, parameters.required(request, "namespace"))


async def get_job(request: web.Request) -> web.Response:
    async with snapshot(request) as reading:
        job = await common.job(reading, common.named(request, "job"))
        await jobs.add_facets_and_version(reading, [job])
        await jobs.add_runs(reading, [job], _LATEST_RUNS)
        await runs.add_details(reading, job.runs)
    return json_answer(shapes.full_job(job))


async def list_versions(request: web.Request) -> web.Response:
    window = common.window(request)
    async with snapshot(request) as reading:
        job = await common.job(reading, common.named(request, "job"))
        found = await jobs.versions(reading, job, window)
        if not found and not window.offset:
            found = window.of([await _empty_version(reading, job)])
        return common.listing(request, "versions", await _versions(reading, job, found))


async def get_version(request: web.Request) -> web.Response:
    wanted = parameters.uuid(request, "version")
    async with snapshot(request) as reading:
        job = await common.job(reading, common.named(request, "job"))
        return json_answer((await _versions(reading, job, [await version(reading, job, wanted)]))[0])


async def version(reading: Snapshot, job: Job, wanted: UUID) -> Version:
    if wanted == shapes.empty_version(job.sent_as):
        return await _empty_version(reading, job)
    if found := await jobs.versions(reading, job, Window(1, 0), wanted):
        return found[0]
    raise common.not_found("Job version", wanted)


async def _list(request: web.Request, namespace: str | None) -> web.Response:
    window = common.window(request)
    states = {each.upper() for each in request.query.getall("lastRunStates", []) if each}
    if states.difference(_STATES):
        raise parameters.bad("lastRunStates", f"must be one of {', '.join(_STATES)}")
    if "OTHER" in states:
        states.add(shapes.STATES["OTHER"])
    async with snapshot(request) as reading:
        if states:
            outcomes = [outcome for outcome, state in shapes.STATES.items() if state in states]
            page = await jobs.names_by_outcome(reading, namespace, outcomes, window)
        else:
            page = await jobs.latest_names(reading, namespace, window)
        found = list((await jobs.jobs(reading, page.items)).values())
        await jobs.add_facets_and_version(reading, found)
        await jobs.add_runs(reading, found, _LATEST_RUNS)
        await runs.add_facets(reading, [each.runs[0] for each in found if each.runs])
    return common.listing(request, "jobs", list(map(shapes.full_job, found)), page)


async def _empty_version(reading: Snapshot, job: Job) -> Version:
    await jobs.add_runs(reading, [job], 1)
    await runs.add_datasets(reading, job.runs)
    latest = next((each.run_id for each in job.runs if each.job_version is None), None)
    return Version(shapes.empty_version(job.sent_as), job.first_seen, job.last_seen, latest, [], [])


async def _versions(reading: Snapshot, job: Job, found: Sequence[Version]) -> list[Json]:
    latest = await runs.detailed_runs(reading, [each.latest_run_id for each in found if each.latest_run_id])
    return [
        {
            "id": {**job.name._asdict(), "version": each.version_id},
            **job.name._asdict(),
            "createdAt": each.first_seen,
            "version": each.version_id,
            "location": typed.link(job.location),
            "inputs": shapes.identifiers(each.inputs),
            "outputs": shapes.identifiers(each.outputs),
            "latestRun": shapes.run(latest[each.latest_run_id]) if each.latest_run_id in latest else None,
        }
        for each in found
    ]
