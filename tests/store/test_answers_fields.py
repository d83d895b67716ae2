"""The cases about fields, versions, tests and attempts. `test_cases` runs them."""

from tests.store.cases import case


@case
async def empty_schema_erases(rows):
    assert await rows("position, field, type", "dataset_fields") == [(1, "id", "int"), (2, "item", "text")]
    assert await rows("is_current", "schema_history") == [(True,)]
    assert await rows("*", "schema_changes") == []


@case
async def reader_sends_fewer_columns(rows):
    assert await rows("field", "dataset_fields") == [("id",), ("name",), ("wage",)]
    assert await rows("is_current", "schema_history") == [(True,)]
    assert await rows("*", "schema_changes") == []


@case
async def reads_older_version(rows):
    assert await rows("version", "datasets") == [("2",)]
    assert await rows("field", "dataset_fields") == [("id",), ("shelf",)]
    assert await rows("field, change, old_type, new_type", "schema_changes") == [
        ("shelf", "added", None, "text")
    ]


@case
async def unnamed_tests_collide(rows):
    results = await rows("job_name, success", "quality_assertions")
    assert results == [("test.has_risen", True), ("test.not_burnt", False)]
    assert await rows("job_name, failed_tests", "failures('2026-01-01')") == [
        ("test.not_burnt", ["expression_is_true"])
    ]


@case
async def cleared_dag_run(rows):
    assert await rows("state, outcome", "runs") == [("FAIL", "COMPLETE")]
    assert await rows("*", "failures('2000-01-01')") == []
