"""Whose schema and version count, by example."""

import json
from datetime import timedelta
from random import Random

import pytest

from tests.operations.test_prune import run_prune
from tests.operations.test_rebuild import run_rebuild
from tests.store.relations.build import ask, backwards, copy, links, mention, moment, table
from tests.store.relations.test_run_functions import ids
from tests.support.events import at, dataset, dataset_event, facet

FIELDS = "SELECT string_agg(field, ' ' ORDER BY position) FROM lineage.dataset_fields WHERE name = 't'"
CHANGES = "SELECT field, change FROM lineage.schema_changes ORDER BY changed_at, field"
WRITTEN = "SELECT last_written_at, version FROM lineage.datasets WHERE name = 't'"


def shaped(fields, name="t", namespace="warehouse", change=None, version=None, **more):
    """`fields` is a string of one-letter integers, or maps names to types."""
    types = fields if isinstance(fields, dict) else dict.fromkeys(fields, "int")
    facets = {"schema": facet(fields=[{"name": field, "type": type} for field, type in types.items()])}
    facets |= {"lifecycleStateChange": facet(lifecycleStateChange=change)} if change else {}
    facets |= {"version": facet(datasetVersion=version)} if version else {}
    return dataset(name, namespace, facets=facets, **more)


def write(run, output, type="COMPLETE", inputs=""):
    return copy(inputs, [output], run, run, type)


async def test_a_late_failure_takes_back_a_write(store):
    await store.write(write(1, shaped("ab", version="1")), write(2, shaped("a", version="2")))
    assert (await ask(store, FIELDS), await ask(store, CHANGES)) == (["a"], [("b", "removed")])
    await store.write(copy("", "", 2, 2, "FAIL"))
    assert (await ask(store, FIELDS), await ask(store, CHANGES)) == (["a b"], [])
    assert await ask(store, WRITTEN) == [(moment(1), "1")]


async def test_a_column_that_goes_and_comes_back_is_two_changes(store):
    await backwards(
        store, *[write(n, shaped(each)) for n, each in enumerate(["ab", "ba", "a", "a", "ab"], 1)]
    )
    changes = await ask(store, "SELECT change, changed_at, run_id FROM lineage.schema_changes ORDER BY 2")
    assert changes == [("removed", moment(3), *ids(3)), ("added", moment(5), *ids(5))]
    assert await ask(store, "SELECT change FROM lineage.column_changes($1)", moment(4)) == ["added"]


@pytest.mark.parametrize("seed", range(10))
async def test_a_window_has_the_rows_of_the_view_whatever_vague_types_came_before(store, seed):
    choose, types = Random(seed).choice, ["int", "string", "string", "varchar(10)", "varchar(20)"]
    await store.write(*[write(n, shaped({"x": choose(types), "y": choose(types[1:])})) for n in range(12)])
    for minute in range(8):
        view = await ask(store, "SELECT * FROM lineage.schema_changes WHERE changed_at >= $1", moment(minute))
        function = await ask(store, "SELECT * FROM lineage.column_changes($1)", moment(minute))
        assert sorted(function) == sorted(view) != []


