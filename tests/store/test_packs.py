"""Payloads come back from their packs whatever their size, and a pack keeps no byte that no event needs."""

import asyncio
import random
from datetime import UTC, datetime, timedelta

import pytest

from ingester.store.packs import PACK_SIZE
from tests.operations.test_prune import NEW, OLD, dangling, run_prune
from tests.operations.test_rebuild import run_rebuild
from tests.support.events import dataset, facet, run_event
from tests.support.store import open_store

DAY = datetime(2020, 1, 1, tzinfo=UTC)
HOLDS = "SELECT count(*) FROM store.packs WHERE position(convert_to($1, 'UTF8') IN payloads) > 0"


def event(run, time=OLD, size=0):
    filler = random.Random(run).randbytes(size // 2).hex()
    counted = dataset("loaves") | {
        "outputFacets": {"outputStatistics": facet(rowCount=run), "é": facet(text=filler)}
    }
    return run_event("COMPLETE", run, time, outputs=[counted], run_facets={"own": facet(of=f"<{run}> ü")})


async def payloads(store):
    return [row["payload"] for row in await store.rows("SELECT payload FROM lineage.events ORDER BY run_id")]


async def assert_counts_are_right(store):
    counted = "SELECT * FROM lineage.count_events('0001-01-01Z', '10000-01-01Z') ORDER BY 1"
    assert await store.rows(counted) == await store.rows(
        "SELECT event_type, count(*) FROM lineage.events GROUP BY 1 ORDER BY 1"
    )


async def test_python_and_postgres_agree_on_the_size_of_a_pack(store):
    assert await store.value("SELECT store.pack_size()") == PACK_SIZE


@pytest.fixture(params=["as_migrated", "without_lz4"])
async def compression(request, store):
    if request.param == "without_lz4":
        await store.connection.execute("ALTER TABLE store.packs ALTER payloads SET COMPRESSION pglz")


async def test_payloads_and_facets_come_back_across_the_ends_of_packs(store, compression):
    (bare,) = store.arrivals([event(10)])
    room = PACK_SIZE - len(bare.event.payload)
    sizes = [*[5000] * 60, *range(room - 4, room + 6, 2), 3 * PACK_SIZE, 0]
    events = [event(run, size=size) for run, size in enumerate(sizes, 10)]

    await store.write(*events)

    assert await payloads(store) == events
    assert await store.value("SELECT array_agg(body ORDER BY run_id) FROM lineage.run_facets") == [
        each["run"]["facets"]["own"] for each in events
    ]
    assert await store.value(
        "SELECT array_agg(body ORDER BY run_id) FROM lineage.output_facets WHERE facet = 'é'"
    ) == [each["outputs"][0]["outputFacets"]["é"] for each in events]
    assert await dangling(store) == 0


async def test_a_duplicate_of_any_age_takes_no_room(store, compression):
    old = [
        event(1, "0001-01-01T00:00:00Z"),
        event(2, size=2 * PACK_SIZE),
        event(3, "9999-12-31T23:59:59.999999Z"),
    ]
    await store.write(*old)

    written = await store.write(*old, event(4))
    assert (written.duplicates, len(written.stored)) == (3, 1)
    packs = await store.value("SELECT count(*) FROM store.packs")
    assert (await store.write(*old)).duplicates == 3

    assert await store.value("SELECT count(*) FROM store.packs") == packs
    assert [await store.value(HOLDS, f"<{run}>") for run in (1, 2, 3, 4)] == [1, 1, 1, 1]
    assert await store.value("SELECT array_agg(event_count) FROM lineage.runs") == [1, 1, 1, 1]
    assert await payloads(store) == [*old, event(4)]
    assert await dangling(store) == 0


async def test_workers_that_race_store_each_event_once(store, database_url):
    events = [event(number, (DAY + timedelta(hours=number)).isoformat()) for number in range(96)]

    async def ingest(size):
        async with open_store(database_url) as worker:
            return sum(
                [len((await worker.write(*events[at : at + size])).stored) for at in range(0, 96, size)]
            )

    await asyncio.gather(ingest(4), ingest(6), ingest(8))

    assert await payloads(store) == events
    assert await store.value("SELECT max(event_count) FROM lineage.runs") == 1
    assert await dangling(store) == 0
    await assert_counts_are_right(store)


async def test_a_prune_blanks_what_it_removes_from_a_pack_that_stays(store, compression):
    events = [event(run, NEW if run % 3 == 0 else OLD, size=PACK_SIZE * (run == 4)) for run in range(1, 10)]
    await store.write(*events)

    assert (await run_prune(store))["runs"] == 6

    assert await payloads(store) == events[2::3]
    assert [run for run in range(1, 10) if await store.value(HOLDS, f"<{run}>")] == [3, 6, 9]
    assert await dangling(store) == 0
    await assert_counts_are_right(store)


async def test_masking_leaves_no_secret_in_a_pack_and_makes_two_copies_one(database_url, compression):
    secret = run_event(time=OLD, run_facets={"oven": facet(password="pretzel42")})
    async with open_store(database_url, mask=False) as store:
        await store.write(secret, event(2))
    async with open_store(database_url) as store:
        await store.write(secret)
        assert (len(await payloads(store)), await store.value(HOLDS, "pretzel42")) == (3, 1)

        await run_rebuild(store, masks=True)

        assert (len(await payloads(store)), await store.value(HOLDS, "pretzel42")) == (2, 0)
        assert await store.value("SELECT array_agg(event_count) FROM lineage.runs") == [1, 1]
        await assert_counts_are_right(store)


async def test_counts_between_any_two_times_are_exact(store):
    await store.write(*(event(minute, (DAY + timedelta(minutes=minute)).isoformat()) for minute in range(60)))
    for since, until in ((0, 60), (15, 45), (7, 45), (15, 16)):
        bounds = (DAY + timedelta(minutes=each) for each in (since, until))
        assert await store.value("SELECT count FROM lineage.count_events($1, $2)", *bounds) == until - since


async def test_a_long_runs_facets_are_the_latest_of_each_name_and_need_few_events(store):
    def beat(second):
        facets = {f"every {n}": facet(second=second) for n in (1, 7, 500) if second % n == 0}
        return run_event("RUNNING", 1, (DAY + timedelta(seconds=second)).isoformat(), run_facets=facets)

    seconds, sent = random.Random(1).sample(range(200), 200), []
    while some := seconds[len(sent) : len(sent) + 13]:
        await store.write_facts(*map(beat, some))
        sent += some
        found = await store.rows("SELECT facet, body -> 'second' AS second FROM lineage.run_facets")
        latest = {f"every {n}": max(own) for n in (1, 7, 500) if (own := [s for s in sent if s % n == 0])}
        assert {row["facet"]: row["second"] for row in found} == latest

    assert await store.value("SELECT cardinality(facet_events) FROM store.runs") == 3


async def test_events_that_come_one_by_one_share_packs(store):
    events = [event(run, OLD if run % 5 else NEW, size=3000) for run in range(1, 41)]
    for run, each in enumerate(events):
        each["run"]["facets"] |= {f"name {run % 7}": facet(n=run), "a": facet()} if run % 3 else {}
        await store.write_facts(each, events[0])

    assert await store.value("SELECT count(*) FROM store.packs") < 8
    sent = """SELECT jsonb_object_agg(facet, body) AS facets FROM lineage.run_facets
              GROUP BY run_id ORDER BY run_id"""
    assert await store.rows(sent) == [{"facets": each["run"]["facets"]} for each in events]
    await run_prune(store)
    await store.write(event(99, NEW))
    assert await payloads(store) == [*events[4::5], event(99, NEW)]
    assert await dangling(store) == 0
