"""A column's tags follow its value."""

from random import Random

import pytest

from tests.http.support import served
from tests.http.v2.test_openapi import check
from tests.store.relations.build import ask, copy, mention, table
from tests.store.relations.respell import apply
from tests.support.events import dataset, dataset_event, facet

TAGS = "SELECT name || field, source_name || source_field, masked FROM lineage.{}"
VIEW = TAGS.format("inherited_tags")


def tagged(name, field, key="pii", namespace="warehouse"):
    tags = facet(tags=[{"key": key, "value": "yes", "field": field}, {"key": "whole"}])
    return dataset_event(dataset(name, namespace, facets={"tags": tags}))


def writes(target, edges, run, minute=0):
    """Each edge is a source, its field, the target's field, a type, and whether it masks."""
    fields = {}
    for source, field, into, type, masks in edges:
        how = {"transformations": [{"type": type, "masking": masks}]} if type else {}
        fields.setdefault(into, {"inputFields": []})["inputFields"].append(
            mention(source, field=field, **how)
        )
    sources = sorted({each[0] for each in edges})
    return copy(sources, [table(target, columnLineage={"fields": fields})], run, minute, job=f"make {target}")


@pytest.mark.parametrize("seed", range(4))
async def test_every_path_is_followed_and_masked_means_on_all_of_them(store, seed):
    dice, names = Random(seed), "abcdefg"
    edges = {
        target: [
            (dice.choice(names), *dice.choices("xy", k=2), type, bool(type) and dice.random() < 0.4)
            for type in dice.choices(["DIRECT", "DIRECT", "INDIRECT", None], k=4)
        ]
        for target in names
    }
    sources = [(name, dice.choice("xy")) for name in dice.sample(names, 3)]
    await store.write(
        *(writes(target, own, run) for run, (target, own) in enumerate(edges.items(), 1)),
        *(tagged(*each) for each in sources),
    )

    def reached(start, may_mask):
        found = {start}
        for _ in range(2 * len(names)):
            found |= {
                (target, into)
                for target, own in edges.items()
                for source, field, into, type, masks in own
                if (source, field) in found and type != "INDIRECT" and (may_mask or not masks)
            }
        return found - {start}

    expected = sorted(
        ("".join(column), "".join(start), column not in reached(start, False))
        for start in sources
        for column in reached(start, True)
    )
    assert sorted(await ask(store, VIEW)) == expected != []
    for name in names:
        own = await ask(store, TAGS.format("find_inherited_tags('PII=yes', 'warehouse', $1)"), name)
        assert sorted(own) == [each for each in expected if each[0][0] == name]
    assert await ask(store, TAGS.format("find_inherited_tags('whole')")) == []


async def test_tags_follow_current_edges_and_sql_through_temporary_datasets(store):
    await apply(store, "[[dataset]]\nname = 't'\ntemporary = true")
    query = facet(query="select md5(x) as h, x as plain, case when x > 1 then 1 end as flag from b")
    await store.write(
        tagged("a", "x"),
        writes("t", [("a", "x", "x", "DIRECT", False)], 1),
        writes("b", [("t", "x", "x", "DIRECT", False)], 2),
        copy("b", "c", 3, job_facets={"sql": query}),
        writes("d", [("a", "x", "x", "DIRECT", False)], 4),
        writes("d", [("a", "y", "x", "DIRECT", False)], 5, minute=1),
    )
    assert await ask(store, VIEW) == [("bx", "ax", False), ("ch", "ax", True), ("cplain", "ax", False)]


async def test_a_hidden_path_does_not_make_a_value_look_masked(store):
    plain = [("a", "x", "x", "DIRECT", False)]
    hidden = writes("b", plain, 2) | {"job": {"namespace": "vault", "name": "leak"}}
    secret = tagged("s", "x", "secret", "vault")
    await store.write(tagged("a", "x"), secret, writes("b", [("a", "x", "x", "DIRECT", True)], 1), hidden)
    for patterns, expected in ((["warehouse", "bakery"], [("bx", "ax", False)]), (["vault"], [])):
        async with store.connection.transaction():
            await store.connection.execute("SELECT lineage.limit_to($1)", patterns)
            assert await ask(store, VIEW) == expected


async def test_search_the_api_and_the_page_say_where_a_tag_ends_up(store, shared_url):
    copies = [("a", "x", f"c{n:02}", "DIRECT", n < 30) for n in range(60)]
    await store.write(tagged("a", "x"), writes("b", copies, 1), copy("b", "", 2, job="export"))
    async with served(shared_url) as client:

        async def get(path, **query):
            answer = await client.get(path, params=query)
            assert answer.status == 200
            return await (answer.json() if "api" in path else answer.text())

        found = (await get("/api/v2/search", q="tag:pii", limit=100))["items"]
        assert [each["field"] for each in found][:2] == ["x", "c30"] and len(found) == 61
        assert found[-1]["description"] == "Inherits pii=yes, masked, from a.x"

        first = await get("/api/v2/inherited-tags", tag="pii")
        check(await get("/api/v2/openapi.json"), "/api/v2/inherited-tags", 200, first)
        rest = await get("/api/v2/inherited-tags", tag="pii", cursor=first["next"])
        assert [each["masked"] for each in first["items"] + rest["items"]] == [False] * 30 + [True] * 30

        assert (await get("/dataset", namespace="warehouse", name="b")).count("Not masked") == 30
        impact = await get("/impact", namespace="warehouse", name="b", column="c00")
        assert "it writes nothing" in impact and "Nothing is known" not in impact
        assert "export" in await get("/impact.csv", namespace="warehouse", name="a", column="x")
