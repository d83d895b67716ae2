import json
from textwrap import dedent

import pytest

from ingester.cli.terminal import printable
from ingester.cli.tree import shown_nodes
from ingester.queries.graph import Node, Scope, walk_partly
from ingester.queries.pool import Snapshot
from tests.cli.queries.support import HOSTILE, feeds, feeds_column, invoke, output, refusal
from tests.store.relations.build import child_of, copy
from tests.support.events import at, dataset, dataset_event, facet
from tests.support.servers import fresh_database


def drawn(store, *arguments):
    return output(store, "lineage", *arguments)


def start(store, *arguments):
    return tuple(json.loads(drawn(store, *arguments, "--json"))["start"].values())


def reached(store, *arguments):
    nodes = json.loads(drawn(store, *arguments, "--down", "--json"))["downstream"]["nodes"]
    return {each["name"]: each["depth"] for each in nodes}


async def test_a_node_branches_once_and_cycles_are_marked(store):
    lake = dataset("c", "lake")
    await store.write(
        *(feeds("a", "b"), feeds("a", "b", "k"), feeds("a", lake), feeds("b", "d"), feeds(lake, "d")),
        *(feeds("d", "a", "back"), feeds("d", "d", "merge"), feeds("source", "b")),
    )
    assert drawn(store, "a", "--down") == dedent("""\
        Downstream: 3
        a  warehouse
        ├── b  via j, k
        │   └── d  via j
        │       ├── a  via back  [cycle]
        │       └── d  via merge  [cycle]
        └── c  lake  via j
            └── d  warehouse  via j  [repeated]
        """)
    assert drawn(store, "source", "--depth", "1") == dedent("""\
        Upstream: none
        source  warehouse

        Downstream: 1
        source  warehouse
        └── b  via j
        """)


async def test_a_deep_graph_goes_on_at_the_margin(store):
    await store.write(*(feeds(f"t{n}", f"t{n + 1}") for n in range(1100)))  # past Python's recursion limit
    lines = drawn(store, "t0", "--down", "--all").splitlines()
    assert max(map(len, lines)) < 80
    assert lines[11:14] == [
        f"{'    ' * 9}└── t10  via j  [continued below]",
        "",
        "t10  warehouse  [continued from depth 10]",
    ]
    assert lines[-1].endswith("└── t1100  via j")
    short = drawn(store, "t0", "--down").splitlines()
    assert short[0] == "Downstream: 1,100, of which 950 are left out; --all shows them"
    assert short[-1].endswith("t150  via j  [1 more beyond]")


async def test_a_wide_graph_says_what_it_leaves_out(store):
    await store.write(
        *(feeds("hub", f"t{n:03}") for n in range(300)), *(feeds("hub", "t000", j) for j in "abcd")
    )
    lines = drawn(store, "hub", "--down").splitlines()
    assert lines[0] == "Downstream: 300, of which 280 are left out; --all shows them"
    assert lines[2] == "├── t000  via a, b, c and 2 more"
    assert lines[-2:] == ["├── t019  via j", "└── and 280 more"]
    assert len(drawn(store, "hub", "--down", "--all").splitlines()) == 302
    assert len(reached(store, "hub")) == 300


async def test_stale_edges_and_tests_can_be_left_out(store):
    is_test = {"jobType": facet(processingType="BATCH", integration="DBT", jobType="TEST")}
    await store.write(
        *(feeds("a", "old", time=at(0)), feeds("a", "b", time=at(9)), feeds("b", "c", time=at(9))),
        feeds("a", "audit", "check", at(9), job_facets=is_test),
    )
    assert reached(store, "a") == {"b": 1, "old": 1, "c": 2}
    assert reached(store, "a", "--since", at(5), "--tests", "--depth", "1") == {"audit": 1, "b": 1}


async def test_json_edges_point_the_way_that_data_flows(store):
    await store.write(feeds("a", "b"), feeds("b", "c", "k"))
    graph = json.loads(drawn(store, "b", "--format", "json"))
    edges = graph["upstream"]["edges"] + graph["downstream"]["edges"]
    assert [(e["source"]["name"], e["target"]["name"], e["job_name"]) for e in edges] == [
        ("a", "b", "j"),
        ("b", "c", "k"),
    ]


async def test_a_column_shows_every_way_and_what_happens_on_it(store):
    await store.write(
        feeds_column(
            ("crm.people", "contact.email"), ("clean", "hash"), subtype="TRANSFORMATION", masking=True
        ),
        feeds_column(("crm.people", "contact.email"), ("copy", "email")),
        feeds_column(("crm.people", "contact.phone"), ("copy", "phone")),
        feeds_column(("clean", "hash"), ("mart", "who")),
        feeds_column(("copy", "email"), ("mart", "who"), type="INDIRECT", subtype="JOIN"),
    )
    expected = dedent("""\
        Downstream: 3
        crm.people.contact.email  warehouse
        ├── clean.hash  via j (transformation, masked)
        │   └── mart.who  via j (identity)
        └── copy.email  via j (identity)
            └── mart.who  via j (join)  [repeated]
        """)
    assert drawn(store, "people.contact.email", "--down") == expected
    assert drawn(store, "people", "--column", "EMAIL", "--down") == expected
    assert drawn(store, "mart.who", "--up").startswith("Upstream: 3\n")
    assert drawn(store, "mart.who", "--up", "--depth", "1").startswith("Upstream: 2\n")
    assert "2 columns of crm.people match 'contact'" in refusal(store, "lineage", "people.contact")
    missing = refusal(store, "lineage", "people", "--column", "age")
    assert "no columns of crm.people match 'age'" in missing
    assert "contact.phone" in missing


