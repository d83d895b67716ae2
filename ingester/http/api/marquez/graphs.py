"""The graph of jobs and datasets."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise
from operator import itemgetter

from aiohttp import web

from ingester.http import parameters
from ingester.http.api.marquez import common, ids, shapes
from ingester.http.api.marquez.ids import NodeId
from ingester.http.api.marquez.shapes import Json
from ingester.http.reading import SETTINGS, snapshot
from ingester.queries.marquez import datasets, graphs, jobs
from ingester.queries.marquez.datasets import Dataset
from ingester.queries.marquez.jobs import Job
from ingester.queries.marquez.pages import Name
from ingester.queries.pool import Snapshot

Key = tuple[str, Name]  # a kind, and a canonical name


async def lineage(request: web.Request) -> web.Response:
    """The start keeps the name by which it was asked for, or Marquez's UI would not find it in the graph."""
    asked_id = parameters.required(request, "nodeId")
    node, depth = ids.parse_node_id(asked_id), common.depth(request)
    if node.kind == "datasetField":
        raise parameters.bad("nodeId", "must be that of a dataset or job; see /column-lineage")
    most = request.config_dict[SETTINGS].serve_max_edges
    async with snapshot(request) as reading:
        start, asked = await start_of(reading, node)
        page = await graphs.neighbourhood(
            reading, "job" if isinstance(start, Job) else "dataset", start.name, depth, most
        )
        edges: set[tuple[Key, Key]] = set()
        for source, target, job in page.items:
            path = [each for each in (("dataset", source), ("job", job), ("dataset", target)) if each[1]]
            edges.update(pairwise(path))  # type: ignore[arg-type]
        first = (node.kind, start.canonical)
        others = sorted({key for edge in edges for key in edge} - {first})
        found: dict[Key, Dataset | Job] = {first: start}
        for each in (await datasets.datasets(reading, _names(others, "dataset"), writes=False)).values():
            found["dataset", each.name] = each
        for one in (await jobs.jobs(reading, _names(others, "job"))).values():
            found["job", one.name] = one
        await jobs.add_runs(reading, [each for each in found.values() if isinstance(each, Job)], 1)
    start.name = asked.name
    node_ids = {key: ids.node_id(key[0], *each.name) for key, each in found.items()}
    if asked_id == ":".join((node.kind, *asked.name)):  # with any line break as it is
        node_ids[first] = asked_id
    return common.answer({"graph": _nodes(found, node_ids, edges)}, cut=page.cut)


async def start_of(reading: Snapshot, node: NodeId) -> tuple[Dataset | Job, ids.Reading]:
    """The first reading of the id that names something."""
    if node.kind == "job":
        for each in node.readings:
            if job := await jobs.job(reading, each.name):
                return job, each
        raise common.not_found("Job", node.readings[0].name.name)
    found = await datasets.datasets(reading, list({each.name for each in node.readings}), writes=False)
    for each in node.readings:
        if each.name in found:
            return found[each.name], each
    raise common.not_found("Dataset", node.readings[0].name.name)


def _names(keys: Iterable[Key], kind: str) -> list[Name]:
    return [name for of_kind, name in keys if of_kind == kind]


def _nodes(
    found: dict[Key, Dataset | Job], node_ids: dict[Key, str], edges: set[tuple[Key, Key]]
) -> list[Json]:
    before, after = defaultdict(list), defaultdict(list)
    for origin, destination in sorted(edges):
        if origin in found and destination in found:
            before[destination].append(origin)
            after[origin].append(destination)
    nodes = []
    for key, each in found.items():
        if isinstance(each, Dataset):
            data = shapes.dataset_node(each)
        else:
            data = shapes.job_core(each) | {
                "currentRunUuid": each.runs[0].run_id if each.runs else None,
                "inputs": shapes.identifiers(found[one].name for one in before[key]),
                "outputs": shapes.identifiers(found[one].name for one in after[key]),
                "latestRun": shapes.run(each.runs[0]) if each.runs else None,
            }
        nodes.append(
            {
                "id": node_ids[key],
                "type": key[0].upper(),
                "data": data,
                "inEdges": [{"origin": node_ids[one], "destination": node_ids[key]} for one in before[key]],
                "outEdges": [{"origin": node_ids[key], "destination": node_ids[one]} for one in after[key]],
            }
        )
    return sorted(nodes, key=itemgetter("id"))
