"""What the platform's schemas did and what failed, as someone on call is told."""

import json
from random import Random

import pytest

from tests import platform
from tests.cli.queries.support import output
from tests.store.relations.build import ask
from tests.store.relations.respell import apply

EVER = "'2000-01-01'"


async def fields(store, name):
    statement = (
        "SELECT field FROM lineage.dataset_fields WHERE name = $1 GROUP BY 1, position ORDER BY position"
    )
    return " ".join(await ask(store, statement, name))


@pytest.mark.parametrize("order", ["reversed", 1])
async def test_schemas_and_failures_are_the_truth_in_any_order(store, order):
    events = platform.events()
    events = events[::-1] if order == "reversed" else Random(order).sample(events * 2, 2 * len(events))
    for start in range(0, len(events), 23):
        await store.write(*events[start : start + 23])

    assert await ask(store, "SELECT name, field, change FROM lineage.schema_changes ORDER BY changed_at") == [
        (name, "phone", "removed") for name in ("/lake/clean/orders", "dw.orders", "shop.landing.orders")
    ]
    for name in ("/lake/clean/orders", "dw.orders", "/lake/warehouse/dw.db/orders", "shop.landing.orders"):
        assert await fields(store, name) == "order_id customer_id country email_hash usd"
    assert await fields(store, "shop.crm.customers") == "customer_id email country phone"
    assert await fields(store, "gold.customers") == "customer_id spent"

    written = "SELECT to_char(last_written_at AT TIME ZONE 'UTC', 'HH24:MI:SS') FROM lineage.datasets"
    assert await ask(store, f"{written} WHERE canonical_name = 'dw.risk'") == ["12:13:29"]
    assert await ask(
        store,
        "SELECT DISTINCT canonical_name FROM lineage.datasets WHERE dropped_at IS NOT NULL "
        "AND last_written_at IS NOT NULL ORDER BY 1",
    ) == ["dw.legacy", "dw.spend_new"]
    risk = "SELECT outcome, failed_descendants FROM lineage.job_runs('spark-prod', 'risk')"
    assert await ask(store, risk) == [("COMPLETE", 1), ("COMPLETE", 0)]
    retry, failed = await store.rows("SELECT * FROM lineage.job_runs('airflow-prod', 'nightly.flaky')")
    assert (failed["retried_by_run_id"], retry["outcome"]) == (retry["run_id"], "COMPLETE")

    test, contacts, connection, insert = await store.rows(f"SELECT * FROM lineage.failures({EVER})")
    assert (test["failed_tests"], test["times"]) == (["accepted_values_customer_value_country__DE__FR"], 3)
    assert (contacts["job_name"], contacts["root_name"], contacts["times"]) == (
        "model.shop.contacts",
        "nightly",
        2,
    )
    assert 'column "phone" does not exist' in contacts["message"]
    assert connection["message"] == "The conn_id `wh` isn't defined"
    assert [each["succeeded_at"] is not None for each in (test, contacts, connection, insert)] == [0, 0, 1, 0]
    assert insert["root_name"] == "risk"
    assert "no score for FR" in insert["message"]
    assert "\tat " not in insert["message"]
    assert await ask(store, f"SELECT name, depth FROM lineage.stale_datasets({EVER})") == [
        ("shop.analytics.top_customers", 0),
        ("shop.analytics.contacts", 0),
        ("shop.analytics.call_list", 1),
        ("dw.risk", 0),
        ("/lake/export/risk", 1),
    ]


async def test_the_commands_lead_from_the_removed_column_to_the_model_that_fails(store):
    await store.write(*platform.events())
    await apply(store, platform.NAMES.read_text())

    spend = json.loads(output(store, "lineage", "dw.spend", "--json"))["start"]
    assert (spend["namespace"], spend["name"]) == ("file:/lake/warehouse", "dw.spend")

    night_two = "--since", "2026-12-25T12:18:30Z"
    changes = json.loads(output(store, "changes", *night_two, "--json"))
    [landing] = [each for each in changes["columns"] if each["name"] == "shop.landing.orders"]
    assert [(each["name"], each["field"], each["job_name"]) for each in landing["still_read_by"]] == [
        ("shop.analytics.contacts", "phone", "shop.analytics.shop.contacts"),
        ("shop.analytics.call_list", "phone", "shop.analytics.shop.call_list"),
    ]
    edges = {(each["change"], each["source_name"], each["target_name"]) for each in changes["edges"]}
    assert {each[1:] for each in edges if each[0] == "went"} == {
        ("/lake/ref/fx.csv", "/lake/clean/orders"),
        ("dw.orders", "dw.legacy"),
        ("shop.crm.refunds", "shop.analytics.customer_value"),
    }
    # Not dbt's models under their new job names, and not the night's staging path.
    assert {target for change, _, target in edges if change == "appeared"} == {
        *("shop.analytics.audit", "shop.analytics.refund_copy"),
        *("/lake/snap/customers", "/lake/snap/ids", "/lake/delta/dim"),
    }
    assert "still read by shop.analytics.contacts.phone" in output(store, "changes", *night_two)

    failures = output(store, "failures", *night_two)
    assert "Caused by: java.lang.RuntimeException: no score for FR" in failures
    assert "division by zero" not in failures

    table = json.loads(output(store, "show", "customer_value", "--json"))
    assert (table["kind"], table["owners"], table["spelling_count"]) == ("dataset", ["finance"], 2)
    assert [test["success"] for test in table["tests"]] == [False, True, True]
    job = json.loads(output(store, "show", "risk", "--json"))
    assert (job["kind"], job["timed_runs"], round(job["usual_seconds"])) == ("job", 1, 121)
    run = json.loads(output(store, "show", job["runs"][0]["run_id"], "--json"))
    assert [each["outcome"] for each in run["tree"]].count("FAIL") == 1
    assert {"direction": "output", "namespace": "file:/lake/warehouse", "name": "dw.risk"} in run["datasets"]
