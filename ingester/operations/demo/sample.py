"""The last two hours of a made-up shop's data platform.

Flink streams orders into a lake. An Airflow DAG has Spark clean them and dbt build two marts, then fails
to forecast, which leaves another team's purchase plan stale. One mart is built under another name, and
renamed. Since Spark's last run its job has lost an input, and its table a column that another job reads.
A copy of the stock, made every ten minutes, has stopped. On the way one event arrives late, one arrives
twice, and one is broken.
"""

import json
from dataclasses import replace
from datetime import datetime, timedelta

from ingester.operations.demo.building import Dataset, Json, Run, event

_WAREHOUSE = "postgres://warehouse.example:5432"
_ORDER = "order_id bigint, customer_id bigint, total_cents bigint, placed_at timestamp"

CHECKOUTS = Dataset("kafka://broker.example:9092", "shop.checkouts", _ORDER)
RAW_ORDERS = Dataset("s3://shop-lake", "raw/orders", _ORDER)
CUSTOMERS = Dataset(
    "mysql://crm.example:3306", "crm.customers", "id bigint, email text, country text, phone text"
)
ORDERS = Dataset(
    _WAREHOUSE, "dw.core.orders", "order_id bigint, customer text, country text, total numeric, day date"
)
REVENUE = Dataset(_WAREHOUSE, "dw.marts.daily_revenue", "day date, country text, revenue numeric")
CUSTOMER_VALUE = Dataset(_WAREHOUSE, "dw.marts.customer_value", "customer text, spent numeric")
NEXT_VALUE = replace(CUSTOMER_VALUE, name="dw.marts.customer_value_next")
RATES = Dataset("s3://shop-lake", "ref/rates.csv", "currency text, rate numeric")
CALL_LIST = Dataset("s3://shop-exports", "call_list", "phone text")
FORECAST = Dataset(_WAREHOUSE, "dw.marts.forecast", "day date, revenue numeric")
PURCHASE_PLAN = Dataset(_WAREHOUSE, "dw.supply.purchase_plan", "day date, budget numeric")
SHELVES = Dataset("mysql://depot.example:3306", "depot.shelves", "sku text, units bigint")
STOCK = Dataset(_WAREHOUSE, "dw.supply.stock", SHELVES.columns)

_REVENUE_SQL = "SELECT day, country, sum(total) AS revenue FROM core.orders GROUP BY day, country"
_VALUE_SQL = "SELECT customer, sum(total) AS spent FROM core.orders GROUP BY customer"


