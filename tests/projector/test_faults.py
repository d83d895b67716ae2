"""Whatever happens to a pass, the catalog ends as the one made from scratch."""

import asyncio
from random import Random

import pytest

from ingester import projector
from ingester.operations.status.catalog import read_catalog
from ingester.projector.session import use_raw_values
from ingester.rules import currency
from ingester.store.connection import Unreachable, connect, connected
from tests.projector.generate import RULES, seeds, shuffled_batches, site
from tests.projector.scratch import TWINS, assert_as_from_scratch
from tests.projector.test_statements import model, schema
from tests.store.relations.build import ask, copy
from tests.store.relations.respell import apply
from tests.support.events import dataset, facet, run_event
from tests.support.store import fingerprints, open_store
from tests.support.waiting import eventually

STAGES = [each.name for each in projector._STAGES]
EDGES = "SELECT source_name || target_name FROM lineage.dataset_edges WHERE is_current ORDER BY 1"


def after(monkeypatch, name, fault):
    """Calls `fault(session, keys)` each time that this stage has done its work."""

    def faulty(stage):
        async def run(session, work, keys):
            await stage.run(session, work, keys)
            await fault(session, keys)

        return stage._replace(run=run)

    monkeypatch.setattr(projector, "_STAGES", [faulty(s) if s.name == name else s for s in projector._STAGES])


async def one_pass(store):
    async with connected(store.settings) as connection:
        await use_raw_values(connection)
        return await projector.project(connection)


async def queue_work_for_every_stage(store):
    """Whatever the generator made. SQL is parsed between passes, so an earlier run has the same."""
    tested = facet(assertions=[{"assertion": "unique", "success": False}])
    counted = {"outputStatistics": facet(rowCount=1)}
    output = dataset("tested", facets={"dataQualityAssertions": tested}, outputFacets=counted)
    await store.write(model("a", "earlier", "select x from a", 9001), schema("narrowed", "xy", 0))
    await store.write_facts(
        run_event(outputs=[output]), model("a", "later", "select x from a", 9002), schema("narrowed", "x", 1)
    )


async def half_projected(store):
    events = site(1)
    await store.write(*events[::2])
    await queue_work_for_every_stage(store)
    await store.write_facts(*events[1::2])
    return await fingerprints(store.connection)


async def test_a_pass_that_is_killed_at_any_stage_has_done_nothing(store, monkeypatch):
    async def kill(session, keys):
        await store.value("SELECT pg_terminate_backend($1, 60000)", session.connection.get_server_pid())

    before = await half_projected(store)
    for name in STAGES:
        with monkeypatch.context() as patch, pytest.raises(Unreachable):
            after(patch, name, kill)
            await one_pass(store)
    assert await fingerprints(store.connection) == before
    await store.catch_up()
    assert await fingerprints(store.connection) != before
    await assert_as_from_scratch(store)


async def test_a_pass_that_froze_between_preparing_a_statement_and_running_it_gives_way(store, monkeypatch):
    monkeypatch.setattr(projector, "_FROZEN_AFTER", 0.2)
    await store.write_facts(copy("a", "t"))
    frozen = await connect(store.settings)
    await frozen.execute("BEGIN; LOCK store.catalog_lock IN EXCLUSIVE MODE")
    await frozen.prepare("SELECT 1")

    await store.catch_up()

    assert await ask(store, EDGES) == ["at"]
    await eventually(frozen.is_closed, "its connection to end")


@pytest.mark.parametrize("name", STAGES)
async def test_a_frozen_pass_holds_up_no_batch_and_gives_way(store, monkeypatch, name):
    frozen, thaw, hurry = asyncio.Event(), asyncio.Event(), asyncio.Event()

    async def freeze(session, keys):
        if not frozen.is_set():
            assert await session.connection.fetchval("SHOW idle_in_transaction_session_timeout") == "20s"
            frozen.set()
            await hurry.wait()
            await session.connection.execute("SET LOCAL idle_in_transaction_session_timeout = '10ms'")
            await thaw.wait()

    events = site(1, runs=8)
    await queue_work_for_every_stage(store)
    await store.write_facts(*events[::2])
    after(monkeypatch, name, freeze)
    sleeper = asyncio.create_task(one_pass(store))
    await asyncio.wait_for(frozen.wait(), 60)

    await asyncio.wait_for(store.write_facts(*events[1::2]), 15)
    assert not await one_pass(store)
    hurry.set()
    await store.catch_up()
    thaw.set()
    with pytest.raises(Unreachable):
        await sleeper
    await assert_as_from_scratch(store)