async def test_the_closest_name_wins_and_a_tie_lists_the_candidates(store):
    link = facet(identifiers=[{"namespace": "glue", "name": "db.events", "type": "TABLE"}])
    about = facet(description="Not the secret one.")
    await store.write(
        *(feeds("db.orders", "db.orders_old"), feeds("db.Orders", "100%"), feeds("db.users", "db.users_old")),
        feeds(dataset("db.users", "lake"), dataset("db.users", "lake2")),
        dataset_event(dataset("/data/7f", "s3", facets={"symlinks": link, "documentation": about})),
    )
    assert start(store, "db.orders") == ("warehouse", "db.orders", None)
    assert start(store, "db.Orders") == ("warehouse", "db.Orders", None)
    assert start(store, "ders_o") == ("warehouse", "db.orders_old", None)
    assert start(store, "%") == ("warehouse", "100%", None)
    assert start(store, "users", "--namespace", "lake") == ("lake", "db.users", None)
    assert start(store, "users", "--namespace", "ware") == ("warehouse", "db.users", None)
    assert (
        start(store, "/data/7f")
        == start(store, "/data/7f", "--namespace", "s3")
        == ("glue", "db.events", None)
    )
    said = refusal(store, "lineage", "users")
    assert said.startswith("db.users  lake\ndb.users  lake2\ndb.users  warehouse\n3 datasets match 'users'")
    assert "no dataset matches 'secret'" in refusal(store, "lineage", "secret")
    assert "no dataset matches 'db.nothing'" in refusal(store, "lineage", "db.nothing")
    assert "no dataset in namespace 'x'" in refusal(store, "lineage", "users", "--namespace", "x")


async def test_names_reach_the_terminal_as_text(store):
    await store.write(*(feeds("hub", dataset(name, name), name) for name in HOSTILE))
    lines = drawn(store, "hub", "--down", "--all").splitlines()[2:]
    assert {line[4:] for line in lines} == {"{0}  {0}  via {0}".format(printable(name)) for name in HOSTILE}
    assert all(line.isprintable() for line in lines)
    assert drawn(store, "hub", "--json").isascii()
    assert reached(store, "hub").keys() == set(HOSTILE)
    assert "\x1b" not in refusal(store, "lineage", "[")


@pytest.mark.parametrize("more", [["--depth", "0"], ["--depth", "9" * 12], ["--since", "x"], ["\udcff"]])
def test_bad_arguments_are_explained(database_url, more):
    result = invoke(database_url, "lineage", *(["a"] if len(more) > 1 else []), *more)
    assert result.exit_code == 2
    assert "Invalid value" in result.stderr


def test_an_empty_database_needs_migrating(postgres):
    with fresh_database(postgres) as url:
        for command in (["lineage", "a"], ["search", "a"], ["export"]):
            assert "run `ingester migrate`" in str(invoke(url, *command).exception)


async def test_old_edges_are_marked_or_left_out(store):
    await store.write(copy("a", "t", 1, 0), copy("b", "t", 2, 10))
    assert drawn(store, "t", "--up").splitlines()[2:] == ["├── a  via bake (old)", "└── b  via bake"]
    assert drawn(store, "t", "--up", "--current").splitlines()[2:] == ["└── b  via bake"]
    assert drawn(store, "t", "--up", "--as-of", at(5)).splitlines()[2:] == ["└── a  via bake"]
    assert '[label="bake (old)"]' in drawn(store, "t", "--format", "dot")


async def test_a_spark_edge_is_labelled_with_its_application(store):
    kind = {"jobType": facet(integration="SPARK", jobType="SQL_JOB")}
    await store.write(copy("a", "b", job="plan.insert", job_facets=kind, run_facets={"parent": child_of(9)}))
    assert drawn(store, "a", "--down").splitlines()[2:] == ["└── b  via plan"]
    (edge,) = json.loads(drawn(store, "a", "--json"))["downstream"]["edges"]
    assert (edge["application"], edge["job_name"]) == ("plan", "plan.insert")


async def test_a_tree_fetches_the_edges_of_only_what_it_shows(store):
    inputs, outputs = ([f"{side}{n:03}" for n in range(400)] for side in "io")
    await store.write(copy(["top"], inputs, 1), copy(inputs, outputs, 2))
    start = Node("warehouse", "top")
    side = await walk_partly(Snapshot(store.connection), start, Scope(), shown_nodes, upward=False)
    assert (len(side.depths), len(side.steps)) == (800, 400 + 20 * 400)
    assert drawn(store, "top", "--down").startswith("Downstream: 800, of which 640 are left out")
