import asyncio
import json
from datetime import UTC, datetime

from ingester.operations import rebuild, stored_events
from ingester.store.connection import connected
from tests import platform as real
from tests.operations.test_prune import NEW, NOT_HISTORY, OLD, dangling, run_prune
from tests.store.platform import platform, schema
from tests.support.events import at, dataset, facet, run_event, run_id
from tests.support.rig import Process, environment_with, run_command
from tests.support.store import fingerprints, open_store
from tests.support.waiting import eventually

ARRIVALS = "SELECT event_id, received_at, kafka_offset FROM lineage.events ORDER BY event_id"
SECRET = "mysql://baker:pretzel42@till.example:3306"
WRONG = """
    UPDATE store.facets SET normal = NULL, deleted = NOT deleted;
    UPDATE store.events SET warnings = '{stale}', failed_tests = '{stale}', run_facets = NULL,
        run_id = CASE WHEN event_type = 'COMPLETE' THEN gen_random_uuid() ELSE run_id END;
    UPDATE store.packs SET producer = 'x';
    UPDATE store.runs SET types = 63, parent_run_id = gen_random_uuid(), event_count = 9;
    UPDATE store.run_datasets SET lifecycle = 1, run_id = gen_random_uuid();
    UPDATE store.run_versions SET version = 'wrong';
    UPDATE store.job_version_datasets SET is_output = NOT is_output;
    UPDATE store.job_versions SET first_seen = '1999-01-01';
    UPDATE store.jobs SET last_seen = now(), first_seen = '1999-01-01', parent = ARRAY[
        '2030-01-01T00:00:00.000000Z0' || repeat('a', 32), 'no', 'parent'];
    UPDATE store.datasets SET last_seen = now(), facets = replace(facets::text, '2024-', '2025-')::jsonb;
    UPDATE store.job_edges SET last_seen = now();
    UPDATE store.facet_history SET last_seen = now(), first_read = now(), last_read = now(),
        is_written = true;
    UPDATE store.run_evidence SET flags = 0, source_facets = '{}';
    UPDATE store.outputs SET is_current = NOT is_current, is_write = NOT is_write, is_only = NOT is_only;
    UPDATE store.output_sources SET evidence = evidence || '?';
    UPDATE store.output_columns SET source_field = 'wrong';
    UPDATE store.output_intervals SET until = '1999-01-01';
    UPDATE store.node_states SET written_at = now(), dropped_at = now();
    UPDATE store.node_schemas SET is_current = NOT is_current;
    UPDATE store.failed_runs SET is_cause = NOT is_cause;
    UPDATE store.fields SET type = 'wrong';
    UPDATE store.column_edges SET source_field = 'wrong';
    UPDATE store.facet_edges SET source_id = target_id;
    UPDATE store.test_results SET test_id = gen_random_uuid();
    INSERT INTO store.aliases SELECT alias_id, dataset_id, 7, 'TABLE' FROM store.aliases;
"""


async def run_rebuild(store, report=lambda _: None, masks=False):
    async with connected(store.settings) as connection:
        await rebuild.start(connection, store.settings if masks else None)
        return await rebuild.finish(connection, report, store.settings if masks else None)


async def derived_tables(store):
    tables = await store.rows("SELECT tablename FROM pg_tables WHERE schemaname = 'store'")
    return (
        {each["tablename"] for each in tables}
        - NOT_HISTORY
        - {"events", "event_counts", "packs", "name_rules", "annotations"}
    )


async def state(store):
    """What readers see, and how many rows lie behind it."""
    tables = await derived_tables(store)
    sizes = {f"store.{each}": await store.value(f"SELECT count(*) FROM store.{each}") for each in tables}
    return await fingerprints(store.connection) | sizes | {"arrivals": await store.rows(ARRIVALS)}


async def test_rows_that_were_deleted_come_back(store):
    await store.write(*real.events(), *platform("new", NEW, 1))
    expected = await state(store)
    for table in await derived_tables(store):
        await store.connection.execute(f"DELETE FROM store.{table}")

    rebuilt = await run_rebuild(store)

    assert rebuilt == (len(expected["arrivals"]), 0)
    assert await state(store) == expected
    assert await rebuild.pending(store.connection) is None


async def test_rows_that_are_wrong_are_fixed_and_rows_of_no_event_go(store):
    await store.write(*platform("new", NEW, 1)[::2])
    await store.write(*platform("new", NEW, 1)[1::2])
    expected = await state(store)
    kept = await store.value("SELECT array_agg(id) FROM store.events")
    await store.write(*platform("invented", NEW, 10))
    await store.connection.execute("DELETE FROM store.events WHERE id <> ALL ($1)", kept)
    await store.connection.execute(WRONG)

    await run_rebuild(store)

    assert await state(store) == expected


