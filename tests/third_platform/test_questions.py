"""What an analyst or someone on call would ask. The answers follow from README.md."""

import asyncio
from random import Random

from tests import third_platform
from tests.cli.queries.support import output
from tests.projector.scratch import assert_as_from_scratch
from tests.second_platform.test_questions import EVER, FAILURES, command, stale, wrong_answers
from tests.store.relations.respell import apply

DUCKDB = "'duckdb:///data/fares.duckdb'"


def failures(namespace):
    return f"""SELECT job_name, failed_tests, succeeded_at IS NULL FROM {FAILURES}
               WHERE job_namespace = '{namespace}' ORDER BY job_name COLLATE "C" """


def stale_for_each_check(store):
    found = command(store, "failures", "--since", EVER)
    return {each["job_name"]: each["stale"] for each in found if each["job_name"] == "helmets__checks"}


QUESTIONS = {
    "What failed in Spark?": (
        failures("spark-prod"),
        [("lake.overwrite_by_expression.ice_db_ratios", [], True)],
    ),
    "What has that left stale?": (
        stale("ANY ('{file, file:/lake/ice}')"),
        ["/lake/export/ratios", "db.ratios"],
    ),
    "How did the writes of its table end?": (
        "SELECT outcome FROM lineage.dataset_writes('file:/lake/ice', 'db.ratios')",
        ["FAIL", "COMPLETE"],
    ),
    "Which columns changed?": (
        "SELECT name, change, field FROM lineage.schema_changes ORDER BY 1",
        [("dw.totals", "added", "nights"), ("dw.totals_new", "added", "nights")],
    ),
    "Is the table that was swapped in there, and how many rows has it?": (
        lambda store: [command(store, "show", "dw.totals")[each] for each in ("dropped_at", "row_count")],
        [None, 2],
    ),
    "What feeds the table from which rows were deleted?": (
        "SELECT name FROM lineage.upstream('file:/lake/ice', 'db.fares', 1, current => true) "
        "WHERE name <> 'db.fares'",
        ["/lake/trips"],
    ),
    "Which values make up the total fare?": (
        "SELECT DISTINCT field FROM lineage.column_upstream('file:/lake/warehouse', 'dw.totals', 'fare') "
        "WHERE type = 'DIRECT'",
        ["fare"],
    ),
    "What failed in dbt?": (failures("dbt-prod"), [("fares.main.fares.paid.build.run", [], True)]),
    "Which models are stale?": (
        stale(DUCKDB),
        [f"fares.main.{each}" for each in ("busy", "paid", "takings")],
    ),
    "Did a SQLMesh model fail?": (failures("sqlmesh-prod"), [('"city"."money"."quotes"', [], False)]),
    "What has not caught up with it?": (stale("'sqlmesh-prod'"), ["city.money.brochure"]),
    "Which of Dagster's checks failed, and which still do?": (
        failures("dagster-prod"),
        [
            ("__ephemeral_asset_job__.repairs_no_negative_cost", [], False),
            ("helmets__checks", ["sized"], True),
            ("repairs__checks", ["no_negative_cost"], False),
        ],
    ),
    "Which check only warns?": (
        "SELECT name FROM lineage.quality_assertions WHERE namespace = 'dagster-prod' AND severity = 'warn'",
        ["fleet"],
    ),
    "Which assets are stale?": (stale("'dagster-prod'"), ["fleet", "rota"]),
    "Is that for the check of helmets?": (stale_for_each_check, {"helmets__checks": []}),
    "Which online features are stale?": (stale("'rides'"), ["online_store_rider_ages"]),
}
WITH_SUGGESTED_RULES = {
    "Which of dbt's models and Feast's services depend on what Spark loads?": (
        "SELECT name FROM lineage.downstream('file', '/lake/trips', current => true) "
        "WHERE name IN ('fares.main.busy', 'pricing') ORDER BY 1",
        ["fares.main.busy", "pricing"],
    ),
}


async def assert_every_answer_is_the_truth(store):
    assert await wrong_answers(store, QUESTIONS) == {}
    suggested = command(store, "names", "suggest")
    assert [each["to_name"] for each in suggested] == ["/lake/trips", "fares.main.takings"]
    await apply(store, output(store, "names", "suggest"))
    assert await wrong_answers(store, WITH_SUGGESTED_RULES) == {}


async def test_through_kafka(store, rig):
    rig.produce(*(events := third_platform.events()))
    assert await asyncio.to_thread(rig.ingest) == {"stored": len(events)}
    await assert_every_answer_is_the_truth(store)


async def test_shuffled_and_in_small_batches(store):
    Random(0).shuffle(events := third_platform.events())
    for start in range(0, len(events), 12):
        await store.write(*events[start : start + 12])
    await assert_as_from_scratch(store)
    await assert_every_answer_is_the_truth(store)
