"""The data behind the examples in docs/: the demo's shop, with a fortnight of history and its noise."""

import json
from datetime import UTC, datetime, timedelta

from ingester.operations.demo.building import Dataset, Run
from ingester.operations.demo.sample import (
    CUSTOMER_VALUE,
    CUSTOMERS,
    FORECAST,
    ORDERS,
    RAW_ORDERS,
    REVENUE,
    sample_messages,
)
from tests.support.events import dataset_event, facet

NOW = datetime(2025, 3, 4, 6, tzinfo=UTC)

PURCHASES = Dataset(ORDERS.namespace, "dw.marts.purchase_plan", "day date, budget numeric")
MAILING = Dataset("s3://shop-exports", "mailing_list", "address text, country text")
CLICKS = Dataset("s3://shop-lake", "raw/clicks", "page text, at timestamp")
VISITS = Dataset(ORDERS.namespace, "dw.core.visits", "page text, visits bigint")


def events():
    sample = [json.loads(each) for each in sample_messages(NOW)]
    sound = [each for each in sample if "name" in each.get("job", each.get("dataset"))]
    return [
        *(each for each in sound if not _is_retold(each)),
        *(each for part in (_history, _clicks, _newsletter, _checks, _catalogue) for each in part()),
    ]


def _is_retold(event):
    """The stock has no part in the examples, and the forecast's earlier runs are in `_history`."""
    job = event.get("job", {}).get("name")
    return job in ("copy_stock", "plan_purchases") or (job == "sales.forecast" and not event["run"]["facets"])


def _ago(**time):
    return NOW - timedelta(**time)


def _ran(run, began, seconds, outcome="COMPLETE", error=None, **datasets):
    yield run.says("START", began, **datasets)
    yield run.says(outcome, began + timedelta(seconds=seconds), error=error, **datasets)


def _named(dataset, **facets):
    return {"namespace": dataset.namespace, "name": dataset.name, "facets": facets}


def _history():
    """Cleaning has slowed down this week, and the forecast has not succeeded for two days."""
    old_orders = Dataset(
        ORDERS.namespace, ORDERS.name, "order_id bigint, customer text, total bigint, day date"
    )
    for day in range(14, 0, -1):
        night = _ago(days=day, minutes=20)
        yield from _ran(
            Run("spark", "clean_orders", "SPARK", "SQL_JOB"),
            night,
            170 + day if day > 6 else 340 - 9 * day,
            inputs=[RAW_ORDERS.described(), CUSTOMERS.described()],
            outputs=[(old_orders if day > 3 else ORDERS).written(47_000 + 50 * day)],
        )
        for name, seconds, output in [
            ("daily_revenue", 45, REVENUE.written(41)),
            ("customer_value", 110, CUSTOMER_VALUE.written(31_000 - day)),
        ]:
            model = Run("dbt", f"shop.{name}", "DBT", "MODEL")
            began = night + timedelta(minutes=7)
            yield from _ran(model, began, seconds, inputs=[_named(ORDERS)], outputs=[output])
            yield from _ran(Run("dbt", f"shop.{name}.sql.1", "DBT", "SQL", model), began, 300 / day / 10)

        forecast = Run("airflow", "sales.forecast", "AIRFLOW", "TASK")
        began = night + timedelta(minutes=10)
        if day == 1:
            yield from _ran(forecast, began, 44, "FAIL", "ValueError: no exchange rate for ISK")
            continue
        predicted = FORECAST.written(30, revenue=REVENUE.column("revenue", "TRANSFORMATION"))
        yield from _ran(forecast, began, 50, inputs=[_named(REVENUE)], outputs=[predicted])
        planned = PURCHASES.written(30, budget=FORECAST.column("revenue", "TRANSFORMATION"))
        plan = Run("airflow", "sales.plan_purchases", "AIRFLOW", "TASK")
        yield from _ran(plan, began + timedelta(minutes=1), 20, inputs=[_named(FORECAST)], outputs=[planned])


def _clicks():
    """Each hourly write makes a version. The daily run reads three of the four."""
    versions = [_named(CLICKS, version=facet(datasetVersion=f"v{hour}")) for hour in range(4)]
    for hour, version in enumerate(versions):
        load = Run("spark", "load_clicks", "SPARK", "SQL_JOB")
        yield from _ran(load, _ago(hours=6 - hour), 90, outputs=[version])
    daily = Run("spark", "count_visits", "SPARK", "SQL_JOB")
    yield from _ran(daily, _ago(hours=2), 200, inputs=versions[:3], outputs=[VISITS.written(912)])

    yield Run("spark", "compact_clicks", "SPARK", "SQL_JOB").says(
        "START", _ago(hours=27), inputs=[_named(CLICKS)]
    )
    stream = Run("flink", "watch_fraud", "FLINK", "JOB", processing="STREAMING")
    yield stream.says("START", _ago(days=9))


def _newsletter():
    """A Spark job fails under a task that succeeds, and a skipped task never ends."""
    began = _ago(hours=4)
    dag = Run("airflow", "newsletter", "AIRFLOW", "DAG")
    yield from _ran(dag, began, 300)
    yield Run("airflow", "newsletter.holiday_issue", "AIRFLOW", "TASK", dag).says("START", began)
    task = Run("airflow", "newsletter.export", "AIRFLOW", "TASK", dag)
    yield from _ran(task, began + timedelta(seconds=5), 280)
    for number in range(3):
        idle = Run("spark", "mailing.show_tables", "SPARK", "SQL_JOB", task)
        yield from _ran(idle, began + timedelta(seconds=10 + number), 1)
    copied = MAILING.written(0, address=CUSTOMERS.column("email"), country=CUSTOMERS.column("country"))
    write = Run("spark", "mailing.write_list", "SPARK", "SQL_JOB", task)
    datasets = {"inputs": [_named(CUSTOMERS)], "outputs": [copied]}
    yield from _ran(
        write, began + timedelta(seconds=20), 250, "FAIL", "AccessDenied: shop-exports", **datasets
    )


def _checks():
    for minute, (assertion, column, success) in enumerate(
        [("unique", "order_id", False), ("not_null", "day", True)]
    ):
        result = facet(assertions=[{"assertion": assertion, "column": column, "success": success}])
        tested = _named(ORDERS) | {"inputFacets": {"dataQualityAssertions": result}}
        test = Run("dbt", f"shop.{assertion}_orders_{column}", "DBT", "TEST")
        yield from _ran(test, _ago(minutes=9 - minute), 2, inputs=[tested])

    for hour in range(3):
        sloppy = Run("cron", "backup", "SHELL", "JOB", run_id=f"backup-{hour}")
        for each in _ran(sloppy, _ago(hours=5 - hour), 30):
            yield each | {"producer": "urn:shop:backup-script", "eventTime": each["eventTime"][:19]}


def _catalogue():
    def owned(by):
        return facet(owners=[{"name": f"team:{by}", "type": "MAINTAINER"}])

    personal = facet(tags=[{"key": "pii", "value": "true", "field": "email"}])
    for described in (
        _named(CUSTOMERS, tags=personal),
        _named(ORDERS, ownership=owned("data")),
        *(_named(each, ownership=owned("finance")) for each in (REVENUE, FORECAST, PURCHASES)),
    ):
        yield dataset_event(described, _ago(days=20).isoformat())
