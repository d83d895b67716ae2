"""`search` where a text has many more matches than are asked for."""

from ingester.http.tokens import add_token
from tests.http.support import served
from tests.store.relations.build import ask, copy, table
from tests.store.relations.respell import apply
from tests.support.events import at, dataset_event, facet
from tests.support.store import open_store

BEST = "SELECT coalesce(field, name), rank FROM lineage.search($1, 2, $2)"
CROWD = 200


async def test_a_crowd_hides_neither_a_whole_name_nor_a_last_part(store):
    names = [*(f"rye{n}" for n in range(CROWD)), "a/long/way/to/RYE", "Rye"]
    fields = table("t", schema={"fields": [{"name": name} for name in names]})
    await store.write(
        dataset_event(fields), *(copy([name], "", run, job=name) for run, name in enumerate(names))
    )
    for kind in ("dataset", "column", "job"):
        assert await ask(store, BEST, "rye", kind) == [("Rye", 1), ("a/long/way/to/RYE", 2)]
        assert await ask(store, BEST, "to/rye", kind) == [("a/long/way/to/RYE", 2)]
        assert [rank for _, rank in await ask(store, BEST, "ye", kind)] == [3, 3]


async def test_minor_jobs_and_former_schemas_and_descriptions_do_not_crowd_out_the_rest(store):
    def version(n):
        about = {"description": f"Made of spelt, take {n}"}
        schema = {"fields": [{"name": f"oat{n}", "type": "int"}]}  # one without types would remove no column
        return dataset_event(table("t", schema=schema, documentation=about), at(n))

    statement = {"jobType": facet(jobType="SQL")}
    await store.write(
        *map(version, range(CROWD)),
        *(copy("t", "", n, job=f"rye.sql.{n}", job_facets=statement) for n in range(CROWD)),
        copy("t", "", CROWD, job="bake_the_rye_loaves"),
    )
    best, minor = await ask(store, BEST, "rye", None)
    assert (best, minor[1]) == (("bake_the_rye_loaves", 3), 5)
    assert await ask(store, BEST, "oat", None) == [(f"oat{CROWD - 1}", 3)]
    assert await ask(store, BEST, "spelt", None) == [("t", 4)]


async def test_the_answer_does_not_depend_on_the_order_of_events(store):
    events = [
        copy([table(f"rye{n}", schema={"fields": [{"name": f"rye_{n}"}]})], "", n, job=f"rye{n}")
        for n in range(60)
    ]
    answers = []
    for batches in ([events[:30], events[30:]], [events[30:], events[:30]]):
        await store.clear()
        for batch in batches:
            await store.write(*batch)
        answers.append([await ask(store, BEST, "ry", kind) for kind in ("dataset", "column", "job")])
    assert answers[0] == answers[1]
    assert list(map(len, answers[0])) == [2, 2, 2]


async def test_the_shortest_of_a_crowd_are_given(store):
    names = [*(f"rye_{n:05}" for n in range(CROWD)), "ryes", "a_rye"]
    fields = table("t", schema={"fields": [{"name": name} for name in names]})
    await store.write(
        dataset_event(fields), *(copy([name], "", run, job=name) for run, name in enumerate(names))
    )
    for kind in ("dataset", "column", "job"):
        assert await ask(store, BEST, "rye", kind) == [("ryes", 3), ("a_rye", 3)]


async def test_temporary_columns_come_last_and_the_page_shows_them_to_nobody(database_url, tmp_path):
    names = [*(f"tmp{n}" for n in range(80)), "the_lasting_table"]
    async with open_store(database_url) as store:
        await store.write(
            *(dataset_event(table(name, schema={"fields": [{"name": "usd"}]})) for name in names)
        )
        await apply(store, "[[dataset]]\nname = 'tmp.*'\ntemporary = true")
        best, minor = await ask(store, "SELECT name, rank FROM lineage.search('usd', 2)")
        namespace = await store.value("SELECT namespace FROM lineage.datasets LIMIT 1")
    assert (best, minor[1]) == (("the_lasting_table", 1), 5)

    file = tmp_path / "tokens.toml"
    tokens = [add_token(file, "all", read=["*"]), add_token(file, "limited", read=[namespace])]
    async with served(database_url, serve_tokens_file=file, serve_timeout=60) as client:
        for token in tokens:
            for text, shown in (("usd", 1), ("tmp7", 0)):
                answer = await client.get(
                    f"/suggestions?q={text}", headers={"Authorization": f"Bearer {token}"}
                )
                page = await answer.text()
                assert (answer.status, page.count('class="match"')) == (200, shown)
                assert "name=tmp" not in page
