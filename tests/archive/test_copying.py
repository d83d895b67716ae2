import asyncio
import itertools
import json
import os
import random
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psycopg2
import pyarrow.parquet as pq
import pytest

from ingester.archive import parquet, tidy
from ingester.archive.catalog import Archive
from ingester.archive.table import Change, Overtaken
from ingester.observability.errors import UserError
from ingester.operations.archive import copying, recall, source, spool, state
from ingester.store.connection import connected
from tests import platform as recorded
from tests.archive.support import CUTOFF, Killed, below, day, kill_after, timed_id, whole_run
from tests.store.platform import platform
from tests.support.events import dataset, facet, job_event, run_event, run_id

NEW = "2024-01-01T00:00:00Z"
FIRST = [*whole_run(1, 2), *whole_run(timed_id(2), 2, "slice"), *platform("old", day(3), 10)]
LATE = [
    run_event("START", 1, day(1), inputs=[dataset("yeast")]),  # moves its run to another day
    run_event("FAIL", timed_id(2), day(9), "slice", run_facets={"errorMessage": facet(message="blunt")}),
    run_event("START", timed_id(2), day(10), "slice"),  # another attempt, so its outcome is not its state
    *whole_run(3, 2),
    job_event("plan", day(2)),
]


async def test_the_tables_equal_the_views_past_every_size_in_the_code(site, monkeypatch):
    monkeypatch.setattr(source, "_ROWS", 50)
    monkeypatch.setattr(source, "_PACKS", 2)
    monkeypatch.setattr(parquet, "GROUP_BYTES", 100_000)
    monkeypatch.setattr(copying, "_COMMIT", 100)
    long = {"long": facet(text=random.Random(1).randbytes(200_000).hex() + "é🍞")}
    odd = [
        run_event("START", 1, day(1), "'\"\\\n‮{x}", run_facets=long),
        *(run_event("RUNNING", 1, day(n), "'\"\\\n‮{x}") for n in range(2, 6)),
        run_event("START", 2, "0001-01-01T00:00:00.5Z"),
        run_event("START", 3, "1969-12-31T23:59:59.999999Z"),
    ]
    await site.store.write(*recorded.events(), *odd, *platform("old", day(3), 10))
    before, now = await site.stored(arrival=True), datetime(2100, 1, 1, tzinfo=UTC)
    edges = await site.store.rows("SELECT * FROM lineage.column_edges WHERE is_current")

    written = await site.run(now, portion=30)

    assert site.archived(arrival=True) == before
    assert written["events"] == 390 > await site.count()
    copied = [{name: row[name] for name in edges[0]} for row in site.rows("column_edges")]
    assert len(copied) == len(edges) and all(each in copied for each in edges)
    events = Archive(site.settings)["events"]
    assert all(first == last for first, last in map(events.days_of, events.every_file()))
    assert str(events.iceberg.spec().fields[0].transform) == "day"
    columns = [
        each for table in Archive(site.settings).tables.values() for each in table.iceberg.schema().fields
    ]
    assert all(0 < len(each.doc) <= 255 for each in columns)  # Glue refuses a longer comment

    await site.store.write(*recorded.events(), *odd)
    assert (await site.run(now))["events"] == 0
    assert site.archived(arrival=True) == before


async def test_portions_share_a_file_and_a_commit_though_long_runs_reach_other_days(site):
    short = [event for run in range(10, 16) for event in whole_run(run, 1)]
    long = [run_event("RUNNING", 10, day(number)) for number in range(2, 9)]
    expected = await site.expected([*short, *long])
    await site.store.write(*short, *long)

    await site.run(portion=2)

    tables = Archive(site.settings)
    assert site.archived() == expected
    assert [len([*tables[name].every_file()]) for name in ("runs", "events")] == [1, 8]
    assert len(tables["events"].iceberg.snapshots()) == 1


async def test_a_run_that_is_destroyed_and_comes_again_during_a_copy_is_not_stored_twice(site, monkeypatch):
    async def twice(*arguments):
        async for ids in source.uncopied(*arguments):
            yield ids
            await site.prune(unarchived_too=True)
            await site.store.write(*whole_run(1, 2))
            yield ids

    await site.store.write(*whole_run(1, 2))
    with monkeypatch.context() as patch, pytest.raises(UserError, match="run this again"):
        patch.setattr(copying, "uncopied", twice)
        await site.copy()

    await site.run()
    assert (len(site.rows("runs")), len(site.rows("events"))) == (1, 2)


async def test_no_lock_is_held_while_the_store_is_read_or_written(site, monkeypatch):
    await site.store.write(*FIRST)
    await site.run()
    await site.store.write(*LATE)
    held = []

    def note_locks(real):
        def call(*arguments):
            with psycopg2.connect(site.variables["database_url"]) as other, other.cursor() as cursor:
                cursor.execute(
                    "SELECT (SELECT count(*) FROM store.runs) - count(*) "
                    "FROM (SELECT FROM store.runs FOR UPDATE SKIP LOCKED) free"
                )
                held.append(cursor.fetchone()[0])
            other.close()
            return real(*arguments)

        return call

    monkeypatch.setattr(parquet, "opened", note_locks(parquet.opened))
    monkeypatch.setattr(Change, "add", note_locks(Change.add))
    await site.copy()

    assert set(held) == {0}


