"""The graph of fields."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from operator import itemgetter

from aiohttp import web

from ingester.http import parameters
from ingester.http.api.marquez import common, ids, shapes
from ingester.http.api.marquez.datasets import writer
from ingester.http.api.marquez.graphs import start_of
from ingester.http.api.marquez.ids import NodeId
from ingester.http.api.marquez.jobs import version
from ingester.http.api.marquez.shapes import Json
from ingester.http.reading import SETTINGS, snapshot
from ingester.queries.marquez import datasets, graphs, jobs
from ingester.queries.marquez.datasets import ColumnSource, Dataset
from ingester.queries.marquez.graphs import Column, ColumnEdge
from ingester.queries.marquez.jobs import Job
from ingester.queries.marquez.pages import Name
from ingester.queries.pool import Snapshot

_FIELDS_PER_DATASET = 4  # a graph of fields may have so many times the edges


async def column_lineage(request: web.Request) -> web.Response:
    node, depth = ids.parse_node_id(parameters.required(request, "nodeId")), common.depth(request)
    ways = (True, False) if parameters.flag(request, "withDownstream") else (True,)
    most = _FIELDS_PER_DATASET * request.config_dict[SETTINGS].serve_max_edges
    async with snapshot(request) as reading:
        start, asked = await start_of(reading, node)
        origins, as_of = await _origins(reading, start, node)
        pages = [
            await graphs.column_edges(
                reading,
                origins,
                asked.field,
                upward=upward,
                depth=max(depth, 1),
                as_of=as_of,
                most=most // len(ways),
            )
            for upward in ways
        ]
        edges = sorted({edge for page in pages for edge in page.items})
        names = sorted({column.dataset for edge in edges for column in edge[:2]})
        found = await datasets.datasets(reading, names)
    if isinstance(start, Dataset):
        if start.canonical in found:
            found[start.canonical].name = start.name
        elif asked.field and all(each.name.lower() != asked.field.lower() for each in start.fields):
            raise common.not_found("Field", asked.field)
    return common.answer(
        {"graph": _field_nodes(found, edges, is_current=as_of is None)}, cut=any(each.cut for each in pages)
    )


async def _origins(
    reading: Snapshot, start: Dataset | Job, node: NodeId
) -> tuple[list[Name], datetime | None]:
    """The datasets whose fields are asked about, and the time of the version that the id names."""
    if isinstance(start, Dataset):
        run = await writer(reading, start, node.version) if node.version else None
        return [start.canonical], run.last_event_at if run else None
    if node.version:
        named = await version(reading, start, node.version)
        return named.outputs, named.last_seen
    await jobs.add_facets_and_version(reading, [start])
    return start.outputs, None


def _field_nodes(found: dict[Name, Dataset], edges: list[ColumnEdge], *, is_current: bool) -> list[Json]:
    sources: dict[Column, dict[Column, ColumnSource]] = defaultdict(dict)
    targets: dict[Column, set[Column]] = defaultdict(set)
    for source, target, *how in edges:
        if source.dataset in found and target.dataset in found:
            sources[target].setdefault(source, ColumnSource(*found[source.dataset].name, source.field, *how))
            targets[source].add(target)
    node_ids = {
        each: ids.node_id("datasetField", *found[each.dataset].name, each.field)
        for each in {*sources, *targets}
    }
    types = {(name, field.name.lower()): field.type for name, each in found.items() for field in each.fields}
    versions = {
        name: ids.dataset_version(name, each.last_write) for name, each in found.items() if is_current
    }

    def edges_to(origin: Column, others: Iterable[Column]) -> list[Json]:
        # Marquez puts a field's own id first in its `inEdges` too, and its UI counts on that.
        return [{"origin": node_ids[origin], "destination": node_ids[each]} for each in sorted(others)]

    nodes = [
        {
            "id": node_id,
            "type": "DATASET_FIELD",
            "data": {
                "namespace": found[column.dataset].name.namespace,
                "dataset": found[column.dataset].name.name,
                "datasetVersion": versions.get(column.dataset),
                "field": column.field,
                "fieldType": types.get((column.dataset, column.field.lower())) or "",
                **shapes.transformation(next(iter(sources[column].values()), None)),
                "inputFields": [
                    shapes.input_field(source) | {"datasetVersion": versions.get(each.dataset)}
                    for each, source in sources[column].items()
                ],
            },
            "inEdges": edges_to(column, sources[column]),
            "outEdges": edges_to(column, targets[column]),
        }
        for column, node_id in node_ids.items()
    ]
    return sorted(nodes, key=itemgetter("id"))
