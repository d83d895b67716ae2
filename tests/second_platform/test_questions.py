"""What an analyst or someone on call would ask. The answers follow from README.md."""

import asyncio
import json

from tests import second_platform
from tests.cli.queries.support import output
from tests.store.relations.build import ask
from tests.store.relations.respell import apply

EVER = "2000-01-01"
KAFKA, POSTGRES, DUCKDB = "'kafka://kafka:9092'", "'postgres://db:5432'", "'duckdb:///data/city.duckdb'"
FAILURES = f"lineage.failures('{EVER}')"
CITIES = "bergen", "oslo", "tromso"


def written(*names):
    return f"""SELECT name, to_char(last_written_at AT TIME ZONE 'UTC', 'HH24:MI:SS') FROM lineage.datasets
               WHERE name = ANY (ARRAY{list(names)}) ORDER BY name"""


def stale(namespace):
    return f"SELECT name FROM lineage.stale_datasets('{EVER}') WHERE namespace = {namespace} ORDER BY 1"


def command(store, *arguments):
    return json.loads(output(store, *arguments, "--json"))


def runs_of(job):
    return lambda store: [each["outcome"] for each in reversed(command(store, "show", job)["runs"])]


def columns_of(name):
    return lambda store: [each["field"] for each in command(store, "show", name)["fields"]]


def changes(store):
    found = command(store, "changes", "--since", "2026-12-31T18:18:50Z")
    return (
        [(each["change"], each["name"], each["field"]) for each in found["columns"]],
        {(e["change"], e["source_name"]) for e in found["edges"] if e["target_name"] == "rides.clean"},
    )


