import asyncio
import json
from collections import Counter
from contextlib import aclosing
from datetime import UTC, datetime

import asyncpg
import pytest

from ingester.model.events import Message
from ingester.model.letters import Letter
from ingester.observability import outage
from ingester.operations.prune import prune
from ingester.store.connection import connected
from tests.store.platform import RULES, platform, schema
from tests.store.relations.respell import apply
from tests.support.events import dataset, dataset_event, facet, run_event, run_id
from tests.support.rig import run_command
from tests.support.store import fingerprints, open_store
from tests.support.waiting import eventually

OLD, NEW = "2020-01-01T00:00:00Z", "2024-01-01T00:00:00Z"
CUTOFF = datetime(2022, 1, 1, tzinfo=UTC)
NOT_HISTORY = {
    *("migrations", "pruner", "positions", "gaps", "reader_limits", "rebuild", "rederived", "spared"),
    *("queue", "deferred", "projection_errors", "pruned_versions", "deleted_events", "traces"),
    *("incident_changes", "watermarks", "job_alarms", "leases", "notices", "deliveries"),
}


async def run_prune(store, cutoff=CUTOFF, step_size=2):
    removed = Counter()
    async with connected(store.settings) as connection:
        async for what, count in prune(connection, cutoff, step_size):
            removed[what] += count
    return +removed


async def table_sizes(store):
    """How many packs there are depends on the batches, so their bytes count."""
    tables = await store.rows("SELECT tablename FROM pg_tables WHERE schemaname = 'store'")
    names = {each["tablename"] for each in tables} - NOT_HISTORY
    sizes = {name: f"count(*) FROM store.{name}" for name in names} | {
        "packs": "sum(length(replace(convert_from(payloads, 'LATIN1'), ' ', ''))) FROM store.packs",
        "event_counts": "sum(count) FROM store.event_counts",
    }
    return {name: await store.value(f"SELECT {size}") for name, size in sizes.items()}


async def dangling(store, but_queued=False):
    """How many events lack their bytes, packs hold bytes of no event, and latest facets lack their copy.

    The facets of a new dataset have none until the pass that takes it from the queue."""
    counted = """
        SELECT (SELECT count(*) FROM store.packs FULL JOIN (
                    SELECT e.pack_id AS id, range_agg(bytes) AS needed
                    FROM store.events, store.extents(pack_id, start, length) e GROUP BY 1) n USING (id)
                WHERE used IS DISTINCT FROM needed)
             + (SELECT count(*) FROM store.facets FULL JOIN (
                    SELECT id, of_job, key, right(value, 32)::uuid
                    FROM (SELECT id, true AS of_job, facets FROM store.jobs
                          UNION ALL SELECT id, false, facets FROM store.datasets) o, jsonb_each_text(facets)
                ) AS latest (owner_id, of_job, name, wanted) USING (owner_id, of_job, name)
                WHERE id IS DISTINCT FROM wanted
                  AND NOT ($1 AND id IS NULL AND owner_id IN (SELECT unnest(name_ids) FROM store.queue)))"""
    return await store.value(counted, but_queued)


async def test_what_is_left_is_what_the_recent_events_alone_would_give(store):
    await apply(store, RULES)
    await store.write(*platform("new", NEW, 10))
    expected = await fingerprints(store.connection), await table_sizes(store)
    assert sum(map(bool, expected[1].values())) > 30
    await store.write(*platform("old", OLD, 1))

    removed = await run_prune(store)

    assert (await fingerprints(store.connection), await table_sizes(store)) == expected
    assert (removed["runs"], removed["other_events"], removed["jobs"]) == (2, 3, 3)
    assert await run_prune(store) == {}


async def test_pruned_events_can_come_back_whole(store):
    await store.write(*platform("old", OLD, 1))
    before = await fingerprints(store.connection)

    await run_prune(store)
    assert not any((await table_sizes(store)).values())

    await store.write(*platform("old", OLD, 1))
    assert await fingerprints(store.connection) == before


