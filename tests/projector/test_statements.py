"""Column lineage from SQL, through the catalog."""

import json
from functools import partial
from random import Random

import pytest

from ingester import projector
from ingester.projector.statements import parser, reading
from ingester.rules.sql import outline
from tests import platform
from tests.operations.test_prune import run_prune
from tests.operations.test_rebuild import run_rebuild
from tests.projector.scratch import assert_as_from_scratch
from tests.projector.sent import tell
from tests.projector.test_carrying import from_columns, typed
from tests.store.relations.build import ask, child_of, copy, moment, table
from tests.support.events import at, dataset, dataset_event, facet, job_event

SLOW = "select x from a where y in (" + "f(1), " * 80_000 + "1)"


def says(query):
    return {"job_facets": {"sql": facet(query=query)}}


def model(inputs, output, query, run=1, minute=0, type="COMPLETE"):
    return copy(inputs, [output], run, minute, type, f"make {output}", **says(query))


def statement(parent, run, minute, query, type="COMPLETE"):
    return copy(
        "", "", run, minute, type, "statement", run_facets={"parent": child_of(parent)}, **says(query)
    )


def schema(name, fields, minute=0):
    return dataset_event(table(name, schema=typed(*fields)), at(minute))


async def columns(store, where="is_current AND evidence = 'sql'"):
    edge = "concat(source_name, '.', source_field, '>', target_name, '.', target_field)"
    return set(await ask(store, f"SELECT {edge} FROM lineage.column_edges WHERE {where}"))


async def test_a_star_follows_schemas_that_come_later_through_tables_that_have_none(store):
    await tell(store, model("a", "b", "select * from a"), model("b", "c", "select * from b", 2))
    assert await columns(store) == set()
    await tell(store, schema("a", "xy"))
    assert await columns(store) == {"a.x>b.x", "a.y>b.y", "b.x>c.x", "b.y>c.y"}
    fields = "SELECT field FROM lineage.dataset_fields WHERE name = 'c' ORDER BY position"
    assert await ask(store, fields) == ["x", "y"]
    await tell(store, model("a", "b", "select x as z from a", 3, 5))
    assert await columns(store) == {"a.x>b.z", "b.z>c.z"}
    assert await columns(store, "NOT is_current") == {"a.x>b.x", "a.y>b.y"}


async def test_a_column_does_not_keep_itself_alive_round_a_cycle(store):
    both = "select * from a union all by name select * from c"
    await tell(store, schema("a", "xy"), model("ac", "b", both), model("b", "c", "select * from b", 2))
    await tell(store, schema("a", "x", 5))
    assert await columns(store) == {"a.x>b.x"}


async def test_a_failed_run_changes_nothing_and_a_silent_one_keeps_the_edges(store):
    failed = model("a", "b", "select y from a", 2, 1, "FAIL")
    await tell(store, model("a", "b", "select x from a"), failed, copy("a", "b", 3, 2, job="make b"))
    assert await columns(store) == {"a.x>b.x"}


async def test_what_a_producer_sent_stands_until_sql_that_is_wholly_understood_replaces_it(store):
    sent = copy("a", [table("b", columnLineage=from_columns(x="a"))], job="make b", **says("select y from a"))
    await tell(store, sent)
    assert await columns(store, "is_current") == {"a.id>b.x"}
    await tell(store, model("a", "b", "select *, y from a", 2, 1))
    assert await columns(store, "is_current") == {"a.id>b.x"}
    await tell(store, model("a", "b", "select y from a", 3, 2))
    assert await columns(store, "is_current") == {"a.y>b.y"}


async def test_sql_is_not_parsed_where_the_edges_that_were_sent_have_types(store):
    sent = from_columns(x="a")
    sent["fields"]["x"]["inputFields"][0]["transformations"] = [{"type": "DIRECT"}]
    await tell(store, copy("a", [table("b", columnLineage=sent)], **says("select y from a")))
    assert await store.value("SELECT count(*) FROM store.statements") == 0