async def test_only_what_is_old_moves(site):
    await site.store.write(*FIRST, *platform("new", NEW, 20), run_event("START", 30, day(1), "stream"))
    await site.store.write(run_event("RUNNING", 30, NEW, "stream"))

    assert (await site.run())["events"] == len(FIRST)

    assert await site.count() == 8
    assert {each["event_time"].year for each in site.rows("events")} == {2020}
    assert await site.store.value("SELECT count(*) FROM store.archived") == 0


async def test_late_events_and_runs_that_come_back_are_there_once(site, monkeypatch):
    monkeypatch.setattr(recall, "_BATCH", 1)
    monkeypatch.setattr(recall, "RUNS", 1)
    monkeypatch.setattr(spool, "_IN_MEMORY", 1)
    expected = await site.expected([*FIRST, *LATE])
    await site.store.write(*FIRST)
    await site.run()
    arrivals = site.archived(arrival=True)["events"]

    await site.store.write(*LATE, FIRST[0], FIRST[-1])
    assert (await site.run(portion=1))["events"] == len(LATE)

    assert site.archived() == expected
    assert all(each in site.archived(arrival=True)["events"] for each in arrivals)
    assert {
        each["first_event_at"].day for each in site.rows("run_inputs") if each["run_id"] == run_id(1)
    } == {1}


async def test_a_run_that_comes_back_keeps_what_its_relatives_told(site):
    family = [
        *whole_run(1, 2, "nightly"),
        run_event("FAIL", 2, day(2), "task", run_facets=below(1)),
        run_event("COMPLETE", 3, day(2, 11), "task", run_facets=below(1)),
        run_event("FAIL", 4, day(2), "other", run_facets=below(1)),
        run_event("COMPLETE", 5, day(3), "other"),
    ]
    late = [run_event("OTHER", 1, day(2), "nightly"), run_event("START", 2, day(2, 9), "task")]
    expected = await site.expected([*family, *late])
    assert sorted(each["failed_descendants"] for each in expected["runs"])[-1] == 1
    assert run_id(3) in [each["retried_by_run_id"] for each in expected["runs"]]

    for events in (family, late[1:], late[:1]):
        await site.store.write(*events)
        await site.run()
        assert await site.count() == 0

    assert site.archived() == expected


async def test_a_late_event_for_every_recorded_run_gives_the_rows_that_postgres_would(site):
    events = [*map(json.loads, recorded.events())]
    firsts = {each["run"]["runId"]: each for each in reversed(events)}
    late = [
        {name: each[name] for name in ("eventTime", "producer", "schemaURL")}
        | {"run": {"runId": id}, "job": {name: each["job"][name] for name in ("namespace", "name")}}
        for id, each in firsts.items()
    ]
    expected, now = await site.expected([*events, *late]), datetime(2100, 1, 1, tzinfo=UTC)

    for some in (events, late):
        await site.store.write(*some)
        await site.run(now)

    assert site.archived() == expected


async def test_a_parent_that_ends_after_the_cutoff_is_judged_with_its_children(site):
    await site.store.write(
        run_event("START", 1, day(2), "nightly"),
        run_event("FAIL", 2, day(2, 11), "task", run_facets=below(1)),
        run_event("COMPLETE", 3, day(2, 12), "task"),
        run_event("COMPLETE", 1, day(3, 1), "nightly"),
    )
    before = await site.stored()

    await site.run(datetime(2020, 1, 3, tzinfo=UTC))
    await site.run()

    assert site.archived() == before


async def test_what_arrives_between_the_check_and_the_prune_stays(site):
    late = [run_event("OTHER", 1, day(2)), *LATE[3:]]
    expected = await site.expected([*FIRST, *late])
    await site.store.write(*FIRST)
    await site.copy()

    await site.store.write(*late)
    await site.prune()

    assert await site.count() == 2 + len(late)
    await site.run()
    assert (site.archived(), await site.count()) == (expected, 0)


async def test_killed_at_any_step_it_loses_nothing_and_repeats_nothing(site, monkeypatch):
    """Each try is killed one step later than the last, and has that one's remains to deal with."""
    expected = await site.expected([*FIRST, *LATE])
    for events in (FIRST, LATE):
        await site.store.write(*events)
        for steps in itertools.count():
            kill_after(monkeypatch, steps)
            try:
                await site.run()
                break
            except Killed:
                await site.prune()
                ids = [each["event_id"] for each in site.rows("events")]
                stored = {each["event_id"] for each in (await site.stored())["events"]}
                assert len(ids) == len(set(ids))
                assert len(stored | set(ids)) == len(FIRST) + len(LATE) * (events is LATE)
        assert steps >= 8

    assert site.archived() == expected


