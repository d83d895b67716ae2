"""What the site sets shows wherever the same would if it had been sent."""

import json

from tests.annotations.support import annotate, edge, hide
from tests.operations.delete.test_delete import rows, run_delete
from tests.operations.test_prune import run_prune
from tests.operations.test_rebuild import run_rebuild
from tests.store.relations import respell
from tests.store.relations.build import ask, copy, links, mention, moment, table
from tests.support.events import facet
from tests.support.rig import run_command

KNOWN = """
[[dataset]]
name = 'marts\\..*'
owners = ["team:finance", "ann"]
tags = { tier = "gold" }
description = "Reviewed every quarter."

[[dataset]]
fields = ["email"]
tags = { pii = "email" }

[[job]]
name = 'bake'
owners = ["team:ovens"]
tags = { tier = "gold" }
description = "Runs before dawn."
"""
EDGES = "SELECT source_name || '>' || target_name FROM lineage.{} ORDER BY 1"


def fields(*names):
    return {"fields": [{"name": name, "type": "text"} for name in names]}


def fed_by(name, *sources, **facets):
    lineage = {"fields": {"x": {"inputFields": [mention(each, field="x") for each in sources]}}}
    return table(name, columnLineage=lineage, **facets)


async def found(store, text):
    return await ask(store, "SELECT kind, name FROM lineage.search($1)", text)


async def test_owners_tags_and_descriptions_reach_names_that_come_later(store):
    await annotate(store, KNOWN)
    sent = {
        "ownership": {"owners": [{"name": "ann", "type": "MAINTAINER"}]},
        "tags": {"tags": [{"key": "tier", "value": "tin"}, {"key": "cost", "value": "low"}]},
        "documentation": {"description": "Stale words"},
    }
    path = table("/lake/orders", schema=fields("id", "email"), **sent)
    await store.write(
        copy([table("raw", schema=fields("id"))], [path], job_facets={"tags": facet(**sent["tags"])})
    )
    assert await ask(store, "SELECT owner FROM lineage.dataset_owners") == ["ann"]

    await store.write(
        copy("", [table("/lake/orders", symlinks=links("TABLE", "marts.orders"))], 2, 1, "FAIL")
    )

    of_path = "FROM lineage.{} WHERE name = '/lake/orders' ORDER BY 1, 2"
    assert await ask(store, f"SELECT owner, source {of_path.format('dataset_owners')}") == [
        ("ann", None),
        ("team:finance", "site"),
    ]
    tags = [("cost", "low", None, None), ("pii", "email", "email", "site"), ("tier", "gold", None, "site")]
    assert await ask(store, f"SELECT key, value, field, source {of_path.format('dataset_tags')}") == tags
    assert await ask(store, "SELECT key FROM lineage.dataset_tags WHERE name = 'raw'") == []
    assert await ask(store, "SELECT value FROM lineage.job_tags ORDER BY 1") == ["gold", "low"]
    assert await ask(store, "SELECT DISTINCT value FROM lineage.tags ORDER BY 1") == ["email", "gold", "low"]
    ((about, listed),) = await ask(
        store, "SELECT description, tags FROM lineage.describe_datasets('{warehouse}', '{marts.orders}')"
    )
    assert (about, sorted(each["value"] for each in listed)) == (
        "Reviewed every quarter.",
        ["email", "gold", "low"],
    )
    assert await ask(store, f"SELECT description, is_hidden {of_path.format('datasets')}") == [(about, False)]
    assert await ask(
        store, "SELECT description, owner FROM lineage.jobs NATURAL JOIN lineage.job_owners"
    ) == [("Runs before dawn.", "team:ovens")]
    assert [await found(store, each) for each in ("QUARTER", "dawn", "stale words")] == [
        [("dataset", "marts.orders")],
        [("job", "bake")],
        [],
    ]
    assert await ask(store, "SELECT owners FROM lineage.stale_datasets($1)", moment(0)) == [
        ["ann", "team:finance"]
    ]


async def test_a_field_is_tagged_as_its_store_spells_it(store):
    await annotate(store, KNOWN)
    folded = table("people", schema=fields("EMAIL")) | {"namespace": "postgres://db:5432"}
    read = {"fields": {"x": {"inputFields": [mention("no schema", field="email")]}}}
    await store.write(
        copy([folded, table("exact", schema=fields("EMAIL"))], [table("out", columnLineage=read)])
    )

    tagged = await ask(store, "SELECT name, field FROM lineage.dataset_tags ORDER BY 1")

    assert tagged == [("no schema", "email"), ("people", "EMAIL")]