async def test_edges_join_only_the_runs_own_datasets(store):
    script = "insert into b (x, y) select a.x, c.y from a, c; insert into d (x) select x from a"
    declared = job_event("view", inputs=[dataset("b")], outputs=[dataset("v")], **says("select x from b"))
    await tell(store, model("a", "b", script), copy("c", "d", 2), declared)
    assert await columns(store) == {"a.x>b.x", "b.x>v.x"}


async def test_statements_below_a_run_outlast_a_prune_and_a_rebuild(store):
    await tell(
        store,
        copy("a", "b", 1, 5),
        statement(1, 2, 1, "create table b_new as select x from a"),
        statement(1, 3, 2, "insert into b_new (x) select wrong from a", "FAIL"),
        statement(1, 4, 3, "alter table b_new rename to b"),
        model("b", "c", "select y from b", 5, 6),
        model("b", "c", "select * from b", 6, 90),
    )
    assert await columns(store) == {"a.x>b.x", "b.x>c.x"}
    await run_prune(store, moment(60))
    assert await store.value("SELECT count(*) FROM store.statements") == 3
    await assert_as_from_scratch(store)
    await run_rebuild(store)
    assert await columns(store, "true") == {"a.x>b.x", "b.x>c.x"}


async def test_a_statement_is_parsed_once_and_its_literals_make_no_new_version(store, monkeypatch):
    parsed, parse = [], parser.Parser.parse
    monkeypatch.setattr(parser.Parser, "parse", lambda *given: parsed.append(given[1]) or parse(*given))
    for first in (0, 250):  # more than are read at once
        runs = range(first + 1, first + 251)
        await store.write(*(model("a", "b", f"select x from a where y = {n % 120}", n, n % 60) for n in runs))
    assert len(parsed) == len(set(parsed)) == 120
    assert await columns(store, "true") == {"a.x>b.x", "a.y>b."}
    assert await store.value("SELECT count(*) FROM store.job_versions") == 1


@pytest.fixture
def no_time_in_a_pass(monkeypatch):
    """To its parser, every statement is a slow one."""
    hasty = parser.Parser(seconds=0.01)
    monkeypatch.setattr(hasty, "parse", lambda *_: parser.Parser.parse(hasty, SLOW, []))
    monkeypatch.setattr(reading, "_quick_parser", lambda: hasty)


async def test_one_pass_gives_the_columns_of_a_new_statement(store):
    await store.write_facts(model("a", "b", "select x from a"))
    await store.projecting.call(projector.project)
    assert await columns(store) == {"a.x>b.x"}
    assert not await store.projecting.call(projector.project)


async def test_a_statement_too_slow_for_a_pass_is_read_after_it(store, no_time_in_a_pass):
    await store.write_facts(model("a", "b", "select x from a"))
    await store.projecting.call(projector.project)
    assert await store.value("SELECT count(*) FROM lineage.dataset_edges") == 1
    assert await columns(store) == set()
    await store.projecting.call(projector.drain)
    assert await columns(store) == {"a.x>b.x"}


async def test_a_pass_reads_what_it_has_time_for_and_the_rest_follow(store, monkeypatch):
    monkeypatch.setattr(reading, "_SECONDS_OF_A_PASS", 0)
    await store.write_facts(*(model("a", f"t{n}", f"select x{n} from a", n) for n in range(1, 251)))
    await store.projecting.call(projector.project)
    assert len(await columns(store)) == 1
    await store.projecting.call(projector.drain)
    assert await columns(store) == {f"a.x{n}>t{n}.x{n}" for n in range(1, 251)}


@pytest.mark.parametrize("dialect", ["9" * 400 + ".5", "9" * 5000, "null", '["mysql"]', '"my\\u0073ql"'])
async def test_a_dialect_may_be_anything(store, dialect):
    event = copy("a", "b", job_facets={"sql": facet(query="select x from a", dialect="?")})
    await store.write(json.dumps(event).replace('"?"', dialect).encode())
    assert await columns(store) == {"a.x>b.x"}


