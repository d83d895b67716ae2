"""`upstream`, `downstream` and their twins."""

from tests.store.relations.build import ask, copy, links, mention, moment, table
from tests.support.events import facet


async def graph(store, *edges):
    await store.write(*[copy(source, target, n, n) for n, (source, target) in enumerate(edges)])


async def walk(store, way, name, options=""):
    return await ask(store, f"SELECT name, depth FROM lineage.{way}('warehouse', $1{options})", name)


async def test_each_node_comes_once_at_its_least_depth_through_diamonds_and_cycles(store):
    await graph(store, "ab", "ac", "bd", "cd", "de", "ae", "ea", "ee")
    assert await walk(store, "downstream", "a") == [("b", 1), ("c", 1), ("e", 1), ("d", 2)]
    assert await walk(store, "upstream", "d") == [("b", 1), ("c", 1), ("a", 2), ("e", 3)]
    assert await walk(store, "upstream", "d", ", 1") == [("b", 1), ("c", 1)]
    assert await walk(store, "upstream", "d", ", 0") == []
    assert await walk(store, "upstream", "unknown") == []


async def test_a_ladder_of_diamonds_does_not_multiply_the_work(store):
    await store.write(*[copy([f"l{n}", f"r{n}"], [f"l{n + 1}", f"r{n + 1}"], n) for n in range(60)])
    assert len(await walk(store, "downstream", "l0")) == 120


async def test_a_node_says_how_it_was_reached_and_the_edges_give_the_whole_graph(store):
    await graph(store, "ab", "ac", "bd", "cd", "de")
    last = "SELECT via_name, job_name FROM lineage.downstream('warehouse', 'a') WHERE name = 'e'"
    assert await ask(store, last) == [("d", "bake")]
    edges = "SELECT source_name || target_name, depth FROM lineage.{}_edges('warehouse', $1, 2)"
    assert await ask(store, edges.format("downstream"), "a") == [("ab", 1), ("ac", 1), ("bd", 2), ("cd", 2)]
    assert await ask(store, edges.format("upstream"), "e") == [("de", 1), ("bd", 2), ("cd", 2)]


async def test_since_leaves_out_stale_edges(store):
    await graph(store, "ab", "bd", "cd")
    found = await ask(store, "SELECT name FROM lineage.upstream('warehouse', 'd', since => $1)", moment(1))
    assert found == ["b", "c"]


async def test_test_jobs_are_followed_only_when_asked(store):
    await store.write(
        copy("a", "b", 1), copy("a", "t", 2, job="check", job_facets={"jobType": facet(jobType="TEST")})
    )
    assert await walk(store, "downstream", "a") == [("b", 1)]
    assert await walk(store, "downstream", "a", ", include_tests => true") == [("b", 1), ("t", 1)]


async def test_two_paths_that_share_a_symlink_are_one_node_under_any_name(store):
    old, new = (table(path, symlinks=links("TABLE", "db.t", "db.u")) for path in ("/old", "/new"))
    await store.write(copy("a", [old], 1), copy([new], "b", 2))
    assert await walk(store, "downstream", "a") == [("db.t", 1), ("b", 2)]
    for name in ("/old", "/new", "db.t", "db.u"):
        assert await walk(store, "upstream", name) == [("a", 1)]
    written = await ask(store, "SELECT last_written_at FROM lineage.datasets WHERE name = '/new'")
    assert written == [moment(0)]


async def test_a_filter_bears_on_every_column_of_what_it_filters(store):
    def made(name, whole=(), **fields):
        sent = {
            key: {"inputFields": [mention(source, field=field)]} for key, (source, field) in fields.items()
        }
        return table(name, columnLineage={"fields": sent, "dataset": [mention(s, field=f) for s, f in whole]})

    await store.write(copy("", [made("b", ["af"], x="ax", y="ay"), made("c", x="bx"), made("a", x="cx")]))
    reach = "SELECT name, field, depth FROM lineage.column_{}('warehouse', $1, $2)"
    assert await ask(store, reach.format("upstream"), "c", "x") == [
        ("b", "x", 1),
        ("a", "f", 2),
        ("a", "x", 2),
    ]
    assert await ask(store, reach.format("downstream"), "a", "y") == [("b", "y", 1)]
    assert (await ask(store, reach.format("downstream"), "a", "f"))[:2] == [("b", None, 1), ("c", "x", 2)]


async def test_a_filter_bears_on_a_column_only_while_its_own_dataset_has_it(store):
    def filtered(name, column):
        return table(
            name,
            schema={"fields": [{"name": column, "type": "int"}]},
            columnLineage={"fields": {}, "dataset": [mention("a", field=f"for_{name}")]},
        )

    sources = [mention(name, field=field) for name, field in ("bx", "cx", "dy")]
    last = table("e", columnLineage={"fields": {"z": {"inputFields": sources}}})
    await store.write(copy("", [filtered("b", "x"), filtered("c", "y"), filtered("d", "y"), last]))
    reach = "SELECT field FROM lineage.column_upstream('warehouse', 'e', 'z', current => $1) WHERE name = 'a'"
    assert await ask(store, reach, True) == ["for_b", "for_d"]
    assert await ask(store, reach, False) == ["for_b", "for_c", "for_d"]


async def test_tests_make_most_of_what_lies_downstream_in_the_dbt_corpus(store, test_data):
    await store.write(*(test_data / "corpus/recorded-dbt-structured-logs.jsonl").read_bytes().splitlines())
    count = """SELECT count(*)
               FROM lineage.datasets d, lineage.downstream(namespace, name, include_tests => $1)
               WHERE d.name = 'test.main.raw_orders'"""
    assert [await store.value(count, asked) for asked in (False, True)] == [3, 20]
