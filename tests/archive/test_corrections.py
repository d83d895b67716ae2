"""`delete` and `rebuild --mask` in the archive."""

import itertools
import json
from pathlib import Path
from uuid import UUID

import pyarrow.parquet as pq
import pytest

from ingester.archive.catalog import Archive
from ingester.observability.errors import UserError
from ingester.operations import rebuild
from ingester.operations.archive import editing, recall
from ingester.operations.archive.reach import reaching_archive
from ingester.operations.delete import delete as delete_from_postgres
from ingester.operations.delete.selection import Selection
from ingester.store.connection import connected
from tests.archive.support import Killed, below, day, kill_after, whole_run
from tests.support.events import dataset, dataset_event, facet, run_event, run_id
from tests.support.rig import run_command
from tests.support.store import open_store

KEPT = [
    *whole_run(1, 1),
    run_event("START", 2, day(1), "slice", inputs=[dataset("loaf")]),
    dataset_event(dataset("recipes"), day(2)),
]
UNWANTED = [
    *whole_run(3, 2, "private"),
    run_event("FAIL", 2, day(3), "private", run_facets={"errorMessage": facet(message="private")}),
]


def traces(site, text):
    """The files that hold it, of whatever snapshot."""
    files = [each for each in Path(site.settings.archive).rglob("*") if each.is_file()]
    return [
        each
        for each in files
        if text in str(pq.read_table(each).to_pylist() if each.suffix == ".parquet" else each.read_bytes())
    ]


async def delete(site, **wanted):
    async with connected(site.settings) as connection, reaching_archive(connection, site.settings) as archive:
        await archive.delete((await archive.find(Selection(**wanted)))[0], [])


async def test_a_deleted_job_leaves_no_trace_in_any_snapshot(site):
    expected = await site.expected(KEPT)
    for events in ([*KEPT, *UNWANTED[:1]], [*UNWANTED, *whole_run(4, 4, "private")]):
        await site.store.write(*events)
        await site.run()
    await site.store.write(*whole_run(5, 5, "private"))
    await site.copy()
    assert any("dataset_edges" in str(each) for each in traces(site, "private"))

    unset = run_command("delete", "--job", "private", "--yes", database_url=site.variables["database_url"])
    preview = run_command("delete", "--job", "private", "--json", **site.variables)
    assert (unset.returncode, json.loads(preview.stdout)["archived_events"]) == (1, 7)
    assert "this database has an archive" in unset.stderr
    done = run_command("delete", "--job", "private", "--yes", **site.variables)

    assert "Deleted from the archive 7 events" in done.stdout, done.stderr
    assert (site.archived(), traces(site, "private")) == (expected, [])
    await site.run()
    assert site.archived() == expected


async def test_a_run_that_only_the_archive_has_goes_with_its_children_and_its_edges(site):
    expected = await site.expected(KEPT)
    odd = {"inputs": [dataset("private.in")], "outputs": [dataset("private.out")]}
    await site.store.write(
        *KEPT, run_event("COMPLETE", 7, day(4)), run_event("COMPLETE", 8, day(5), run_facets=below(7), **odd)
    )
    await site.run()
    await site.store.write(run_event("COMPLETE", 9, day(6), run_facets=below(8)))
    assert any("dataset_edges" in str(each) for each in traces(site, "private"))

    done = run_command("delete", "--run", run_id(7), "--with-children", "--yes", **site.variables)

    assert done.returncode == 0, done.stderr
    assert (site.archived(), traces(site, "private"), await site.count()) == (expected, [], 0)