def sample_messages(now: datetime) -> list[bytes]:
    start = now.replace(microsecond=0) - timedelta(hours=1)
    events = [*_stream(start), *_pipeline(start + timedelta(minutes=40)), *_catalogue(start)]
    events += _before_the_release(start + timedelta(minutes=10))
    events += [*_planning(start + timedelta(minutes=20)), *_stock(start - timedelta(hours=1))]
    events.sort(key=lambda each: each["eventTime"])

    *_, spark_start, spark_end = (each for each in events if each.get("job", {}).get("namespace") == "spark")
    events.remove(spark_start)
    events += [spark_start, spark_end]  # after its run has ended; and a producer's retry

    broken = Run("cron", "export_invoices", "PYTHON", "JOB").says("START", now)
    del broken["job"]["name"]
    events.insert(len(events) // 2, broken)
    return [json.dumps(each).encode() for each in events]


def _stream(start: datetime) -> list[Json]:
    run = Run("flink", "land_checkouts", "FLINK", "JOB", processing="STREAMING")
    copied = {
        name: CHECKOUTS.column(name) for name in ("order_id", "customer_id", "total_cents", "placed_at")
    }
    return [
        run.says(
            "RUNNING" if minute else "START",
            start + timedelta(minutes=minute),
            inputs=[CHECKOUTS.described()],
            outputs=[RAW_ORDERS.written(minute * 1207, **copied)],
        )
        for minute in (0, 20, 40, 59)
    ]


def _cleaned(orders: Dataset, rows: int, **more: Json) -> Json:
    return orders.written(
        rows,
        order_id=RAW_ORDERS.column("order_id"),
        customer=CUSTOMERS.column("email", "TRANSFORMATION", masking=True),
        country=CUSTOMERS.column("country"),
        total=RAW_ORDERS.column("total_cents", "TRANSFORMATION"),
        day=RAW_ORDERS.column("placed_at", "TRANSFORMATION"),
        **more,
    )


def _before_the_release(start: datetime) -> list[Json]:
    """Spark still reads the exchange rates, and still writes `phone`."""
    orders = replace(ORDERS, columns=f"{ORDERS.columns}, phone text")
    spark, export = (
        Run("spark", "clean_orders", "SPARK", "SQL_JOB"),
        Run("cron", "export_calls", "PYTHON", "JOB", owner="team:support"),
    )
    sources = [each.described() for each in (RAW_ORDERS, CUSTOMERS, RATES)]
    cleaned = _cleaned(orders, 47_912, phone=CUSTOMERS.column("phone"))
    calls = CALL_LIST.written(950, phone=orders.column("phone"))
    return [
        spark.says("START", start, inputs=sources),
        spark.says("COMPLETE", start + timedelta(seconds=339), inputs=sources, outputs=[cleaned]),
        export.says("START", start + timedelta(seconds=400)),
        export.says("COMPLETE", start + timedelta(seconds=412), inputs=[orders.described()], outputs=[calls]),
    ]


def _planning(start: datetime) -> list[Json]:
    """The last forecast that worked, and the plan that was made from it."""
    forecast = Run("airflow", "sales.forecast", "AIRFLOW", "TASK", owner="team:finance")
    plan = Run("cron", "plan_purchases", "PYTHON", "JOB", owner="team:supply")
    return [
        *_copy(forecast, start, REVENUE, FORECAST, 30),
        *_copy(plan, start + timedelta(minutes=2), FORECAST, PURCHASE_PLAN, 30),
    ]


def _stock(start: datetime) -> list[Json]:
    """Enough writes to learn their rhythm from, and then none."""
    events = []
    for number in range(8):
        run = Run("cron", "copy_stock", "PYTHON", "JOB", owner="team:supply")
        events += _copy(run, start + timedelta(minutes=10 * number), SHELVES, STOCK, 5200 - 35 * number)
    return events


def _copy(run: Run, start: datetime, source: Dataset, target: Dataset, rows: int) -> list[Json]:
    end = start + timedelta(seconds=20)
    return [
        run.says("START", start, inputs=[source.described()]),
        run.says("COMPLETE", end, outputs=[target.written(rows)]),
    ]


def _pipeline(start: datetime) -> list[Json]:
    events: list[Json] = []

    def ran(run: Run, begin: int, end: int, error: str | None = None, **datasets: list[Json]) -> Run:
        outcome = "FAIL" if error else "COMPLETE"
        events.append(run.says("START", start + timedelta(seconds=begin), inputs=datasets.get("inputs", [])))
        events.append(run.says(outcome, start + timedelta(seconds=end), error=error, **datasets))
        return run

    dag = ran(Run("airflow", "sales", "AIRFLOW", "DAG", owner="team:data"), 0, 611, "Task forecast failed")

    def task(name: str, owner: str | None = None) -> Run:
        return Run("airflow", f"sales.{name}", "AIRFLOW", "TASK", dag, owner=owner)

    cleaned = _cleaned(ORDERS, 48_280)
    spark = Run("spark", "clean_orders", "SPARK", "SQL_JOB", ran(task("clean"), 2, 384))
    ran(spark, 31, 377, inputs=[RAW_ORDERS.described(), CUSTOMERS.described()], outputs=[cleaned])

    total = ORDERS.column("total", "AGGREGATION")
    revenue = REVENUE.written(14, day=ORDERS.column("day"), country=ORDERS.column("country"), revenue=total)
    value = NEXT_VALUE.written(31_052, customer=ORDERS.column("customer"), spent=total)
    build = ran(task("build_marts"), 387, 560)
    for name, sql, begin, end, output in [
        ("daily_revenue", _REVENUE_SQL, 395, 442, revenue),
        ("customer_value", _VALUE_SQL, 443, 556, value),
    ]:
        model = Run("dbt", f"shop.{name}", "DBT", "MODEL", build, sql)
        ran(model, begin, end, inputs=[ORDERS.described()], outputs=[output])

    ran(task("publish"), 561, 562, outputs=[CUSTOMER_VALUE.renamed(NEXT_VALUE)])
    ran(
        task("forecast", "team:finance"),
        563,
        609,
        "ValueError: no exchange rate for ISK",
        inputs=[REVENUE.described()],
    )
    return events


def _catalogue(time: datetime) -> list[Json]:
    """What is known without a run: a dashboard's inputs, and a table's description."""
    dashboard = Run("superset", "sales_dashboard", "SUPERSET", "DASHBOARD").job
    about = {"description": "One row for each customer who has an account."}
    return [
        event("JobEvent", time, job=dashboard, inputs=[REVENUE.described(), CUSTOMER_VALUE.described()]),
        event("DatasetEvent", time, dataset=CUSTOMERS.described(documentation=about)),
    ]
