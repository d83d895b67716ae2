"""The evidence for edges, and which are current. Events go in backwards, one at a time."""

from tests.store.relations.build import ask, backwards, child_of, copy, mention, moment, table
from tests.store.relations.respell import apply
from tests.support.events import at, dataset, facet, job_event


async def edges(store, where="is_current"):
    return await ask(
        store, f"SELECT source_name || target_name FROM lineage.dataset_edges WHERE {where} ORDER BY 1"
    )


async def sources(store, name, options="current => true", *arguments):
    walk = f"SELECT name FROM lineage.upstream('warehouse', '{name}', {options})"
    return "".join(await ask(store, walk, *arguments))


def changed(name, change, **more):
    return table(name, lifecycleStateChange={"lifecycleStateChange": change, **more})


async def test_a_run_that_turns_out_to_have_failed_changes_nothing(store):
    await store.write(copy("a", "t", 1, 0), copy("b", "t", 2, 10))
    assert await edges(store) == ["bt"]
    await store.write(copy("", "", 2, 9, "FAIL"))
    assert (await edges(store), await edges(store, "true")) == (["at"], ["at", "bt"])


async def test_a_run_under_way_counts_only_if_it_is_later_than_the_last_success(store):
    await backwards(store, copy("z", "t", 1, 0, "START"), copy("a", "t", 2, 5), copy("b", "t", 3, 9, "START"))
    assert await edges(store) == ["at", "bt"]


async def test_a_job_keeps_the_edges_of_each_dataset_that_it_last_wrote(store):
    await backwards(store, copy("a", "x", 1, 0), copy("b", "y", 2, 5))
    assert await edges(store) == ["ax", "by"]


async def test_the_last_job_event_stands_for_the_whole_job(store):
    def declares(source, target, minute):
        return job_event(time=at(minute), inputs=[dataset(source)], outputs=[dataset(target)])

    await backwards(store, declares("a", "x", 0), declares("b", "y", 5), job_event(time=at(9)))
    assert await edges(store) == ["by"]


async def test_only_a_write_of_the_whole_dataset_from_some_input_ends_the_edges_of_other_jobs(store):
    part = changed("t", "OVERWRITE") | {"outputFacets": {"subset": facet()}}
    await backwards(
        store,
        *(
            copy("a", "t", 1, 0, job="one"),
            copy("b", "t", 2, 1, job="two"),
            copy("c", [part], 3, 2, job="part"),
        ),
        copy("", [changed("t", "OVERWRITE")], 4, 3, job="blank"),
        copy("d", [changed("t", "OVERWRITE")], 5, 4, "FAIL", job="broken"),
    )
    assert await edges(store) == ["at", "bt", "ct"]
    await store.write(copy("e", [changed("t", "OVERWRITE")], 6, 5, job="whole"))
    assert await edges(store) == ["et"]
    await store.write(copy("a", "t", 7, 6, "FAIL", job="one"), copy("b", "t", 8, 6, job="two"))
    assert await edges(store) == ["bt", "et"]


async def test_overwriting_or_dropping_a_partition_leaves_the_rest_of_its_table(store):
    def day(number, change):
        return changed(f"t/day={number}", change) | {"namespace": "s3://silo"}

    await backwards(
        store,
        *(
            copy("a", [day(1, "OVERWRITE")], 1, 0, job="one"),
            copy("b", [day(2, "OVERWRITE")], 2, 5, job="two"),
        ),
        copy("", [day(0, "DROP")], 3, 9, job="sweep"),
    )
    assert await ask(store, "SELECT name FROM lineage.upstream('s3://silo', 't', current => true)") == [
        "a",
        "b",
    ]


async def test_create_table_if_not_exists_retires_nothing(store):
    await backwards(store, copy("a", "t", 1, 0), copy("", [changed("t", "CREATE")], 2, 5))
    assert await edges(store) == ["at"]


async def test_an_edge_into_a_dropped_dataset_lasts_as_long_as_one_that_leaves_it(store):
    drops = [copy("", [changed(name, "DROP")], n, 5, job="sweep") for n, name in enumerate("bcz", 7)]
    await backwards(store, copy("a", "bz", 1, job="x"), copy("b", "c", 2, job="y"), copy("c", "d", 3), *drops)
    assert await edges(store) == ["ab", "bc", "cd"]
    await store.write(copy("e", "d", 4, 9))
    assert await edges(store) == ["ed"]
    assert await ask(store, "SELECT name FROM lineage.downstream('warehouse', 'a', current => true)") == []


