"""Our own API, under `/api/v2`: what Marquez's cannot say. docs/reference/api.md is its manual."""

from aiohttp import web

from ingester.http.api.answers import json_answer
from ingester.http.api.v2 import datasets, graphs, impact, incidents, jobs, news, openapi, runs, search
from ingester.http.api.v2.endpoint import Endpoint

# Names go in the query: proxies rewrite the slashes and dots of a path.
ENDPOINTS = (
    Endpoint("/api/v2/search", search.search),
    Endpoint("/api/v2/lineage", graphs.lineage),
    Endpoint("/api/v2/impact", impact.impact),
    Endpoint("/api/v2/inherited-tags", impact.inherited_tags),
    Endpoint("/api/v2/incidents", incidents.incidents),
    Endpoint("/api/v2/incidents/{incident_id}", incidents.incident),
    Endpoint("/api/v2/incidents/{incident_id}/datasets", incidents.incident_datasets),
    Endpoint("/api/v2/ingestion", incidents.ingestion),
    Endpoint("/api/v2/failures", news.failures),
    Endpoint("/api/v2/changes/columns", news.column_changes),
    Endpoint("/api/v2/changes/edges", news.edge_changes),
    Endpoint("/api/v2/dataset", datasets.dataset),
    Endpoint("/api/v2/dataset/writes", datasets.dataset_writes),
    Endpoint("/api/v2/job", jobs.job),
    Endpoint("/api/v2/job/runs", jobs.job_runs),
    Endpoint("/api/v2/job/children", jobs.job_children),
    Endpoint("/api/v2/runs/{run_id}", runs.run),
    Endpoint("/api/v2/runs/{run_id}/tree", runs.run_tree),
    Endpoint("/api/v2/runs/{run_id}/provenance", runs.provenance),
    Endpoint("/api/v2/runs/{run_id}/stale", runs.stale_datasets),
)


def routes() -> list[web.RouteDef]:
    return [web.get("/api/v2/openapi.json", _describe), *(web.get(e.path, e.answer) for e in ENDPOINTS)]


async def _describe(_: web.Request) -> web.Response:
    return json_answer(openapi.document(ENDPOINTS))
