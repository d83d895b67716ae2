"""What `/api/v2` says of the platform."""

import pytest

from ingester.http.tokens import add_token
from tests.http.support import served
from tests.http.v2.support import (
    CONTACTS,
    EVER,
    FAILED_MODEL,
    FAILED_TEST,
    NIGHTLY,
    ORDERS,
    address,
    examples,
    get,
    lists,
)
from tests.support.events import dataset, facet, run_event, run_id

VALUE = CONTACTS | {"name": "shop.analytics.customer_value"}


def names(items):
    return {each["name"].removeprefix("shop.") for each in items}


async def test_lineage_is_current_unless_asked(client):
    async def sources(**more):
        found = await get(client, "lineage", **VALUE, direction="upstream", depth=1, **more)
        assert found["downstream"] is None
        return found["upstream"]

    assert names((await sources())["nodes"]) == {"analytics.stg_orders"}
    edges = (await sources(current="false"))["edges"]
    (old,) = (each for each in edges if each["source"]["name"] == "shop.crm.refunds")
    assert (old["target"]["name"], old["is_current"]) == (VALUE["name"], False)
    assert "crm.refunds" in names((await sources(as_of=old["last_seen"]))["nodes"])
    assert (await sources(as_of=EVER))["nodes"] == []


async def test_a_column_is_followed_from_any_spelling(client):
    respelled = {"namespace": "postgresql://127.0.0.1", "name": "SHOP.analytics.contacts", "field": "PHONE"}
    found = await get(client, "lineage", **respelled)
    assert found["start"] == CONTACTS | {"field": "phone"}
    assert found["downstream"]["nodes"] == [
        CONTACTS | {"name": "shop.analytics.call_list", "field": "phone", "depth": 1, "dropped_at": None}
    ]
    assert "column" in (await get(client, "lineage", 404, **CONTACTS, field="phon"))["message"]


async def test_a_graph_says_that_it_is_cut_only_when_it_is(client):
    async def below(**limits):
        return (await get(client, "lineage", **ORDERS, **limits))["downstream"]

    whole = await below()
    size, depth = len(whole["edges"]), whole["edges"][-1]["depth"]
    assert not whole["truncated"]
    assert await below(depth=depth, max_edges=size) == whole
    for cut in (await below(depth=depth - 1), await below(max_edges=size - 1)):
        assert cut["truncated"]
        assert cut["edges"] == whole["edges"][: len(cut["edges"])] != whole["edges"]


async def test_every_limit_that_cuts_says_so(client):
    for endpoint, values in lists("limit"):
        path, query = address(endpoint, values | {"run_id": FAILED_MODEL} if "run_id" in values else values)
        most = {
            name: each.schema["maximum"]
            for name, each in endpoint.parameters.items()
            if name in ("limit", "depth")
        }
        whole, cut = await get(client, path, **query, **most), await get(client, path, **query, limit=1)
        assert not (whole["truncated"] or whole.get("next")), path
        assert cut["truncated"] or cut["next"], path


async def test_failures_come_with_their_stale_datasets(client):
    found = {each["run_id"]: each for each in (await get(client, "failures", since=EVER))["items"]}
    assert names(found[FAILED_MODEL]["stale"]) == {"analytics.contacts", "analytics.call_list"}
    assert (await get(client, f"runs/{FAILED_MODEL}/stale"))["items"] == found[FAILED_MODEL]["stale"]
    fewer = (await get(client, "failures", since=EVER, max_stale=1))["items"]
    assert [each["has_more_stale"] for each in fewer if each["run_id"] == FAILED_MODEL] == [True]


async def test_a_removed_column_names_its_readers(client):
    changes = (await get(client, "changes/columns", since=EVER))["items"]
    (phone,) = (each for each in changes if (each["name"], each["field"]) == ("shop.landing.orders", "phone"))
    assert names(phone["still_read_by"]) == {"analytics.contacts", "analytics.call_list"}


async def test_a_runs_tree_and_provenance(client):
    tree = await get(client, f"runs/{FAILED_TEST}/tree")
    assert (tree["run"]["run_id"], tree["tree"][0]["job_name"]) == (FAILED_TEST, NIGHTLY["name"])
    near = await get(client, f"runs/{FAILED_TEST}/provenance", depth=2)
    assert [each["job_name"] for each in near["items"]] == [
        "model.shop.customer_value",
        "model.shop.stg_orders",
    ]
    assert near["truncated"]


async def test_hidden_and_unknown_things_get_the_same_answer(platform_url, tmp_path):
    headers = {"Authorization": f"Bearer {add_token(tmp_path / 'tokens', 'ana', read=['postgres*'])}"}
    async with served(platform_url, serve_tokens_file=tmp_path / "tokens") as client:
        await get(client, "dataset", headers=headers, **CONTACTS)
        absent = {"name": "nothing", "run_id": run_id(1), "incident_id": run_id(1)}
        for endpoint, hidden in examples():
            if unknown := {k: v for k, v in absent.items() if k in hidden}:
                asked = [address(endpoint, each) for each in (hidden, hidden | unknown)]
                first, second = [await get(client, path, 404, headers, **query) for path, query in asked]
                assert first["message"].replace(hidden.get("name", "nothing"), "nothing") == second["message"]


@pytest.mark.parametrize("path", ["lineage", "dataset"])
async def test_an_alias_of_two_datasets_names_them(store, database_url, path):
    alias = {"symlinks": facet(identifiers=[{"namespace": "s3://lake", "name": "all", "type": "LOCATION"}])}
    await store.write(run_event(outputs=[dataset(name, facets=alias) for name in ("a/../b?{c}", "d")]))
    async with served(database_url) as client:
        refusal = await get(client, path, 409, namespace="s3://lake", name="all")
        assert "a/../b?{c} in warehouse" in refusal["message"]
        await get(client, path, namespace="warehouse", name="a/../b?{c}")
