"""Marquez's own Python client, unmodified, against the platform's events."""

import pytest
from marquez_client import MarquezClient
from marquez_client.errors import APIError

from tests.http.api.marquez.support import PG, edges, names

ORDERS, MODEL = "shop.landing.orders", "model.shop.stg_orders"


@pytest.fixture
def client(platform_server):
    return MarquezClient(platform_server.url)


def test_namespaces_sources_tags_and_events(client):
    listed = names(client.list_namespaces()["namespaces"])
    assert listed == sorted(listed)
    assert {"spark-prod", "dbt-prod", "airflow-prod", "file:/lake/ice", PG} <= set(listed)
    assert names(client.list_namespaces(limit=2, offset=1)["namespaces"]) == listed[1:3]
    assert client.get_namespace(PG)["name"] == PG
    assert "spark-prod" not in names(client.list_sources()["sources"])
    assert client.get_source(PG)["type"] == "POSTGRESQL"
    assert client.get_source(PG) in client.list_sources()["sources"]
    assert set(client.list_tags()) == {"tags"}
    assert len(client.list_events(limit=3)["events"]) == 3


def test_datasets_and_their_versions(client):
    dataset = client.get_dataset(PG, ORDERS)
    assert dataset in client.list_datasets(PG)["datasets"]
    fields = names(dataset["fields"])
    assert "order_id" in fields
    assert len(fields) == len(set(fields))

    versions = client.list_dataset_versions(PG, ORDERS)["versions"]
    assert "phone" in names(versions[-1]["fields"])
    current = client.get_dataset_version(PG, ORDERS, dataset["currentVersion"])
    assert current in versions
    assert "phone" not in names(current["fields"])
    assert current["createdByRun"]["state"] == "COMPLETED"


def test_jobs_and_their_runs(client):
    job = client.get_job("dbt-prod", MODEL)
    assert (names(job["inputs"]), names(job["outputs"])) == ([ORDERS], ["shop.analytics.stg_orders"])
    assert job["labels"] == ["MODEL", "DBT"]
    assert MODEL in names(client.list_jobs("dbt-prod")["jobs"])
    runs = client.list_job_runs("dbt-prod", MODEL)["runs"]
    assert runs[0] == job["latestRun"] == client.get_job_run(runs[0]["id"])


def test_column_lineage_by_dataset_field_and_job(client):
    field = client.get_column_lineage_by_dataset_field(PG, ORDERS, "order_id")
    assert edges(field) == {
        ("order_id", "order_id"),
        ("customer_id", "order_id"),
    }  # the second is a join's key
    assert "datasetField:file:/lake/warehouse:dw.orders:order_id" in {each["id"] for each in field["graph"]}

    whole = client.get_column_lineage_by_dataset(PG, ORDERS, with_downstream=True)
    assert {each["id"] for each in whole["graph"]} > {each["id"] for each in field["graph"]}
    assert "shop.analytics.call_list" in {each["data"]["dataset"] for each in whole["graph"]}
    by_job = client.get_column_lineage_by_job("dbt-prod", "shop.analytics.shop.call_list")
    assert (
        by_job["graph"] == client.get_column_lineage_by_dataset(PG, "shop.analytics.call_list")["graph"] != []
    )


def test_a_version_gives_the_column_lineage_of_its_time(client):
    def upstream_fields(**version):
        graph = client.get_column_lineage_by_dataset(PG, ORDERS, **version)["graph"]
        return {each["data"]["field"] for each in graph}

    first = client.list_dataset_versions(PG, ORDERS)["versions"][-1]["version"]
    assert "phone" in upstream_fields(version=first) - upstream_fields()


def test_what_is_missing_and_writes_are_errors(client):
    with pytest.raises(APIError):
        client.get_dataset(PG, "none")
    with pytest.raises(APIError):
        client.create_namespace("new", "me")