async def test_a_killed_delete_is_finished_by_the_next_run(site, monkeypatch):
    expected = await site.expected(KEPT)
    unwanted = run_event("FAIL", 2, day(1, 9), "slice", outputs=[dataset("private")])
    await site.store.write(*KEPT)
    for steps in itertools.count(0, 3):
        kill_after(monkeypatch, -1)
        await site.store.write(unwanted)
        id = await site.store.value("SELECT event_id::text FROM lineage.events WHERE event_type = 'FAIL'")
        await site.copy()
        async with connected(site.settings) as connection:
            await delete_from_postgres(connection, [UUID(id)], site.settings)
        kill_after(monkeypatch, steps)
        try:
            await delete(site, events=[UUID(id)])
            break
        except Killed:
            kill_after(monkeypatch, -1)
            await site.copy()
        assert (site.archived(), traces(site, "private")) == (expected, [])
    assert steps >= 9


async def test_a_delete_takes_the_rows_that_a_killed_copy_left_without_their_events(site, monkeypatch):
    await site.store.write(*whole_run(3, 2, "private"))
    kill_after(monkeypatch, 5)
    with pytest.raises(Killed):
        await site.copy()
    assert (len(site.rows("run_outputs")), site.rows("events")) == (1, [])
    monkeypatch.undo()

    await delete(site, jobs=["private"])

    assert traces(site, "private") == []


async def test_a_tag_that_keeps_old_rows_is_not_passed_over(site):
    await site.store.write(*KEPT, *UNWANTED)
    await site.run()
    events = Archive(site.settings)["events"].iceberg
    events.manage_snapshots().create_tag(events.metadata.current_snapshot_id, "audit").commit()

    with pytest.raises(UserError, match=r"keeps old rows \(audit\)"):
        await delete(site, jobs=["private"])

    Archive(site.settings)["events"].iceberg.manage_snapshots().remove_tag("audit").commit()
    await delete(site)
    assert traces(site, "private") == []


async def test_masking_gives_the_archive_that_masked_events_would_have(site):
    def leaks(password):
        url = f"postgres://baker:{password}@db:5432"
        message = {"errorMessage": facet(message=f"cannot reach {url}")}
        return [
            run_event(
                "COMPLETE", 5, day(2), "load", inputs=[dataset("flour", url)], outputs=[dataset("dough")]
            ),
            run_event("FAIL", 6, day(3), "knead", run_facets=message),
            run_event("START", "no uuid", day(3), "rise", namespace=url),
            dataset_event(dataset("flour", url), day(4)),
        ]

    expected = await site.expected([*KEPT, *leaks("hunter2")])
    async with open_store(site.variables["database_url"], mask=False) as careless:
        for events in ([*KEPT, *leaks("hunter2"), *leaks("hunter22")], leaks("hunter222")):
            await careless.write(*events)
            await site.run()
    assert len({each.parents[2].name for each in traces(site, "hunter2")}) == 4

    async with connected(site.settings) as connection:
        await rebuild.start(connection, site.settings)
    with pytest.raises(UserError, match="rebuild --mask` has not finished"):
        await site.copy()
    done = run_command("rebuild", "--mask", **site.variables)

    assert "Masked 12 events in the archive" in done.stdout, done.stderr
    assert (site.archived(), traces(site, "hunter2")) == (expected, [])
    assert (await site.run())["events"] == 0


async def test_masking_moves_runs_of_several_days_to_their_new_ids_a_portion_at_a_time(site, monkeypatch):
    monkeypatch.setattr(editing, "PORTION", 2)
    monkeypatch.setattr(recall, "RUNS", 1)
    leaks = [
        run_event(type, run, day(number), namespace="postgres://baker:hunter2@db", inputs=[dataset(type)])
        for run in ("first", "second", "third")
        for number, type in enumerate(("START", "COMPLETE"), 1)
    ]
    expected = await site.expected(leaks)
    async with open_store(site.variables["database_url"], mask=False) as careless:
        await careless.write(*leaks)
    await site.run()

    async with connected(site.settings) as connection, reaching_archive(connection, site.settings) as archive:
        assert await archive.mask(site.settings) == len(leaks)

    assert (site.archived(), traces(site, "hunter2")) == (expected, [])