async def test_what_is_hidden_leaves_walks_search_and_lists_and_keeps_its_facts(store):
    scratch = fed_by("scratch", "a", schema=fields("x"))
    await store.write(
        copy("a", [scratch], 1),
        copy(["scratch", "a"], [fed_by("b", "scratch", "a")], 2, job="mix"),
        copy("b", [fed_by("c", "b")], 3, job="nibble"),
        copy("b", "c", 4, 1, "FAIL", job="nibble"),
        copy("a", "", 5, job="nibble more"),
    )
    before = await rows(store)

    await annotate(store, hide("scratch") + hide("nibble.*", "job"))

    for relation in ("dataset_edges", "column_edges", "downstream_edges('warehouse', 'a')"):
        assert await ask(store, EDGES.format(relation)) == ["a>b"]
    assert await ask(
        store, "SELECT DISTINCT job_name FROM lineage.neighbourhood('dataset', 'warehouse', 'a')"
    ) == ["mix"]
    assert [await found(store, each) for each in ("scratch", "nibble", "x")] == [
        [],
        [],
        [("job", "mix"), ("column", "b")][::-1],
    ]
    for listed, names in {
        "list_datasets('warehouse')": ["a", "b", "c"],
        "search_words('scr atch')": [],
        "search_words('nib ble')": [],
        "job_datasets('bakery', 'bake')": [],
        "list_jobs()": ["bake", "mix"],
        "list_names('%')": ["a", "b", "bake", "c", "mix"],
        "jobs_by_outcome('{FAIL}')": [],
        "job_work('bakery', 'mix')": ["a", "b", "mix"],
        "datasets WHERE is_hidden": ["scratch"],
        "run_outputs WHERE job_name = 'bake'": ["scratch"],
    }.items():
        assert await ask(store, f"SELECT name FROM lineage.{listed} ORDER BY 1") == names, listed
    assert await ask(store, "SELECT jobs, datasets FROM lineage.namespaces ORDER BY 1") == [(0, 3), (2, 0)]
    assert await ask(store, "SELECT run_id FROM lineage.failures($1)", moment(0)) == []

    await annotate(store, "")
    assert await rows(store) == before


async def test_a_false_edge_goes_from_one_output_of_a_run_and_an_added_one_carries_staleness(store):
    await store.write(copy("ab", [fed_by("c", "a", "b"), "d"], 1), copy("z", "a", 2, 5, "FAIL", job="load"))
    text = edge("a", "c", hidden=True) + edge("d", "sales", namespace="looker") + edge("c", "a", hidden=True)

    report = await annotate(store, text)

    assert (report.matches, report.unknown) == ({("edge", 1): 1, ("edge", 2): 1}, [(2, "looker", "sales")])
    assert await ask(store, EDGES.format("dataset_edges WHERE is_current")) == [
        "a>d",
        "b>c",
        "b>d",
        "d>sales",
    ]
    assert await ask(store, EDGES.format("column_edges")) == ["b>c"]
    for options in ("current => true", "as_of => '2001-01-01'", "since => '2999-01-01'"):
        walk = f"SELECT source_name, evidence FROM lineage.upstream_edges('looker', 'sales', 1, {options})"
        assert await ask(store, walk) == [("d", "site")]
    stale = "SELECT place FROM lineage.staleness('{warehouse, looker}', '{c, sales}')"
    assert await ask(store, stale) == [2]
    assert await found(store, "sales") == [("dataset", "sales")]


async def test_they_outlast_a_prune_a_rebuild_a_delete_and_new_naming_rules(store):
    events = [copy("a", ["marts.b"], 1), copy("a", ["marts.b"], 2, 50)]
    await store.write(*events)
    before = await rows(store)
    text = KNOWN + edge("marts.b", "sales", namespace="looker")
    await annotate(store, text, dry_run=True)
    assert await rows(store) == before
    await annotate(store, text)
    annotated = await rows(store)
    assert (await annotate(store, text)).changes == []
    await run_rebuild(store)
    assert await rows(store) == annotated

    await run_prune(store, moment(30))
    await respell.apply(store, "[[dataset]]\nname = 'marts.b'\nto_name = 'other.b'")
    assert await ask(store, "SELECT name FROM lineage.upstream('looker', 'sales')") == ["other.b", "a"]
    assert await ask(store, "SELECT owner FROM lineage.dataset_owners") == []
    await run_delete(store, events)
    assert await ask(store, EDGES.format("dataset_edges")) == ["other.b>sales"]

    await annotate(store, "")
    assert await ask(store, "SELECT name FROM store.datasets") == []


async def test_the_commands(store, tmp_path):
    def command(*arguments):
        return run_command(*arguments, database_url=store.settings.database_url.get_secret_value())

    await store.write(copy([table("a", schema=fields("email"))], ["marts.b"]))
    (file := tmp_path / "site.toml").write_text(KNOWN + hide("typo") + edge("marts.b", "sales"))

    applied = command("annotations", "apply", str(file))

    assert "[[dataset]] entry 3 matches nothing yet" in applied.stderr
    assert "changed  dataset marts.b  warehouse  owners, tags, description\n" in applied.stdout
    assert "added    edge marts.b → sales\n" in applied.stdout
    file.write_text(command("annotations", "show").stdout)
    again = json.loads(command("annotations", "apply", str(file), "--json").stdout)
    assert ([each["matches"] for each in again["entries"]], again["changes"], again["edges"]) == (
        [1, 1, 0, 1, 1],
        [],
        [],
    )
    assert (
        "Set by site   the description; owners ann, team:finance; tag tier=gold\n"
        in command("show", "marts.b").stdout
    )