async def test_a_statement_whose_event_goes_while_it_is_read_is_not_kept(store, no_time_in_a_pass):
    await store.write_facts(model("a", "b", "select x from a"))
    await store.projecting.call(projector.project)
    wanted = await store.projecting.call(reading.claim)
    (read,) = await reading.parse(wanted)
    await store.connection.execute("SELECT store.delete_events(ARRAY(SELECT id FROM store.runs), '{}')")
    await store.projecting.call(partial(reading.save, wanted=wanted, done=[read]))
    assert read.outline
    assert await store.value("SELECT count(*) FROM store.statements") == 0


async def test_one_statement_for_many_kinds_of_store_is_claimed_for_each(store, no_time_in_a_pass):
    kinds = range(1, 2 * reading._AT_ONCE)
    await store.write_facts(
        *(copy("a", [dataset("b", f"kind{n}://db")], n, n, **says("select x from a")) for n in kinds)
    )
    await store.projecting.call(projector.project)
    claimed = [each for _ in range(3) for each in await store.projecting.call(reading.claim)]
    assert sorted(each.scheme for each in claimed) == sorted(f"kind{n}" for n in kinds)


async def test_a_run_that_waited_for_one_statement_does_not_age_the_next(store, no_time_in_a_pass):
    await store.write_facts(model("a", "b", "select x from a", 1, 0))
    await store.projecting.call(projector.project)
    await store.connection.execute("UPDATE store.unread_statements SET queued_at = now() - interval '1 hour'")
    await store.projecting.call(reading.read_some)

    await store.write_facts(model("a", "b", "select y from a", 1, 1))
    await store.projecting.call(projector.project)

    received = await store.value("SELECT max(received_at) FROM store.events")
    assert await store.value("SELECT min(queued_at) FROM store.unread_statements") >= received


async def test_a_statement_past_a_limit_costs_only_itself(store, monkeypatch):
    hasty = parser.Parser(seconds=0.2)
    monkeypatch.setattr(reading, "_parser", lambda: hasty)
    long = "select x from a" + " " * parser.MOST_CHARACTERS
    await store.write(model("a", "b", SLOW), model("a", "c", long, 2), model("a", "d", "select x from a", 3))
    assert await columns(store) == {"a.x>d.x"}
    problems = await ask(store, "SELECT problem FROM store.statements ORDER BY 1")
    assert problems == ["too long", "too slow", None]

    hasty.parse("select 1", [])
    hasty._process.kill()
    assert outline.decode_outline(hasty.parse("select 1", []).outline).actions
    hasty.close()


@pytest.mark.parametrize("seed", range(3))
async def test_any_order_gives_the_same_edges(store, seed):
    dice, events = Random(seed), []
    for run in range(1, 16):
        target, (one, other) = dice.choice("bcde"), dice.sample("abcde", 2)
        query = dice.choice(
            [
                f"select * from {one}",
                f"select x, y as z from {one}",
                f"select {one}.*, w from {one} join {other} using (x)",
                f"insert into {target} select * from {one} where x > 1",
            ]
        )
        end, output = dice.choice(["COMPLETE"] * 4 + ["FAIL", "START"]), dataset(target)
        if dice.random() < 0.15:
            output = table(target, columnLineage=from_columns(v=one))
        events.append(
            copy([one, other], [output], run, dice.randrange(50), end, f"make {target}", **says(query))
        )
    events += [schema(name, dice.sample("wxyz", 2), dice.randrange(50)) for name in "aab"]
    for event in events:
        await store.write(event)
    await assert_as_from_scratch(store)
    found = await columns(store)
    await store.clear()
    await store.write(*events)
    assert await columns(store) == found != set()


async def test_dbt_models_whose_sql_is_in_child_runs(store):
    events = [json.loads(line) for line in platform.events()]
    await store.write(*(each for each in events if each["job"]["name"].startswith("model.shop.")))
    found = await columns(store, "is_current AND target_field IS NOT NULL")
    assert {each.replace("shop.", "").replace("analytics.", "") for each in found} == {
        *(
            f"landing.orders.{each}>stg_orders.{each}"
            for each in ("order_id", "customer_id", "country", "usd")
        ),
        *(f"landing.revenue.{each}>revenue_report.{each}" for each in ("country", "revenue")),
        *(f"stg_orders.{each}>customer_value.{each}" for each in ("customer_id", "country")),
        "stg_orders.usd>customer_value.value",
    }
