"""Periods: when they are opened, that no answer depends on them, and how a prune drops them."""

import asyncio
from contextlib import aclosing
from datetime import UTC, datetime, timedelta

import pytest

from ingester.operations.prune import prune
from ingester.store.connection import connected
from tests import platform as real
from tests.operations.test_prune import CUTOFF, NEW, OLD, dangling_facets, run_prune, table_sizes
from tests.operations.test_rebuild import run_rebuild
from tests.support.events import dataset, facet, job_event, run_event, run_id
from tests.support.store import fingerprints, open_store

DAY = datetime(2020, 1, 1, tzinfo=UTC)


def event(run, time=OLD, type="COMPLETE"):
    counted = dataset("loaves", facets={"note": facet(of=run)}) | {
        "outputFacets": {"outputStatistics": facet(rowCount=run)}
    }
    return run_event(type, run, time, outputs=[counted], run_facets={"own": facet(of=run), "all": facet(n=1)})


async def open_period(store, time=OLD):
    assert await store.value("SELECT store.open_period($1, 0)", time) is None


async def periods(store):
    return [
        tuple(each.values()) for each in await store.rows("SELECT starts, ends FROM store.periods ORDER BY 1")
    ]


async def loose(store):
    return await store.value("SELECT count(*) FROM store.events")


async def payloads(store):
    return [
        row["payload"]
        for row in await store.rows("SELECT payload FROM lineage.events ORDER BY run_id, event_time")
    ]


async def assert_counts_are_right(store):
    counted = "SELECT * FROM lineage.count_events('0001-01-01Z', '10000-01-01Z') ORDER BY 1"
    assert await store.rows(counted) == await store.rows(
        "SELECT event_type, count(*) FROM lineage.events GROUP BY 1 ORDER BY 1"
    )


async def test_a_busy_day_gets_a_period_and_wild_times_get_none(database_url):
    wild = [
        "0001-01-01T00:00:00Z",
        "9999-12-31T23:59:59Z",
        *(f"{year}-05-05T05:00:00Z" for year in range(1970, 2019)),
    ]
    async with open_store(database_url, partition_after=10) as store:
        for number, time in enumerate(wild, 100):
            await store.write(event(number, time))
        assert await periods(store) == []

        for first in range(0, 40, 10):
            await store.write(*map(event, range(first, first + 10)))

        assert await periods(store) == [(DAY, DAY + timedelta(days=1))]
        assert await loose(store) == len(wild) + 10
        assert await store.value("SELECT count(*) FROM lineage.events") == len(wild) + 40
        await assert_counts_are_right(store)


@pytest.mark.parametrize(
    "time", ["0001-01-01T00:00:00Z", "1970-01-01T00:00:00Z", "9999-12-31T23:59:59.999999Z"]
)
async def test_any_day_can_have_a_period(store, time):
    await open_period(store, time)
    await store.write(event(1, time))
    assert (await loose(store), await payloads(store)) == (0, [event(1, time)])


async def test_periods_grow_longer_as_they_grow_many_and_never_overlap(store):
    for day in [*range(36), 50, 45, 46, 36]:
        await open_period(store, (DAY + timedelta(days=day)).isoformat())

    found = [((starts - DAY).days, (ends - DAY).days) for starts, ends in await periods(store)]
    assert found == [*((day, day + 1) for day in range(36)), (36, 44), (45, 50), (50, 58)]


async def test_periods_stay_a_day_long_where_prunes_keep_ninety_days(store):
    await run_prune(store, DAY - timedelta(days=50))
    for day in range(40):
        await open_period(store, (DAY + timedelta(days=day)).isoformat())

    assert {ends - starts for starts, ends in await periods(store)} == {timedelta(days=1)}


async def test_every_relation_is_the_same_with_periods_as_without(database_url):
    async with open_store(database_url, partition_after=0) as store:
        await store.write(*(events := real.events()))
        assert await periods(store) == []
        expected = await fingerprints(store.connection)
        times = await store.value(
            "SELECT array_agg(DISTINCT date_trunc('hour', event_time)::text) FROM store.events"
        )
        await store.clear()
        for time in times:
            await open_period(store, time)

        await store.write(*events)

        assert await loose(store) == 0
        assert await fingerprints(store.connection) == expected
        await store.connection.execute("UPDATE store.period_facets SET normal = NULL; DELETE FROM store.runs")
        await run_rebuild(store)
        assert (await loose(store), await fingerprints(store.connection)) == (0, expected)