async def test_a_run_that_still_gets_events_stays_whole_with_its_edges(store):
    events = [*platform("old", OLD, 1)[:2], run_event("START", 1, OLD, "shares the id")]
    await store.write(*events, run_event("RUNNING", 1, NEW, "old.bake"))
    before = await fingerprints(store.connection)

    assert await run_prune(store) == {}
    assert await fingerprints(store.connection) == before


async def test_a_recent_run_keeps_the_edges_that_a_wider_old_run_shared(store):
    sides = {"inputs": [dataset(f"in{n}") for n in range(5)], "outputs": [dataset("out")]}
    await store.write(run_event("START", 1, OLD, **sides), run_event("COMPLETE", 1, NEW))
    expected = await store.rows("SELECT * FROM lineage.dataset_edges ORDER BY source_name")
    assert len(expected) == 5
    await store.write(run_event("START", 2, "2020-02-01T00:00:00Z", **sides))
    await store.write(run_event("COMPLETE", 2, "2020-03-01T00:00:00Z", inputs=[dataset("one more")]))

    await run_prune(store)

    assert await store.rows("SELECT * FROM lineage.dataset_edges ORDER BY source_name") == expected
    assert await run_prune(store) == {}


@pytest.mark.parametrize("level", ["repeatable read", "serializable"])
async def test_a_worker_that_could_not_see_a_prune_waits_and_says_what_to_change(store, level):
    name = await store.value("SELECT current_database()")
    await store.connection.execute(f"ALTER DATABASE \"{name}\" SET default_transaction_isolation = '{level}'")

    writing = asyncio.ensure_future(store.write(run_event()))
    await eventually(
        lambda: writing.done() or "default_transaction_isolation" in str(outage.problems()), "a refusal"
    )
    assert await store.value("SELECT count(*) FROM lineage.events") == 0

    await store.connection.execute(f'ALTER DATABASE "{name}" RESET default_transaction_isolation')
    assert len((await writing).stored) == 1


async def test_current_facets_stay_and_stale_edges_and_history_go(store):
    def bake(run, time, source, **facets):
        docs = {"documentation": facet(description="Bakes")} if time < NEW else None
        return run_event(
            "COMPLETE",
            run,
            time,
            inputs=[dataset(source)],
            outputs=[dataset("loaves", facets=facets)],
            job_facets=docs,
        )

    await store.write(
        bake(1, "2019-01-01T00:00:00Z", "oats", schema=schema("a")),
        bake(2, OLD, "rye", schema=schema("a", "b")),
        bake(3, NEW, "wheat"),
    )

    await run_prune(store)

    kept = await store.value("SELECT array_agg(run_id::text ORDER BY run_id) FROM lineage.runs")
    assert kept == [run_id(2), run_id(3)]  # the schema rests on the first
    assert await store.value("SELECT description FROM lineage.jobs") == "Bakes"
    assert await store.value("SELECT array_agg(field ORDER BY position) FROM lineage.dataset_fields") == [
        "a",
        "b",
    ]
    assert await store.rows("SELECT is_current FROM lineage.schema_history") == [{"is_current": True}]
    upstream = "SELECT name FROM lineage.upstream('warehouse', 'loaves', current => true)"
    assert await store.rows(upstream) == [{"name": "wheat"}]
    assert await store.value("SELECT array_agg(name ORDER BY name) FROM lineage.datasets") == [
        "loaves",
        "rye",
        "wheat",
    ]
    assert await store.value("SELECT count(*) FROM store.facets") == 2


async def test_a_live_dataset_keeps_its_canonical_name(store):
    await store.write(*platform("old", OLD, 1), dataset_event(dataset("old/path"), NEW))

    await run_prune(store)

    assert (
        await store.value("SELECT canonical_name FROM lineage.datasets WHERE name = 'old/path'")
        == "old.loaves"
    )


async def test_dead_letters_go_by_when_they_were_received(store):
    await store.writer.write_letters(
        [Letter("not_json", "$", Message("t", 0, n, None, b""), b"") for n in (0, 1)]
    )
    await store.connection.execute(
        "UPDATE store.dead_letters SET received_at = '2020-01-01' WHERE kafka_offset = 0"
    )

    assert await run_prune(store) == {"dead_letters": 1}
    assert await store.rows("SELECT kafka_offset FROM lineage.dead_letters") == [{"kafka_offset": 1}]


