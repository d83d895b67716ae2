"""A password in a name is masked wherever the name stands, and names that hold none stay as sent."""

import json

import pytest

from ingester.model.streams import split
from ingester.parsing.jsontext import canonical
from ingester.parsing.secret_text import MARKER
from tests import platform
from tests.parsing.reading import accepted, payload
from tests.support.events import dataset, dataset_event, facet, run_event, run_id

SECRET = "pretzel42"


def everywhere(namespace, name):
    named = {"namespace": namespace, "name": name}
    source = named | {"field": "id", "type": "DATASET"}
    facets = {
        "symlinks": facet(identifiers=[named | {"type": "TABLE"}]),
        "columnLineage": facet(fields={"id": {"inputFields": [source]}}, dataset=[source]),
        "lineage": facet(inputs=[source], fields={"id": {"inputs": [source]}}),
        "lifecycleStateChange": facet(lifecycleStateChange="RENAME", previousIdentifier=named),
    }
    family = {"run": {"runId": "night"}, "job": named}
    event = run_event(
        run_facets={"parent": facet(**family, root=family)},
        job_facets={"lineage": facet(entries=[named | {"type": "DATASET", "inputs": [source]}])},
        inputs=[named],
        outputs=[named | {"facets": facets}],
    )
    event["job"] |= named
    event["run"]["runId"] = "morning"
    return [event, dataset_event(named | {"facets": facets})]


@pytest.mark.parametrize(
    "form",
    [
        "mysql://baker:#@till.example:3306",
        "jdbc:postgresql://baker@server:#@db/shop.tips",
        "redis://:#@cache",
        "baker:#@till.example:3306",
        "//baker:#@till.example/shop",
        "baker:#@tcp(till:3306)/shop",
        "jdbc:oracle:thin:baker/#@db:1521/shop",
        "oracle:thin:baker/#@db:1521/shop",
        "shop?user=baker&password=#&ssl=true",
        "sqlserver://db:1433;user=a@b;Password=#;database=shop",
        "Driver=x;PWD={#};UID=baker",
        "db2://db:5000/shop:password=#;",
        "teradata://db/PASSWORD=#,DATABASE=shop",
        "host=db password='#' dbname=shop",
        "password=#",
        "Load(api_key=#,day=2)",
        "abfss://raw@shop.dfs.core.windows.net/tips?sv=1&sig=#",
        "/exports/password=#/tips",
    ],
)
def test_a_password_is_masked_wherever_a_name_stands(form):
    sent, stored = form.replace("#", SECRET), form.replace("#", MARKER)
    for names, masked in [((sent, "tips"), (stored, "tips")), (("till", sent), ("till", stored))]:
        for before, after in zip(everywhere(*names), everywhere(*masked), strict=True):
            event, again = accepted(before), accepted(after)

            assert json.loads(event.payload) == after
            assert "masked" in event.warnings
            assert (event.id, event.run_id, event.job) == (again.id, again.run_id, again.job)
            assert SECRET not in repr([event.inputs, event.outputs, event.dataset, event.facets])
            assert SECRET.encode() not in canonical(list(split(event)))
            assert payload(before, mask=False) == before


@pytest.mark.parametrize(
    ("sent", "stored"),
    [
        ("baker:p@ss@till.example", "baker:#@till.example"),
        ("mysql://baker:p@ss:w@db", "mysql://baker:#@db"),
        ("sqlserver://db;password=a b&c;user=baker", "sqlserver://db;password=#;user=baker"),
        ("db?password=123", "db?password=#"),
    ],
)
def test_an_awkward_password_leaves_the_namespace_and_its_copy_in_the_data_source(sent, stored):
    def event(namespace):
        source = facet(name=namespace, uri=namespace)
        return dataset_event({"namespace": namespace, "name": "tips", "facets": {"dataSource": source}})

    assert payload(event(sent)) == event(stored.replace("#", MARKER))


@pytest.mark.parametrize(
    "name",
    [
        "abfss://container@account.dfs.core.windows.net",
        "wasbs://container@account.blob.core.windows.net:443/a@b",
        "shop.password_resets",
        "shop.secret.wages",
        "/x/token=3",
        "token=ETH/day=2026-03-01",
        "/usage/api_key=partner/part-0",
        "/users/has_password=true/day=1",
        "/users/password_changed=2026-03-01",
        "app.insert_into.password_resets_day=2026-03-01",
        "backfill(token=3)",
        "db?useCredentials=false&password=",
        "project:shop.tips@1700000000",
        "bigquery://project:shop.tips@-3600000",
        "docker://oven:v1@sha256:1234abcd",
        "file://C:\\exports\\ann@example.com",
        "s3://bucket/12:00@home/tips",
        "kafka://baker@one:9092,baker@two:9092",
        "git@example.com:bakery/ovens.git",
        "dag:bake@daily",
    ],
)
def test_a_name_with_no_secret_stays_as_sent(name):
    for sent in everywhere(name, name):
        assert payload(sent) == sent


def test_an_owner_keeps_its_address():
    sent = run_event(job_facets={"ownership": facet(owners=[{"name": "user:ann@example.com"}])})

    assert payload(sent) == sent


def test_no_name_on_the_platform_is_masked():
    for line in platform.events():
        sent, event = json.loads(line), accepted(line)

        assert [(each.namespace, each.name) for each in (event.job, *event.inputs, *event.outputs)] == [
            (each["namespace"], each["name"])
            for each in (sent["job"], *sent.get("inputs", ()), *sent.get("outputs", ()))
        ]


async def test_the_edge_is_kept_and_the_password_is_in_no_relation(store):
    till = {"namespace": f"mysql://baker:{SECRET}@till.example:3306", "name": "shop.tips"}
    parent = facet(run={"runId": run_id(2)}, job=till)

    await store.write(
        run_event(run_facets={"parent": parent}, inputs=[till], outputs=[dataset("shop.secret.wages")]),
        *everywhere(till["namespace"], f"shop?password={SECRET}"),
    )

    assert (
        await store.value("SELECT count(*) FROM lineage.dataset_edges e WHERE e::text ~ 'tips.*wages'") == 1
    )
    relations = await store.rows(
        "SELECT table_schema || '.' || table_name AS name FROM information_schema.tables"
        " WHERE table_schema IN ('lineage', 'store')"
    )
    for relation in relations:
        query = f"SELECT count(*) FROM {relation['name']} r WHERE r::text LIKE '%{SECRET}%'"
        assert await store.value(query) == 0, relation["name"]