@pytest.mark.parametrize("seed", seeds(0))
async def test_two_projectors_beside_two_writers_and_new_rules(store, shared_url, seed):
    dice, done = Random(seed), asyncio.Event()
    batches = shuffled_batches(site(seed, runs=60), dice, sizes=(1, 3))
    passes = []

    async def work():
        async with open_store(shared_url) as own:

            async def project():
                while not done.is_set():
                    passes.append(await own.projecting.call(projector.project))
                    await asyncio.sleep(dice.random() / 100)

            projecting = asyncio.create_task(project())
            for batch in batches:
                await own.write_facts(*batch)
                if sum(passes) < 2:  # new rules make passes of their own, and might leave these none
                    await eventually(lambda: own.value("SELECT count(*) = 0 FROM store.queue"), "a pass")
                elif dice.random() < 0.05:
                    await apply(own, dice.choice(RULES))
            done.set()
            await projecting

    await asyncio.gather(work(), work())
    assert sum(passes) > 1
    await store.catch_up()
    await assert_as_from_scratch(store)


async def test_a_dataset_that_a_rule_cannot_handle_is_reported_holds_up_no_other_and_recovers(
    store, monkeypatch
):
    await store.write(copy("a", "t", 1, 0), copy("a", "u", 2, 0, job="other"))
    bad, lives = await store.value("SELECT store.name_id('warehouse', 't')"), currency.lives

    def choking(attempts, *rest):
        if attempts[0].output.node_id == bad.bytes:
            raise KeyError("a secret")
        return lives(attempts, *rest)

    with monkeypatch.context() as patch:
        patch.setattr(currency, "lives", choking)
        await store.write_facts(copy("b", "t", 3, 5), copy("b", "u", 4, 5, job="other"))
        await store.projecting.call(projector.drain)
    assert await ask(store, EDGES) == ["at", "bu"]
    (warning,) = (await read_catalog(store.connection)).warnings()
    assert warning.startswith("the edges of 1 ")
    assert await ask(store, "SELECT error FROM store.projection_errors") == ["KeyError"]

    await store.write(copy("c", "t", 5, 9, job="third"))
    assert await ask(store, EDGES) == ["bt", "bu", "ct"]
    assert not list((await read_catalog(store.connection)).warnings())


@pytest.mark.parametrize("name", STAGES)
@pytest.mark.parametrize("seed", seeds(1))
async def test_what_a_stage_could_not_handle_is_made_good_later(store, monkeypatch, name, seed):
    async def choke(session, keys):
        if any(key[-1] % 2 for key in keys):
            raise KeyError

    events = sorted(site(seed, runs=12), key=lambda each: each["eventTime"])
    await store.write(*events[::2])
    with monkeypatch.context() as patch:
        after(patch, name, choke)
        await store.write_facts(*events[1::2])
        await store.projecting.call(projector.drain)

    await store.connection.execute(
        "UPDATE store.projection_errors SET failed_at = failed_at - interval '1 hour'"
    )
    await store.write(copy("", "", 99, job="unrelated"))
    await assert_as_from_scratch(store)


async def test_each_twin_has_the_columns_and_key_of_its_table(store):
    for twin in TWINS:
        columns = await ask(
            store,
            """SELECT attname, attnum = ANY (indkey) FROM pg_attribute JOIN pg_index ON indrelid = attrelid
               WHERE attrelid = $1::text::regclass AND indisprimary AND attnum > 0 AND NOT attisdropped
               ORDER BY attnum""",
            f"store.{twin.name}",
        )
        assert columns == [(name, place < twin.key) for place, name in enumerate(twin.row._fields)]
