"""Short ways to ask Marquez's API."""

import json
from urllib.parse import quote, urlencode

from yarl import URL

PG = "postgres://localhost:5432"


def path(*parts, **query):
    encoded = "/".join(quote(str(each), safe="") for each in parts)
    return f"/api/v1/{encoded}?{urlencode(query, doseq=True)}"


def asker(process):
    def ask(*parts, status=200, **query):
        found, body = process.get(path(*parts, **query))
        assert found == status, body
        return json.loads(body)

    return ask


def async_asker(client):
    async def ask(*parts, status=200, **query):
        answer = await client.get(URL(path(*parts, **query), encoded=True))
        assert answer.status == status, await answer.text()
        return await answer.json()

    return ask


def edges(answer):
    """Each edge of a graph, as the last parts of two ids."""
    found = (edge for node in answer["graph"] for edge in node["outEdges"])
    return {(each["origin"].rpartition(":")[2], each["destination"].rpartition(":")[2]) for each in found}


def names(items):
    return [each["name"] for each in items]


def examples(ask):
    """For each route, by its template, the path and query of a request that the platform can answer."""
    dataset = ("namespaces", PG, "datasets", "shop.landing.orders")
    job = ("namespaces", "dbt-prod", "jobs", "model.shop.stg_orders")
    run, node = ask(*job)["latestRun"], f"dataset:{PG}:shop.landing.orders"
    paged, found = (
        {"limit": 2, "offset": 0},
        {"q": "orders", "filter": "dataset", "sort": "name", "namespace": PG},
    )
    times = {"after": "2020-01-01", "before": "2040-01-01T00:00:00Z"}
    period = {"period": "WEEK", "timezone": "Europe/Paris", "at": "2026-12-25"}
    of_dataset, of_job = "/namespaces/{namespace}/datasets/{dataset}", "/namespaces/{namespace}/jobs/{job}"
    return {
        "/namespaces": (["namespaces"], paged),
        "/namespaces/{namespace}": (dataset[:2], {}),
        "/sources": (["sources"], paged),
        "/sources/{source}": (["sources", PG], {}),
        "/tags": (["tags"], paged),
        "/namespaces/{namespace}/datasets": (dataset[:3], paged),
        of_dataset: (dataset, {}),
        f"{of_dataset}/versions": ([*dataset, "versions"], paged),
        f"{of_dataset}/versions/{{version}}": ([*dataset, "versions", ask(*dataset)["currentVersion"]], {}),
        "/jobs": (["jobs"], paged | {"lastRunStates": "FAILED"}),
        "/namespaces/{namespace}/jobs": (job[:3], paged),
        of_job: (job, {}),
        f"{of_job}/versions": ([*job, "versions"], paged),
        f"{of_job}/versions/{{version}}": ([*job, "versions", run["jobVersion"]["version"]], {}),
        f"{of_job}/runs": ([*job, "runs"], paged),
        "/jobs/runs/{id}": (["jobs", "runs", run["id"]], {}),
        "/jobs/runs/{id}/facets": (["jobs", "runs", run["id"], "facets"], {"type": "job"}),
        "/runlineage/upstream": (["runlineage", "upstream"], {"runId": run["id"], "depth": 1}),
        "/lineage": (["lineage"], {"nodeId": node, "depth": 1}),
        "/column-lineage": (["column-lineage"], {"nodeId": node, "depth": 1, "withDownstream": "true"}),
        "/events/lineage": (["events", "lineage"], paged | times | {"sortDirection": "asc"}),
        "/events": (["events"], paged),
        **{
            f"/stats/{each}": (["stats", each], period)
            for each in ("lineage-events", "jobs", "datasets", "sources")
        },
        "/search": (["search"], found | times | {"limit": 2}),
        "/search/simple": (["search", "simple"], found | {"limit": 2}),
        "/search/full": (["search", "full"], found | paged | {"facets": "true", "facetNames": "schema"}),
    }