async def test_two_at_once_take_turns(site):
    expected = await site.expected(FIRST)
    await site.store.write(*FIRST)

    both = await asyncio.gather(site.copy(portion=1), site.copy(portion=1))

    assert sorted(each["events"] for each in both) == [0, len(FIRST)]
    assert site.archived() == expected


async def test_one_that_has_lost_its_turn_stops(site):
    await site.store.write(*FIRST)
    async with connected(site.settings) as connection, state.turn(site.settings, connection) as turn:
        with pytest.raises(Exception, match="closed"):
            await copying.copy(connection, turn, site.settings, CUTOFF, lambda _: turn.terminate())

    await site.prune()
    assert (site.rows("events"), await site.count()) == ([], len(FIRST))


async def test_a_writer_that_was_overtaken_cannot_commit_nor_lose_its_files_and_commit(site):
    await site.store.write(*FIRST)
    await site.run()
    before = site.archived()
    slow = Archive(site.settings)["events"]
    change = Change(slow)
    change.rewrite(next(slow.every_file()), lambda rows: rows)

    tidy.purge(Archive(site.settings)["events"])

    with pytest.raises(Overtaken):
        change.commit()
    assert site.archived() == before


async def test_a_file_that_reads_back_otherwise_stops_the_prune(site, monkeypatch):
    def damaged(io, path, columns=None, real=parquet.read):
        if "/events/" in path:
            whole = bytearray(Path(path).read_bytes())
            payloads = pq.read_metadata(path).row_group(0).column(13)
            whole[payloads.data_page_offset + payloads.total_compressed_size - 20] ^= 1
            Path(path).write_bytes(whole)
        return real(io, path, columns)

    monkeypatch.setattr(parquet, "read", damaged)
    await site.store.write(*FIRST)

    with pytest.raises(UserError, match=r"cannot read .*/events/"):
        await site.copy()

    await site.prune()
    assert (site.rows("events"), await site.count()) == ([], len(FIRST))


async def test_old_snapshots_and_stray_files_go_after_a_day(site, monkeypatch):
    for events in (FIRST, LATE):
        await site.store.write(*events)
        await site.run()
    before, runs = site.archived(), Archive(site.settings)["runs"]
    folder, used = Path(runs.iceberg.location()), {each.file_path for each in runs.every_file()}
    (folder / "data" / "stray.parquet").touch()
    (folder / "data" / "notes.txt").touch()
    os.utime(folder / "data" / "stray.parquet", (0, 0))

    await site.run()
    assert not (folder / "data" / "stray.parquet").exists()
    assert len([*folder.rglob("*.parquet")]) > len(used)

    monkeypatch.setattr(tidy, "_GRACE", timedelta(0))
    await site.run()
    assert {str(each) for each in folder.rglob("*.parquet")} == used
    assert (folder / "data" / "notes.txt").exists()
    assert site.archived() == before


async def test_a_table_that_has_gone_back_is_neither_trusted_nor_tidied(site, monkeypatch):
    for events in (FIRST, LATE):
        await site.store.write(*events)
        await site.run()
    before, events = site.archived(), Archive(site.settings)["events"].iceberg
    earlier, latest = (each.snapshot_id for each in events.snapshots()[-2:])
    events.manage_snapshots().rollback_to_snapshot(earlier).commit()
    monkeypatch.setattr(tidy, "_GRACE", timedelta(0))

    with pytest.raises(UserError, match=r"table events in .* has gone back"):
        await site.run()

    events.manage_snapshots().set_current_snapshot(latest).commit()
    await site.run()
    assert site.archived() == before


async def test_the_files_of_a_catalog_that_was_lost_are_not_taken_for_unused_ones(site, monkeypatch):
    monkeypatch.setattr(tidy, "_GRACE", timedelta(0))
    await site.store.write(*FIRST)
    await site.run()
    before, catalog = site.archived(), Path(site.settings.archive, "catalog.db")
    backup = catalog.read_bytes()
    catalog.unlink()
    await state.forget(site.settings)

    for _ in range(2):
        with pytest.raises(UserError, match="has the files of another table"):
            await site.run()

    catalog.write_bytes(backup)
    await site.run()
    assert site.archived() == before


async def test_a_look_up_opens_no_file_of_other_times(site, monkeypatch):
    for number in (1, 2, 3):
        await site.store.write(
            *whole_run(timed_id(number), number), *whole_run(2**127 * (number % 2) + number, 4)
        )
    await site.run()
    archive, opened = Archive(site.settings), []
    monkeypatch.setattr(parquet, "opened", lambda *at, real=parquet.opened: opened.append(at) or real(*at))

    assert list(recall.find_runs(archive, [timed_id(2), timed_id(9)])) == [timed_id(2)]
    assert len(opened) == 1


async def test_a_column_that_a_release_adds_is_null_in_older_rows(site):
    await site.store.write(*FIRST)
    await site.run()
    with Archive(site.settings)["runs"].iceberg.update_schema() as schema:
        schema.delete_column("integration")
        schema.rename_column("job_type", "of_another_release")

    await site.store.write(*LATE)
    await site.run()

    runs = site.rows("runs")
    assert len(runs) == 5 and {"integration", "job_type"} <= runs[0].keys()
