"""Marquez's read API, under `/api/v1`. docs/reference/marquez.md says where it differs from Marquez."""

from aiohttp import web

from ingester.http.api.marquez import columns, datasets, events, graphs, jobs, namespaces, runs, search

_ROUTES = {
    "/namespaces": namespaces.list_namespaces,
    "/namespaces/{namespace}": namespaces.get_namespace,
    "/sources": namespaces.list_sources,
    "/sources/{source}": namespaces.get_source,
    "/tags": namespaces.list_tags,
    "/namespaces/{namespace}/datasets": datasets.list_datasets,
    "/namespaces/{namespace}/datasets/{dataset}": datasets.get_dataset,
    "/namespaces/{namespace}/datasets/{dataset}/versions": datasets.list_versions,
    "/namespaces/{namespace}/datasets/{dataset}/versions/{version}": datasets.get_version,
    "/jobs": jobs.list_all_jobs,
    "/namespaces/{namespace}/jobs": jobs.list_jobs,
    "/namespaces/{namespace}/jobs/{job}": jobs.get_job,
    "/namespaces/{namespace}/jobs/{job}/versions": jobs.list_versions,
    "/namespaces/{namespace}/jobs/{job}/versions/{version}": jobs.get_version,
    "/namespaces/{namespace}/jobs/{job}/runs": runs.list_runs,
    "/jobs/runs/{id}": runs.get_run,
    "/jobs/runs/{id}/facets": runs.get_facets,
    "/runlineage/upstream": runs.upstream,
    "/lineage": graphs.lineage,
    "/column-lineage": columns.column_lineage,
    "/events/lineage": events.list_events,
    "/events": events.list_events,  # what marquez-python asks for
    "/stats/lineage-events": events.event_stats,
    "/stats/jobs": events.job_stats,
    "/stats/datasets": events.dataset_stats,
    "/stats/sources": events.source_stats,
    "/search": search.search,
    "/search/simple": search.simple_search,
    "/search/full": search.full_search,
}


def routes() -> list[web.RouteDef]:
    """aiohttp's own pattern for a segment would refuse names that hold a brace."""
    return [web.get("/api/v1" + path.replace("}", ":[^/]+}"), handler) for path, handler in _ROUTES.items()]