async def test_a_duplicate_is_found_whether_it_first_came_before_its_period_or_after(store):
    await store.write(event(1))
    await open_period(store)
    await store.write(event(2))

    written = await store.write(event(1), event(2), event(3))

    assert (written.duplicates, len(written.stored)) == (2, 1)
    assert await store.value("SELECT array_agg(event_count) FROM lineage.runs") == [1, 1, 1]
    assert await payloads(store) == [event(1), event(2), event(3)]


async def test_workers_that_race_with_the_opening_of_periods_store_each_event_once(store, database_url):
    events = [event(number, (DAY + timedelta(hours=number)).isoformat()) for number in range(96)]

    async def ingest():
        async with open_store(database_url) as worker:
            return sum([len((await worker.write(*events[at : at + 2])).stored) for at in range(0, 96, 2)])

    await asyncio.gather(ingest(), ingest(), ingest())

    assert len(await periods(store)) == 4
    assert await payloads(store) == events
    assert await store.value("SELECT max(event_count) FROM lineage.runs") == 1
    await assert_counts_are_right(store)


async def test_events_stay_loose_if_a_period_cannot_be_opened(store, caplog):
    await store.connection.execute("CREATE TABLE store.period_facets_20200101 ()")

    await store.write(*map(event, range(4)))
    await store.write(event(4))

    assert (await periods(store), await loose(store)) == ([], 5)
    assert caplog.text.count("Cannot make partitions for 2020-01-01") == 1


async def test_a_prune_drops_a_period_and_keeps_the_runs_that_outlive_it(store):
    staying = [event(1, OLD, "START"), event(1, NEW, "RUNNING"), event(2, NEW)]
    await store.write(*staying)
    expected = await payloads(store), await store.rows("SELECT * FROM lineage.run_facets ORDER BY 1, 2")
    await store.clear()
    await open_period(store)
    await open_period(store, NEW)
    await store.write(*staying, job_event("plan", OLD), *map(event, range(10, 20)))

    removed = await run_prune(store)

    assert (removed["runs"], removed["other_events"], removed["periods"]) == (10, 1, 1)
    assert await store.value("SELECT to_regclass('store.period_events_20200101')") is None
    assert (
        await payloads(store),
        await store.rows("SELECT * FROM lineage.run_facets ORDER BY 1, 2"),
    ) == expected
    assert (await table_sizes(store))["facets"] == 7  # three each of their own, and the one that all have
    await assert_counts_are_right(store)


async def test_a_cutoff_inside_a_period_removes_exactly_what_is_older(store):
    await open_period(store)
    events = [event(number, (DAY + timedelta(minutes=20 * number)).isoformat()) for number in range(9)]
    await store.write(*events)

    removed = await run_prune(store, DAY + timedelta(minutes=70))

    assert (removed["runs"], removed["periods"]) == (4, 0)
    assert await payloads(store) == events[4:]
    assert (await table_sizes(store))["facets"] == 5 * 3 + 1
    await assert_counts_are_right(store)


async def test_a_facet_that_only_a_later_period_still_has_is_kept(store):
    def noted(run, time, note):
        return run_event(run=run, time=time, job_facets={"note": facet(text=note)})

    await open_period(store, NEW)
    events = [noted(1, OLD, "first"), noted(2, NEW, "first"), noted(3, "2024-01-01T01:00:00Z", "second")]
    for each in events:
        await store.write(each)

    await run_prune(store)

    assert await payloads(store) == events[1:]


async def test_a_worker_does_not_trust_its_memory_of_a_day_that_a_restore_has_undone(store):
    await open_period(store, NEW)
    await store.write(event(1, NEW, "START"))
    await store.connection.execute("UPDATE store.facets SET last_day = NULL")

    await store.write(event(1, NEW))

    assert await store.value("SELECT min(last_day) FROM store.facets") == datetime.fromisoformat(NEW)


async def test_runs_that_come_back_before_their_period_is_dropped_are_whole(store):
    await open_period(store)
    await store.write(*(event(run, OLD, type) for run in (1, 2, 3) for type in ("START", "RUNNING")))
    await store.write(event(4, OLD, "START"), event(4, NEW))

    async with connected(store.settings) as connection:
        steps = prune(connection, CUTOFF)
        assert await anext(steps) == ("runs", 3)
        written = await store.write(event(1, NEW), event(2, OLD, "START"), event(4, OLD, "START"))
        await store.write(event(2, NEW))
        async for _ in steps:
            pass

    assert (len(written.stored), written.duplicates, await periods(store)) == (2, 1, [])
    assert await payloads(store) == [
        event(1, NEW),
        *(each for run in (2, 4) for each in (event(run, OLD, "START"), event(run, NEW))),
    ]
    assert await store.rows("SELECT run_id::text, event_count FROM lineage.runs ORDER BY 1") == [
        {"run_id": str(run_id(run)), "event_count": count} for run, count in ((1, 1), (2, 2), (4, 2))
    ]
    assert await dangling_facets(store) == 0