# Each is asked in SQL, or by a function that runs a command.
QUESTIONS = {
    "Which topics have fed rides.clean, and which does now?": (
        "SELECT source_name, is_current FROM lineage.dataset_edges "
        "WHERE target_name = 'rides.clean' ORDER BY 1",
        [("rides.v1", False), ("rides.v2", True)],
    ),
    "What depends on rides.v2, though its job is down, and though every job has a `src` and a `dst`?": (
        f"SELECT name FROM lineage.downstream({KAFKA}, 'rides.v2', current => true) ORDER BY depth",
        ["rides.clean", "rides.long"],
    ),
    "What did the redeployment change?": (
        changes,
        ([("added", "rides.clean", "city")], {("went", "rides.v1"), ("appeared", "rides.v2")}),
    ),
    "Which streams have failed, how often, and which are still down?": (
        f"SELECT job_name, times, succeeded_at IS NULL FROM {FAILURES} "
        "WHERE job_namespace = 'flink-prod' ORDER BY 1",
        [("clean_rides", 1, True), ("long_rides", 1, False), ("low_docks", 1, False)],
    ),
    "Which topics are stale?": (stale(KAFKA), ["rides.clean", "rides.long"]),
    "When were a healthy stream's topic and a crashed one's last written?": (
        written("docks.low", "rides.clean"),
        [("docks.low", "18:22:13"), ("rides.clean", "18:21:33")],
    ),
    "Which tables does the mapped task join today?": (
        "SELECT source_name, target_name FROM lineage.dataset_edges "
        "WHERE job_name = 'billing.load' AND is_current ORDER BY 1",
        [(f"bikes.landing.{city}", f"bikes.raw.{city}") for city in CITIES],
    ),
    "Why did billing fail?": (
        f"SELECT job_name, split_part(message, E'\\n', 1), succeeded_at FROM {FAILURES} "
        "WHERE root_name = 'billing' ORDER BY 1",
        [("billing.load", 'relation "landing.bergen" does not exist', None), ("billing.rollup", None, None)],
    ),
    "Is the killed task still running?": (runs_of("billing.rollup"), ["COMPLETE", "FAIL"]),
    "Did the skipped task refresh its table?": (
        written("bikes.mart.refunds"),
        [("bikes.mart.refunds", "18:19:57")],
    ),
    "Which of billing's tables are stale?": (
        stale(POSTGRES),
        ["bikes.mart.audit", "bikes.mart.invoices", "bikes.mart.revenue", "bikes.raw.bergen"],
    ),
    "Where does an invoice's fare come from?": (
        f"SELECT name, field FROM lineage.column_upstream({POSTGRES}, 'bikes.mart.invoices', 'fare', "
        "current => true) ORDER BY depth",
        [(f"bikes.{table}", "fare") for table in ("mart.revenue", "raw.oslo", "landing.oslo")],
    ),
    "Which assets did the run that failed refresh?": (
        written("ml/demand", "raw/stations", "raw/weather"),
        [("ml/demand", "18:22:11"), ("raw/stations", "18:22:36"), ("raw/weather", "18:22:10")],
    ),
    "Which assets does their latest run leave failed?": (
        "SELECT name FROM lineage.jobs_by_outcome('{FAIL}', 'dagster-prod') WHERE name LIKE '%/%' ORDER BY 1",
        ["ml/demand", "raw/weather"],
    ),
    "What is the forecast of rides worked out from?": (
        "SELECT name, field FROM lineage.column_upstream('dagster-prod', 'ml/demand', 'rides', "
        "current => true) ORDER BY 1",
        [("raw/stations", "docks"), ("raw/weather", "rain")],
    ),
    "Which test failed, and does it still?": (
        f"SELECT failed_tests, succeeded_at IS NULL FROM {FAILURES} WHERE job_namespace = 'dbt-prod'",
        [(["unique_stg_stations_station_id"], False)],
    ),
    "What was skipped for that test, and has not caught up?": (
        stale(f"ANY (ARRAY[{DUCKDB}, 'dbt-prod'])"),
        ["city.main.capacity", "exposure.city.ops_board"],
    ),
    "Which columns has a model that documents only one?": (
        lambda store: sorted(columns_of("city.main.stg_stations")(store)),
        ["city", "docks", "station_id"],
    ),
    "Which assets are stale?": (stale("'dagster-prod'"), ["ml/demand", "raw/weather"]),
    "Which of Dagster's jobs failed?": (
        f"SELECT DISTINCT root_name FROM {FAILURES} WHERE job_namespace = 'dagster-prod'",
        ["refresh"],
    ),
    "Who last wrote raw/stations?": (
        lambda store: command(store, "show", "raw/stations")["last_write_job_name"],
        "raw/stations",
    ),
    "Is a Dagster asset one of dbt's sources?": (
        lambda store: "to_name = 'city.raw.stations'" in output(store, "names", "suggest"),
        True,
    ),
    "What does the mapped task write?": (
        lambda store: sorted(
            each["name"]
            for each in command(store, "show", "billing.load")["datasets"]
            if each["direction"] == "output"
        ),
        [f"bikes.raw.{city}" for city in CITIES],
    ),
    "How long did the deployment that failed at once last?": (
        lambda store: (command(store, "show", "low_docks")["runs"][-1]["seconds"] or 0) >= 0,
        True,
    ),
}
WITH_RULES = {
    "Who is affected if the asset raw/stations breaks?": (
        "SELECT name FROM lineage.downstream('dagster-prod', 'raw/stations', current => true) ORDER BY 1",
        ["city.main.capacity", "city.main.stg_stations", "exposure.city.ops_board", "ml/demand"],
    ),
}


async def wrong_answers(store, questions):
    wrong = {}
    for question, (how, right) in questions.items():
        if (answer := how(store) if callable(how) else await ask(store, how)) != right:
            wrong[question] = {"answer": answer, "right": right}
    return wrong


async def assert_every_answer_is_the_truth(store):
    assert await wrong_answers(store, QUESTIONS) == {}
    await apply(store, second_platform.NAMES.read_text())
    assert await wrong_answers(store, WITH_RULES) == {}


async def test_through_kafka(store, rig):
    rig.produce(*(events := second_platform.events()))
    assert await asyncio.to_thread(rig.ingest) == {"stored": len(events)}
    await assert_every_answer_is_the_truth(store)


async def test_reversed_and_in_small_batches(store):
    events = second_platform.events()[::-1]
    for start in range(0, len(events), 5):
        await store.write(*events[start : start + 5])
    await assert_every_answer_is_the_truth(store)