async def test_what_pruned_events_left_behind_stays(store):
    wide = {"inputs": [dataset(f"in{n}") for n in range(7)], "outputs": [dataset("old/path")]}
    docs = {"documentation": facet(description="Bakes")}
    await store.write(*platform("old", OLD, 1), run_event(run=5, time=OLD, job_facets=docs, **wide))
    await store.write(run_event(run=6, time=NEW, **wide))
    await run_prune(store)
    expected = await state(store)
    assert await store.value("SELECT first_seen FROM lineage.jobs") == datetime(2020, 1, 1, tzinfo=UTC)
    for view in (
        "dataset_aliases",
        "dataset_fields",
        "quality_assertions",
        "lifecycle_changes",
        "job_facets",
    ):
        assert expected[view][0], view
    await store.connection.execute("UPDATE store.facets SET normal = NULL; DELETE FROM store.fields")

    await run_rebuild(store)

    assert await state(store) == expected


async def test_a_facet_of_a_pruned_event_still_beats_an_older_one_of_a_run_that_stays(store):
    def reads(type, run, day, said=None):
        facets = {"documentation": facet(description=said)} if said else {}
        return run_event(type, run, f"2020-01-{day:02}T00:00:00Z", inputs=[dataset("rye", facets=facets)])

    await store.write(
        reads("COMPLETE", 1, 1),
        reads("START", 2, 2, "old"),
        reads("COMPLETE", 3, 3, "new"),
        reads("COMPLETE", 2, 20),
    )
    assert (await run_prune(store, datetime(2020, 1, 10, tzinfo=UTC)))["runs"] == 2

    await run_rebuild(store)

    assert await store.value("SELECT description FROM lineage.datasets") == "new"


async def test_events_keep_their_ids_whatever_the_settings_or_postgres_make_of_them(database_url):
    odd = run_event(
        run_facets={"oven": facet(degrees="NUMBER", password="rye")}, inputs=[dataset("a", SECRET)]
    )
    async with open_store(database_url, mask=False) as store:
        await store.write(json.dumps(odd).replace('"NUMBER"', "2.2e2").encode(), {**odd, "producer": None})
        expected = await state(store)
        await store.connection.execute("DELETE FROM store.runs")

        strict = {"validation": "strict", "max_event_bytes": 9, "drop_facets": "oven", "ignore_jobs": "*"}
        result = run_command("rebuild", database_url=database_url, **strict)

        assert result.stdout == "Derived the rows of 2 events again.\nAll rows are up to date.\n"
        assert "Rebuilding: " in result.stderr
        assert await state(store) == expected
        assert await dangling(store) == 0


async def test_an_event_that_cannot_be_read_hurts_only_its_run(store):
    await store.write(*(run_event(run=n, job=f"job {n}", outputs=[dataset(f"d{n}")]) for n in range(3)))
    expected = await store.rows("SELECT * FROM lineage.run_outputs ORDER BY run_id")
    await store.connection.execute("UPDATE store.events SET length = 9 WHERE run_id = $1", run_id(1))
    await store.connection.execute("DELETE FROM store.run_datasets WHERE run_id <> $1", run_id(1))

    assert await run_rebuild(store) == (3, 1)
    assert await store.rows("SELECT * FROM lineage.run_outputs ORDER BY run_id") == expected


async def test_a_long_run_is_read_in_portions_and_never_looks_different(store, monkeypatch):
    monkeypatch.setattr(stored_events, "_PORTION_BYTES", 4000)
    sent = [dataset("stream", facets={"version": facet(datasetVersion=str(n))}) for n in range(60)]
    await store.write(*(run_event("RUNNING", 1, at(n), outputs=[each]) for n, each in enumerate(sent)))
    look = "SELECT event_count, versions FROM lineage.runs JOIN lineage.run_outputs USING (run_id)"
    expected, portions, make = await store.rows(look), [], stored_events.StoredEvents._rows
    monkeypatch.setattr(
        stored_events.StoredEvents, "_rows", lambda *given: portions.append(1) or make(*given)
    )

    rebuilding = asyncio.ensure_future(run_rebuild(store))
    while not rebuilding.done():
        assert await store.rows(look) == expected
        await asyncio.sleep(0.01)

    assert await rebuilding == (60, 0)
    assert len(portions) > 5
    assert await store.rows(look) == expected