async def test_the_latest_few_changes_are_the_first_of_them_all(store):
    # The table that was written last has the oldest changes.
    runs = [(n, "abcd"[n % 4], "ab" if n // 4 % 2 else "a") for n in range(1, 30)]
    runs += [(n, "steady", fields) for n, fields in ((0, "a"), (30, "a"))]
    runs += [(-n, "steady", "a" if n % 2 else "abc") for n in range(1, 8)]
    await store.write(*[write(10 + n, shaped(fields, name)) for n, name, fields in runs])
    statement = "SELECT name, field, change, changed_at FROM lineage.column_changes('-infinity', $1)"
    everything = await ask(store, statement, None)
    assert len(everything) == 25 + 12
    for most in (0, 1, 2, 5, 30, 100):
        assert await ask(store, statement, most) == everything[:most]


async def test_readers_count_only_until_somebody_writes(store):
    await backwards(
        store, *[copy([shaped(each)], "", n, n) for n, each in enumerate(["ab", "a", "abc", "bc"], 1)]
    )
    assert (await ask(store, FIELDS), await ask(store, CHANGES)) == (["a b c"], [("c", "added")])
    await store.write(write(0, shaped("a")))
    assert (await ask(store, FIELDS), await ask(store, CHANGES)) == (["a"], [])


async def test_a_schema_without_types_describes_columns_in_any_letter_case_and_revives_none(store):
    documented = facet(fields=[{"name": name, "description": "Known"} for name in ("A", "gone")])
    await backwards(
        store,
        write(1, shaped("ab", namespace="postgres://db:5432")),
        write(2, dataset("T", "postgresql://DB", facets={"schema": documented})),
    )
    found = "SELECT field, type, description FROM lineage.dataset_fields WHERE name = 'T' ORDER BY position"
    assert await ask(store, found) == [("a", "int", "Known"), ("b", "int", None)]
    assert await ask(store, CHANGES) == []


async def test_another_engines_word_for_a_type_is_no_change(store):
    same = [
        *[
            ("string", "VARCHAR(255)"),
            ("long", "int8"),
            ("double", "Double Precision"),
            ("numeric", "decimal(9,2)"),
        ],
        *[("decimal(9, 0)", "NUMBER(9)"), ("array<int>", "_int4"), ("array", "text[]"), ("int", None)],
        *[("timestamp(6) with time zone", "timestamptz"), ("map<string,long>", "map(varchar, bigint)")],
    ]
    other = [
        *[("int", "bigint"), ("float", "double"), ("varchar(10)", "varchar(20)"), ("date", "timestamp")],
        *[("array<int>", "text[]"), ("decimal(9,2)", "numeric(9,4)"), ("geometry", "geography")],
    ]
    sides = [{f"c{n:02}": pair[side] for n, pair in enumerate(other + same)} for side in (0, 1)]
    await store.write(write(1, shaped(sides[0])), write(2, shaped(sides[1])))
    await store.write(
        *[write(n, shaped({"c": t}, "q", "bigquery")) for n, t in ((3, "INTEGER"), (4, "long"))]
    )
    assert await ask(store, "SELECT old_type, new_type FROM lineage.schema_changes ORDER BY field") == other


async def test_a_create_of_what_exists_is_no_write_until_that_is_dropped(store):
    create = shaped("a", change="CREATE")
    await backwards(store, write(1, create), write(2, shaped("ab")), write(3, create))
    assert (await ask(store, FIELDS), await ask(store, WRITTEN)) == (["a b"], [(moment(2), None)])
    await backwards(store, write(4, shaped("", change="DROP")), write(5, create), write(6, create))
    assert (await ask(store, FIELDS), await ask(store, WRITTEN)) == (["a"], [(moment(5), None)])
    await store.write(copy("s", "", 6, 5, "START"))
    assert await ask(store, "SELECT run_id FROM lineage.dataset_writes('warehouse', 't')") == ids(6, 5, 2, 1)


async def test_each_new_partition_is_a_write_and_one_runs_counts_add_up(store):
    def part(day):
        counted = {"outputStatistics": facet(rowCount=day)}
        return shaped("a", f"t/day={day}", "s3://lake", "CREATE", outputFacets=counted)

    await backwards(
        store, write(1, part(1)), copy("", [part(2), part(3)], 2, 2), write(3, part(4), "FAIL", "s")
    )
    writes = await ask(store, "SELECT outcome, row_count FROM lineage.dataset_writes('s3a://lake', '/t')")
    assert writes == [("FAIL", 4), ("COMPLETE", 5), ("COMPLETE", 1)]


async def test_a_name_that_was_renamed_away_is_dropped_and_a_failed_drop_is_none(store):
    renamed = table(
        "new", lifecycleStateChange={"lifecycleStateChange": "RENAME", "previousIdentifier": mention("t")}
    )
    await backwards(
        store, write(1, "t"), write(2, renamed), write(3, shaped("", "new", change="DROP"), "FAIL")
    )
    assert dict(await ask(store, "SELECT name, dropped_at FROM lineage.datasets")) == {
        "t": moment(2),
        "new": None,
    }


@pytest.mark.parametrize("step_size", [1, 10])
async def test_the_schema_and_version_outlive_a_prune_and_a_rebuild(store, step_size):
    await store.write(
        write(3, shaped("abc", change="CREATE")),
        copy("", [shaped("ab", version="7")], 1, 4),
        write(5, shaped("z", version="8"), "FAIL"),
        dataset_event(shaped("xy", "declared"), at(1)),
        write(20, shaped("abc", change="CREATE")),
        copy([shaped("a", version="6"), shaped("x", "declared")], "", 21, 21),
    )
    everything = "SELECT name, field FROM lineage.dataset_fields ORDER BY 1, 2"
    before = await ask(store, everything)
    assert (await run_prune(store, moment(10), step_size))["runs"] == 1
    if step_size > 1:
        await run_rebuild(store)
    assert (
        await ask(store, everything)
        == before
        == [("declared", "x"), ("declared", "y"), ("t", "a"), ("t", "b")]
    )
    assert await ask(store, WRITTEN) == [(moment(4), "7")]
    await store.write(write(22, shaped("a")))
    assert await ask(store, CHANGES) == [("b", "removed")]


async def test_the_test_facet_and_the_tags_of_a_run(store):
    def tested(run, status, *inputs):
        tests = facet(tests=[{"name": "fresh", "status": status, "type": "freshness"}])
        return copy(inputs, "", run, run, run_facets={"test": tests, "tags": facet(tags=[{"key": status}])})

    await backwards(store, tested(1, "fail", "t"), tested(2, "skip", "t"), tested(3, "pass"))
    results = await ask(
        store, "SELECT name, test, assertion, success FROM lineage.quality_assertions ORDER BY 1"
    )
    assert results == [("t", "fresh", "freshness", False), (None, "fresh", "freshness", True)]
    assert await ask(store, "SELECT key FROM lineage.run_tags ORDER BY run_id") == ["fail", "skip", "pass"]


async def test_provenance_lists_no_run_that_failed_or_only_found_the_version_there(store):
    first, second = shaped("a", version="1"), shaped("a", version="2")
    await store.write(
        *[write(1, first), copy([first], "", 2, 2)],
        *[
            write(3, first, "START"),
            copy("", "", 3, 4, "FAIL"),
            write(5, first, "START"),
            copy("", [second], 5, 6),
        ],
    )
    assert await ask(store, "SELECT run_id FROM lineage.provenance($1)", *ids(2)) == ids(1)


async def pages_read(store, statement):
    await store.connection.execute("ANALYZE")
    await store.connection.execute(statement)  # plans read pages too
    [explained] = json.loads(await store.value(f"EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) {statement}"))
    return explained["Plan"]["Shared Hit Blocks"] + explained["Plan"]["Shared Read Blocks"]


VIEWS = "datasets", "dataset_fields", "schema_history", "schema_changes"


async def test_the_cost_of_reading_a_tables_partitions_is_linear(store):
    costs = []
    for count in (100, 400):
        await store.clear()
        await store.connection.execute("VACUUM")  # or the second turn reads the dead rows of the first
        await store.write(
            *[write(n, shaped("ab"[: 1 + 2 * n // count], f"t/day={n}", "s3://lake")) for n in range(count)]
        )
        costs.append([await pages_read(store, f"SELECT * FROM lineage.{view}") for view in VIEWS[:3]])
    assert [many <= 4 * few for few, many in zip(*costs, strict=True)] == [True] * 3, costs


async def test_a_look_up_costs_no_more_after_a_long_history(store):
    """Two engines take turns, after a CREATE IF NOT EXISTS that is out of date."""

    def night(n):
        time = (moment(0) + timedelta(days=n)).isoformat()
        outputs = shaped("a", change="CREATE"), shaped({"a": "int", "b": ("text", "string")[n % 2]})
        later = time.replace(":00+", ":30+")
        return [
            write(0, outputs[0]) | {"eventTime": time, "run": {"runId": f"c{n}"}},
            write(0, outputs[1]) | {"eventTime": later, "run": {"runId": f"w{n}"}},
        ]

    costs = []
    for nights in (range(20), range(20, 500)):
        await store.write(*[event for n in nights for event in night(n)])
        costs.append(
            [await pages_read(store, f"SELECT * FROM lineage.{view} WHERE name = 't'") for view in VIEWS]
        )
    assert await ask(store, CHANGES) == [("b", "added")]
    assert [long < 2 * short for short, long in zip(*costs, strict=True)] == [True] * 4, costs


async def test_string_stands_for_a_databases_textual_types_but_not_for_a_lakes(store):
    def written(namespace, type, minute):
        sent = table("db.t", schema={"fields": [{"name": "id", "type": type}]}) | {"namespace": namespace}
        return copy("a", [sent], minute + len(namespace), minute)

    for namespace in ("postgres://db:5432", "s3://lake"):
        await store.write(written(namespace, "uuid", 1), written(namespace, "string", 2))
    assert await ask(store, "SELECT namespace, change FROM lineage.schema_changes") == [
        ("s3://lake", "retyped")
    ]


@pytest.mark.parametrize("before", ["a", "ab"])
@pytest.mark.parametrize("job, name", [("cool", "t"), ("bake", "alias")])
async def test_changes_lead_to_the_fields_when_one_run_gives_two_schemas_at_once(store, before, job, name):
    """A hash breaks the tie, so each schema takes a turn as the one that was known before."""
    await store.write(
        write(0, table("alias", symlinks=links("TABLE", "t"))),
        write(1, shaped(before)),
        write(2, shaped("a")),
        copy("", [shaped("ab", name)], 2, 2, job=job),
    )
    [fields] = await ask(store, FIELDS)
    expected = {("a", "a b"): ["added"], ("ab", "a"): ["removed"]}.get((before, fields), ["added", "removed"])
    assert sorted(await ask(store, CHANGES)) == [("b", change) for change in expected]
