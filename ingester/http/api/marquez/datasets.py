"""Datasets and their versions."""

from collections.abc import Sequence
from uuid import UUID

import msgspec
from aiohttp import web

from ingester.http import parameters
from ingester.http.api.answers import json_answer
from ingester.http.api.marquez import common, ids, shapes
from ingester.http.api.marquez.shapes import Json
from ingester.http.reading import snapshot
from ingester.queries.marquez import datasets, runs
from ingester.queries.marquez.datasets import Dataset, Written
from ingester.queries.marquez.pages import NO_FACETS, Page
from ingester.queries.marquez.runs import Run
from ingester.queries.pool import Snapshot

_NAME_SOURCES = {"columnLineage", "lineage"}  # facets


async def list_datasets(request: web.Request) -> web.Response:
    namespace, window = parameters.required(request, "namespace"), common.window(request)
    async with snapshot(request) as reading:
        if (page := await datasets.names_in(reading, namespace, window)) is None:
            raise common.not_found("Namespace", namespace)
        found = list((await datasets.datasets(reading, page.items)).values())
        await datasets.add_facets(reading, found)
        traced = [each for each in found if _NAME_SOURCES & shapes.by_name(each.facets).keys()]
        await datasets.add_column_sources(reading, traced)
    return common.listing(request, "datasets", list(map(shapes.full_dataset, found)), page)


async def get_dataset(request: web.Request) -> web.Response:
    async with snapshot(request) as reading:
        dataset = await common.dataset(reading, common.named(request, "dataset"))
        await datasets.add_facets(reading, [dataset])
        await datasets.add_column_sources(reading, [dataset])
    return json_answer(shapes.full_dataset(dataset))


async def list_versions(request: web.Request) -> web.Response:
    window = common.window(request)
    async with snapshot(request) as reading:
        dataset = await common.dataset(reading, common.named(request, "dataset"))
        page = await runs.writes_of_dataset(reading, dataset.canonical, window)
        if page.total:
            return common.listing(request, "versions", await _versions(reading, dataset, page.items), page)
        only = window.of([await _unwritten(reading, dataset)])
    return common.listing(request, "versions", only, Page(only, 1))


async def get_version(request: web.Request) -> web.Response:
    version = parameters.uuid(request, "version")
    async with snapshot(request) as reading:
        dataset = await common.dataset(reading, common.named(request, "dataset"))
        if run := await writer(reading, dataset, version):
            return json_answer((await _versions(reading, dataset, [run]))[0])
        return json_answer(await _unwritten(reading, dataset))


async def writer(reading: Snapshot, dataset: Dataset, version: UUID) -> Run | None:
    """None for the version from before the first write."""
    if version == ids.dataset_version(dataset.canonical, None):
        return None
    for run in (await runs.detailed_runs(reading, [ids.writer_of(dataset.canonical, version)])).values():
        if any(use.dataset == dataset.canonical for use in run.outputs):
            return run
    raise common.not_found("Dataset version", version)


async def _versions(reading: Snapshot, dataset: Dataset, writers: Sequence[Run]) -> list[Json]:
    written = await datasets.as_written(reading, dataset, writers)
    return [_version(dataset, *each) for each in zip(written, writers, strict=True)]


async def _unwritten(reading: Snapshot, dataset: Dataset) -> Json:
    """Of a dataset that has been written since, nothing is known but the name."""
    if dataset.last_write:
        return _version(dataset, Written([], NO_FACETS), None)
    await datasets.add_facets(reading, [dataset])
    return _version(dataset, Written(dataset.fields, dataset.facets), None)


def _version(dataset: Dataset, written: Written, run: Run | None) -> Json:
    schema = msgspec.json.encode([each[:2] for each in written.fields]).decode()
    facets = {name: body for name, body in shapes.by_name(written.facets).items() if bytes(body) != b"null"}
    change = msgspec.json.decode(facets.get("lifecycleStateChange", b"null"))
    lifecycle = change.get("lifecycleStateChange") if isinstance(change, dict) else None
    return shapes.dataset_core(dataset, written.fields) | {
        "createdAt": run.last_event_at if run else dataset.first_seen or shapes.NEVER,
        "version": ids.dataset_version(dataset.canonical, run.run_id if run else None),
        "lifecycleState": lifecycle if isinstance(lifecycle, str) else "",
        "currentSchemaVersion": ids.name_uuid(schema, dataset.canonical),
        "createdByRun": run and shapes.run(run),
        "facets": facets,
    }