async def test_the_lineage_facet_speaks_only_for_the_run_that_sent_it(store):
    stated = {"lineage": facet(entries=[mention("x", type="DATASET", inputs=[mention("a", type="DATASET")])])}
    await store.write(copy("ab", "xy", 1, 0, job_facets=stated))
    assert await edges(store, "true") == ["ax"]
    await store.write(copy("c", "x", 2, 5))
    assert (await edges(store), await edges(store, "true")) == (["cx"], ["ax", "cx"])


async def test_runs_at_any_depth_below_take_the_place_of_cross_pairs(store):
    await backwards(
        store,
        copy("ab", "xy", 1, job="task"),
        copy("", "", 2, job="application", run_facets={"parent": child_of(1)}),
        copy("a", "x", 3, job="statement", run_facets={"parent": child_of(2)}),
        copy("", "y", 4, job="truncate", run_facets={"parent": child_of(2)}),
    )
    assert await edges(store, "true") == ["ax", "ay", "by"]
    assert (await sources(store, "x"), await sources(store, "y")) == ("a", "ab")


async def test_renames_carry_columns_that_only_an_earlier_name_tells_of(store):
    made = table("a", columnLineage={"fields": {"x": {"inputFields": [mention("s", field="w")]}}})
    await backwards(
        store,
        copy("s", [made], 1, 0),
        copy("", [changed("b", "RENAME", previousIdentifier=mention("a"))], 2, 1, job="move"),
        copy("", [changed("c", "RENAME", previousIdentifier=mention("b"))], 3, 2, job="move"),
    )
    walk = "SELECT name || field FROM lineage.column_downstream('warehouse', 's', 'w', current => true)"
    assert await ask(store, walk) == ["ax", "bx", "cx"]


async def test_a_live_stream_is_as_recent_as_its_latest_event(store):
    await backwards(store, copy("a", "t", 1, 0, "START"), copy("", "", 1, 50, "RUNNING"))
    assert await sources(store, "t", "since => $1", moment(40)) == "a"


async def test_as_of_gives_what_was_current_then(store):
    await backwards(
        store,
        *(copy("a", "t", 1, 10), copy("b", "t", 2, 20, "START"), copy("", "", 2, 30, "FAIL")),
        *(copy("c", "", 3, 40, "START"), copy("", "t", 3, 50)),
        *(copy("d", [changed("t", "OVERWRITE")], 4, 60, job="new"), copy("", [changed("t", "DROP")], 5, 70)),
    )
    found = [await sources(store, "t", "as_of => $1", moment(minute)) for minute in range(5, 80, 10)]
    assert found == ["", "a", "ab", "a", "a", "c", "d", ""]


async def test_a_temporary_dataset_is_walked_through_and_keeps_the_job_that_wrote_the_target(store):
    await apply(store, "[[dataset]]\nname = '[st]'\ntemporary = true")
    await backwards(
        store,
        *(copy("a", "s", 1, 0, job="stage s"), copy("s", "z", 2, 1, job="load")),
        *(copy("b", "t", 3, 5, job="stage t"), copy("t", "z", 4, 6, job="load")),
    )
    followed = (
        "SELECT source_name || target_name, job_name, is_current FROM lineage.{}_edges('warehouse', $1)"
    )
    assert await ask(store, followed.format("upstream"), "z") == [("az", "load", False), ("bz", "load", True)]
    assert await ask(store, followed.format("downstream"), "b") == [("bz", "load", True)]
    assert await edges(store) == ["bt", "tz"]


async def test_a_limit_on_edges_keeps_the_nearest(store):
    await store.write(copy("a", "bcd", 1), copy("bcd", "xyz", 2))
    depths = "SELECT depth FROM lineage.downstream_edges('warehouse', 'a', max_edges => 5)"
    assert await ask(store, depths) == [1, 1, 1, 2, 2]


async def test_a_crowded_node_is_judged_afresh_by_each_statement(store):
    await store.write(*(copy([f"s{n:02}"], "t", n, n) for n in range(20)))
    async with store.connection.transaction():
        assert await edges(store) == ["s19t"]
        await store.write(copy("z", "t", 20, 20))
        assert await edges(store) == ["zt"]
