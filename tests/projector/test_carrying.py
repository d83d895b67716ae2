"""What one write leaves to another: columns, a schema, a row count."""

from tests.operations.test_prune import run_prune
from tests.projector.sent import tell
from tests.store.relations.build import ask, child_of, copy, mention, moment, table
from tests.support.events import facet

COLUMNS = "SELECT source_name, target_field FROM lineage.column_edges WHERE is_current ORDER BY 1"
FIELDS = "SELECT field, type FROM lineage.dataset_fields WHERE name = $1 ORDER BY position"


def from_columns(**sources):
    return {
        "fields": {field: {"inputFields": [mention(name, field="id")]} for field, name in sources.items()}
    }


def typed(*names):
    return {"fields": [{"name": name, "type": "int"} for name in names]}


def counted(sent, rows):
    return sent | {"outputFacets": {"outputStatistics": facet(rowCount=rows)}}


def renamed(old, new, run, minute):
    change = {"lifecycleStateChange": "RENAME", "previousIdentifier": mention(old)}
    return copy("", [table(new, lifecycleStateChange=change)], run, minute, job="swap")


async def test_column_edges_outlast_silent_writes_while_their_source_is_read_and_their_field_is_there(store):
    await tell(store, copy("abc", [table("t", columnLineage=from_columns(x="a", y="b", z="c"))], 1, 0))
    await tell(store, copy("abc", "t", 2, 1), copy("ab", "t", 3, 2))
    assert await ask(store, COLUMNS) == [("a", "x"), ("b", "y")]
    await tell(store, copy("ab", [table("t", schema=typed("x"))], 4, 90))
    assert await ask(store, COLUMNS) == [("a", "x")]
    await run_prune(store, moment(60))
    assert await ask(store, COLUMNS) == [("a", "x")]


async def test_the_columns_that_lineage_writes_are_fields_until_a_schema_has_types(store):
    documented = {"fields": [{"name": "y"}]}
    await tell(
        store, copy("a", [table("t", schema=documented, columnLineage=from_columns(x="a", y="a"))], 1, 0)
    )
    assert await ask(store, FIELDS, "t") == [("y", None), ("x", None)]
    await tell(store, copy("a", [table("t", columnLineage=from_columns(z="a"))], 2, 1))
    assert await ask(store, FIELDS, "t") == [("y", None), ("z", None)]
    await tell(store, copy("a", [table("t", schema=typed("y"), columnLineage=from_columns(z="a"))], 3, 2))
    assert await ask(store, FIELDS, "t") == [("y", "int")]


async def test_renames_carry_what_the_old_name_had_then(store):
    await tell(
        store,
        copy("a", [counted(table("t", schema=typed("old")), 1)], 1, 0),
        copy("a", [counted(table("n", schema=typed("x")), 77)], 2, 1),
        renamed("n", "m", 3, 2),
        renamed("m", "t", 4, 3),
        copy("a", [counted(table("n", schema=typed("next")), 5)], 5, 4),
        copy("t", "u", 6, 90, job="report"),
    )
    for _ in range(2):
        assert await ask(store, FIELDS, "t") == [("x", "int")]
        assert await store.value("SELECT row_count FROM lineage.datasets WHERE name = 't'") == 77
        await run_prune(store, moment(60))


async def test_create_table_as_select_is_one_write_with_the_count_of_either_run(store):
    def statement(name, run, began, ended, output):
        sent = {"run_facets": {"parent": child_of(9)}, "job_facets": {"jobType": facet(integration="SPARK")}}
        return [
            copy("a", [output], run, at, type, name, **sent)
            for at, type in ((began, "START"), (ended, "COMPLETE"))
        ]

    await tell(
        store,
        *statement("app.atomic_replace_table_as_select.t", 1, 0, 3, table("t")),
        *statement("app.append_data.t", 2, 1, 2, counted(table("t"), 9)),
        *statement("app.append_data.t", 3, 4, 5, counted(table("t"), 2)),
    )
    writes = "SELECT ended_at, row_count FROM lineage.dataset_writes('warehouse', 't', 2)"
    assert await ask(store, writes) == [(moment(5), 2), (moment(3), 9)]


async def test_a_table_that_is_swapped_in_shows_how_its_columns_changed(store):
    for night, columns in enumerate(["xy", "xy", "x"], 1):
        built = copy("a", [table("next", schema=typed(*columns))], night, 10 * night)
        await tell(store, built, renamed("next", "t", 10 + night, 10 * night + 1))
    await tell(store, copy("a", [table("t", schema=typed("x", "z"))], 4, 40))
    changes = "SELECT field, change, changed_at FROM lineage.schema_changes WHERE name = 't' ORDER BY 3"
    assert await ask(store, changes) == [("y", "removed", moment(31)), ("z", "added", moment(40))]


async def test_a_short_name_means_an_input_that_another_event_of_the_run_lists(store):
    start = copy(["db.raw.a", "db.raw.b", "db.old.b"], "", 1, 0, "START")
    await tell(store, start, copy("", [table("t", columnLineage=from_columns(x="raw.a", y="b"))], 1, 1))
    assert await ask(store, COLUMNS) == [("b", "y"), ("db.raw.a", "x")]
    assert await ask(store, "SELECT name FROM lineage.upstream('warehouse', 't') WHERE name LIKE '%a'") == [
        "db.raw.a"
    ]