async def test_a_prune_with_an_earlier_cutoff_spares_what_an_abandoned_one_had_not_reached(store):
    await open_period(store)
    await store.write(event(1), event(2, "2020-01-01T01:00:00Z"), plan := job_event("plan", OLD))
    async with connected(store.settings) as connection, aclosing(prune(connection, CUTOFF, 1)) as steps:
        assert await anext(steps) == ("runs", 1)

    await run_prune(store, DAY)

    assert await payloads(store) == [event(2, "2020-01-01T01:00:00Z"), plan]
    await store.write(event(3))
    assert (len(await periods(store)), await loose(store)) == (1, 0)


async def test_a_rebuild_does_not_bring_back_a_part_of_a_pruned_run(store):
    await store.write(event(1, OLD, "COMPLETE"))
    await open_period(store)
    await store.write(event(1, OLD, "START"))
    async with connected(store.settings) as connection, aclosing(prune(connection, CUTOFF)) as steps:
        assert await anext(steps) == ("runs", 1)

    await run_rebuild(store)

    assert await store.rows("SELECT state FROM lineage.runs") == []


async def test_a_rebuild_mends_events_in_their_period_unless_their_time_is_wrong(store):
    await open_period(store)
    await store.write(event(1), event(2))
    expected = await fingerprints(store.connection)
    await store.connection.execute(f"""
        UPDATE store.period_events SET warnings = '{{stale}}';
        UPDATE store.period_events SET event_time = event_time + '1 minute' WHERE run_id = '{run_id(2)}'""")

    await run_rebuild(store)

    assert (await loose(store), await fingerprints(store.connection)) == (1, expected)
    assert (await store.write(event(1), event(2))).duplicates == 2


async def test_a_long_reader_costs_a_prune_its_drop_and_nothing_else(store, caplog):
    await open_period(store)
    await store.write(*(staying := [event(1, OLD, "START"), event(1, NEW)]), *map(event, range(10, 30)))

    async with connected(store.settings) as reader, reader.transaction():
        await reader.execute("SELECT count(*) FROM lineage.events")
        removed = await run_prune(store)
        assert (removed["runs"], removed["periods"]) == (20, 0)
        assert (await payloads(store), (await table_sizes(store))["facets"]) == (staying, 4)

    assert "keeps old partitions from being dropped" in caplog.text
    assert await run_prune(store) == {"periods": 1}


async def test_masking_leaves_no_secret_in_a_period(database_url):
    secret = run_event(time=OLD, run_facets={"oven": facet(password="pretzel42")})
    async with open_store(database_url, mask=False) as store:
        await open_period(store)
        await store.write(secret)
    async with open_store(database_url) as store:
        await store.write(secret)
        assert len(await payloads(store)) == 2

        await run_rebuild(store, masks=True)

        assert len(await payloads(store)) == 1
        assert await store.value("SELECT count(*) FROM store.all_facets WHERE body::text ~ 'pretzel42'") == 0
        await assert_counts_are_right(store)


async def test_counts_between_any_two_times_are_exact(store):
    await store.write(*(event(minute, (DAY + timedelta(minutes=minute)).isoformat()) for minute in range(60)))
    for since, until in ((0, 60), (15, 45), (7, 45), (15, 16)):
        bounds = (DAY + timedelta(minutes=each) for each in (since, until))
        assert await store.value("SELECT count FROM lineage.count_events($1, $2)", *bounds) == until - since


async def test_one_column_of_each_large_table_is_in_all_its_unique_keys(store):
    """Citus, and any other way to spread a table over servers, needs that."""
    columns = dict.fromkeys(("events", "period_events", "facets", "period_facets", "runs"), "id")
    columns |= dict.fromkeys(("run_datasets", "run_versions", "job_version_runs"), "run_id")
    for table, column in columns.items():
        assert await store.value(
            "SELECT bool_and(attnum = ANY (indkey[:indnkeyatts - 1])) FROM pg_index, pg_attribute "
            "WHERE indisunique AND indrelid = $1::text::regclass AND (attrelid, attname) = (indrelid, $2)",
            *(f"store.{table}", column),
        ), table