async def test_it_can_be_interrupted_after_any_step(store):
    await store.write(*platform("old", OLD, 1))
    while any((await table_sizes(store)).values()):
        async with connected(store.settings) as connection, aclosing(prune(connection, CUTOFF, 5)) as steps:
            async for _, count in steps:
                if count:
                    break
        assert await dangling(store) == 0
        assert await store.value("SELECT count(*) FROM store.runs") == await store.value(
            "SELECT count(*) FROM lineage.runs"
        )


async def test_it_leaves_alone_what_the_projector_has_yet_to_merge(store):
    await store.write(run_event(run=1, time=OLD), dataset_event(dataset("rye"), OLD))
    described = {"documentation": facet(description="Bakes")}

    async with connected(store.settings) as connection, aclosing(prune(connection, CUTOFF, 1)) as steps:
        assert await anext(steps) == ("runs", 1)
        await store.write_facts(run_event(run=2, time=OLD, job_facets=described), run_event(run=3, time=NEW))
        async for _ in steps:
            pass

    assert await store.value("SELECT description FROM lineage.jobs") == "Bakes"
    assert await dangling(store) == 0


async def test_racing_with_ingestion_of_the_same_facets_loses_nothing(store, database_url):
    def events(number, time):
        facets = {"schema": schema(f"field{number % 3}"), "note": facet(n=number)}
        return run_event(
            run=number * 2 + (time == NEW),
            time=time,
            outputs=[dataset(f"d{number % 5}", facets=facets)],
            run_facets={"note": facet(n=number)},
        )

    async def ingest(numbers):
        async with open_store(database_url) as worker:
            for number in numbers:  # each facet is first made old, then wanted again a little later
                await worker.write(events(number + 20, OLD), events(number, NEW))

    await store.write_facts(events(0, NEW))
    assert await dangling(store, but_queued=True) == 0
    workers = asyncio.gather(ingest(range(0, 200, 2)), ingest(range(1, 200, 2)))
    removed = Counter()
    while not workers.done():
        removed += await run_prune(store, step_size=50)
        assert await dangling(store, but_queued=True) == 0
    await workers
    removed += await run_prune(store, step_size=50)

    assert (removed["runs"], await dangling(store)) == (200, 0)
    payloads = [
        row["payload"] for row in await store.rows("SELECT payload FROM lineage.events ORDER BY run_id")
    ]
    assert payloads == [events(number, NEW) for number in range(200)]
    assert await store.value("SELECT count(*) FROM lineage.dataset_fields") == 5


async def test_a_later_prune_takes_over(store):
    await store.write(*platform("old", OLD, 1))
    async with connected(store.settings) as connection:
        first = prune(connection, CUTOFF, 1)
        await anext(first)
        await run_prune(store)
        with pytest.raises(asyncpg.RaiseError, match="another prune has taken over"):
            await anext(first)


async def test_the_command(store, database_url):
    await store.write(*platform("old", OLD, 1), run_event(run=9, time=datetime.now(UTC).isoformat()))

    def command(*arguments):
        return json.loads(
            run_command(
                "prune", "--older-than", "90d", "--json", *arguments, database_url=database_url
            ).stdout
        )

    assert command("--dry-run")["runs"] == 2
    assert await store.value("SELECT count(*) FROM lineage.runs") == 3
    assert command()["runs"] == 2
    assert await store.rows("SELECT run_id::text FROM lineage.runs") == [{"run_id": run_id(9)}]


async def test_six_months_are_not_taken_for_six_minutes(store, database_url):
    await store.write(run_event(time=OLD))

    result = run_command("prune", "--older-than", "6m", database_url=database_url)

    assert result.returncode == 2
    assert "minutes" in result.stderr
    assert await store.value("SELECT count(*) FROM lineage.runs") == 1