async def test_a_batch_waits_only_if_it_names_a_run_that_is_being_derived(store, monkeypatch):
    await store.write(run_event("START", 1, OLD, inputs=[dataset("flour")]))
    loop, make, writing = asyncio.get_running_loop(), stored_events.StoredEvents._rows, []

    async def meanwhile():
        await store.write_facts(run_event(run=2, time=NEW))
        ending = run_event("COMPLETE", 1, NEW, outputs=[dataset("loaves")])
        writing.append(asyncio.ensure_future(store.write_facts(ending)))
        await eventually(
            lambda: store.value("SELECT true FROM pg_locks WHERE NOT granted"), "the batch to wait"
        )

    def interrupted(*given):
        if not writing:
            asyncio.run_coroutine_threadsafe(meanwhile(), loop).result()
        return make(*given)

    monkeypatch.setattr(stored_events.StoredEvents, "_rows", interrupted)
    await run_rebuild(store)

    assert len((await writing[0]).stored) == 1
    assert await store.value("SELECT array_agg(event_count ORDER BY run_id) FROM lineage.runs") == [2, 1]
    assert await store.value("SELECT count(*) FROM lineage.dataset_edges") == 1


async def test_it_runs_beside_workers_and_other_rebuilds(store, database_url, monkeypatch):
    def events(number):
        output = dataset(f"d{number % 7}", facets={"schema": schema(f"field{number % 3}")})
        return [
            run_event("RUNNING", number % 9, at(number), inputs=[dataset(f"in{number}")], outputs=[output])
        ]

    await store.write(*(each for number in range(20) for each in events(number)))
    rebuilding, sent = asyncio.gather(run_rebuild(store), run_rebuild(store)), 20
    while not rebuilding.done():
        await store.write(*events(sent := sent + 1))
        await asyncio.sleep(0.05)
    assert any(await rebuilding)
    found = await fingerprints(store.connection)

    await store.clear()
    await store.write(*(each for number in range(sent + 1) if number != 20 for each in events(number)))
    assert found == await fingerprints(store.connection)


async def test_it_resumes_after_kill_9(store, database_url, tmp_path):
    await store.write(*(run_event(run=n, outputs=[dataset("loaves")]) for n in range(700)))
    expected = await state(store)
    await store.connection.execute("UPDATE store.runs SET event_count = 9")

    async def is_waiting():
        return await store.value("SELECT events_done = 500 AND next_id > $1 FROM store.rebuild", run_id(0))

    async with connected(store.settings) as holder, holder.transaction():
        await holder.execute("SELECT FROM store.runs WHERE id = $1 FOR UPDATE", run_id(600))
        first = Process(["rebuild"], environment_with(database_url=database_url), tmp_path / "log")
        await eventually(is_waiting, "the first runs to be done")
        first.kill()
    left = await rebuild.pending(store.connection)
    assert (left.step, left.events_left) == ("deriving runs", 200)

    reports = []
    assert await run_rebuild(store, reports.append) == (700, 0)
    assert (reports[0].step, reports[0].events_done) == ("deriving runs", 500)
    assert await state(store) == expected


async def test_masking_leaves_the_password_in_no_table(database_url):
    def events(run, time, name):
        source = {"namespace": SECRET, "name": f"{name}.tips"}
        facets = {
            "symlinks": facet(identifiers=[{**source, "name": f"{name}.alias", "type": "TABLE"}]),
            "columnLineage": facet(fields={"a": {"inputFields": [{**source, "field": "b"}]}}),
            "lifecycleStateChange": facet(lifecycleStateChange="RENAME", previousIdentifier=source),
        }
        parent = {"parent": facet(run={"runId": "nightly"}, job=source)}
        outputs = [dataset(name, facets=facets)]
        return [
            run_event(run=run, time=time, job=name, run_facets=parent, inputs=[source], outputs=outputs),
            run_event(run=f"no uuid {run}", time=time, job=name, namespace=SECRET),
        ]

    async def tables_with_it():
        tables = await store.rows("SELECT tablename FROM pg_tables WHERE schemaname = 'store'")
        holds = "SELECT count(*) FROM store.{tablename} t WHERE t::text LIKE '%pretzel42%'"
        return [each["tablename"] for each in tables if await store.value(holds.format(**each))]

    async with open_store(database_url) as store, open_store(database_url, mask=False) as careless:
        await store.write(*events(1, NEW, "new"))
        expected = await fingerprints(store.connection)
        await store.clear()
        await careless.write(*events(1, NEW, "new"))
        arrivals = "SELECT received_at, kafka_offset FROM lineage.events ORDER BY 2"
        arrived = await store.rows(arrivals)

        assert run_command("rebuild", "--mask", database_url=database_url).returncode == 0
        assert await fingerprints(store.connection) == expected
        assert await store.rows(arrivals) == arrived
        assert await tables_with_it() == []

        await careless.write(
            *events(2, OLD, "old"), run_event(run=3, time=NEW, job="old", inputs=[dataset("old")])
        )
        await run_prune(store)
        assert {"facets", "datasets", "jobs", "facet_history"} <= set(await tables_with_it())
        await run_rebuild(store, masks=True)
        assert await tables_with_it() == []
        assert await dangling(store) == 0
        assert await store.value("SELECT count(*) FROM lineage.dataset_aliases WHERE name = 'old'") == 1
