"""Passes and queries read what they need. Each test has a new database, since plans follow statistics."""

from tests.incidents.support import Clock, closed_ones, live, open_ones
from tests.incidents.test_from_events import checked, flapping
from tests.incidents.test_stuck import hung
from tests.store.relations.build import ask, copy, moment
from tests.store.relations.respell import apply
from tests.support.events import facet


async def rows_read(store, *events):
    """By the passes that they cause, in the tables that have a row for each run or change."""
    tables = ["runs", "job_version_runs", "ruled_successes", "failed_runs", "run_datasets"]
    tables += ["field_changes", "column_absences", "test_streaks", "incidents"]
    await store.write_facts(*events)
    await store.connection.execute("ANALYZE")  # as autovacuum would, at a time of its own
    read = await store.rows_read_catching_up()
    return sum(read[name] for name in tables)


async def test_a_late_recovery_does_not_read_every_micro_batch_since(store):
    stream = {"job": "stream", "job_facets": {"jobType": facet(processingType="STREAMING")}}
    await store.write(
        *(copy("a", "b", n, n, **stream) for n in range(10, 600)),
        *(copy("a", "b", 9, minute, type, **stream) for minute, type in ((0, "START"), (700, "RUNNING"))),
        copy("b", "c", 3, 6, job="report"),
        copy("", "a", 1, 1, "FAIL"),
    )
    assert 0 < await rows_read(store, copy("", "a", 2, 5)) < 200
    assert await ask(store, "SELECT name FROM lineage.stale_datasets('-infinity')") == []


async def test_a_late_failure_does_not_read_every_job_of_its_canonical_name(store):
    await apply(store, "[[job]]\nname = 'query .*'\nto_name = 'queries'")
    await store.write(*(copy("", "", n, n, job=f"query {n}") for n in range(10, 600)))
    assert 0 < await rows_read(store, copy("", "", 1, 1, "FAIL", job="query 1")) < 200
    assert await ask(store, "SELECT succeeded_at FROM lineage.failures('-infinity')") == [moment(10)]


async def test_a_failure_does_not_read_those_of_other_jobs(store):
    await store.write(*(copy("a", [f"t{n}"], n, n, "FAIL", job=f"job {n}") for n in range(10, 600)))
    assert 0 < await rows_read(store, copy("a", "t", 1, 1, "FAIL")) < 200


async def test_a_column_that_comes_and_goes_does_not_cost_its_history(store):
    await store.write(*(event for day in range(1, 200) for event in flapping(day)))
    assert 0 < await rows_read(store, *flapping(200)) < 100
    assert len(await closed_ones(store)) == 100


async def test_a_test_that_never_passes_does_not_cost_its_history(store):
    await store.write(*(checked(n, n, unique=False, fresh=n % 2 > 0) for n in range(1, 600)))
    assert 0 < await rows_read(store, checked(600, 600, unique=False, fresh=True)) < 200
    assert await open_ones(store, "message, opened_at") == [("A test failed: unique", moment(1))]
    assert len(await closed_ones(store)) == 299

    assert await rows_read(store, checked(601, 601, unique=True)) < 600 * 50  # each failure, not each pair
    assert await ask(store, "SELECT DISTINCT succeeded_at FROM store.failed_runs") == [moment(601)]


async def test_a_job_that_keeps_failing_does_not_cost_its_history(store):
    await store.write(copy("", "", 1, 0), *(copy("", "", n, n, "FAIL") for n in range(2, 600)))
    assert 0 < await rows_read(store, copy("", "", 600, 600, "FAIL")) < 200
    assert await open_ones(store, "kind, opened_at") == [("failed", moment(2))]


async def test_a_stuck_run_that_ends_does_not_read_other_jobs_runs(store):
    clock = Clock()
    others = [clock.event("", "", 500, job="other", run=n) for n in range(1000, 1600)]
    await live(store, *hung(clock), *others)
    assert 0 < await rows_read(store, clock.event("a", "t", 1, run=1)) < 300
    assert await closed_ones(store) == [("stuck", "make_t", clock.ago(1))]


async def test_a_late_success_is_found_among_the_failures_of_a_job_that_had_none(store):
    await store.write(*(copy("", "", n, n, "FAIL") for n in (1, 2, 4, 5)))
    assert await open_ones(store) == []
    await store.write(copy("", "", 3, 3))
    assert await open_ones(store, "opened_at") == [moment(4)]


async def test_to_list_jobs_without_their_latest_runs_reads_no_run(store):
    await store.write(copy("a", "t"))
    scans = "SELECT seq_scan + idx_scan FROM pg_stat_xact_user_tables WHERE relname = 'runs'"
    async with store.connection.transaction():
        before = await store.value(scans)
        assert await ask(store, "SELECT name, parent_name FROM lineage.jobs") == [("bake", None)]
        assert await store.value(scans) == before
        assert await ask(store, "SELECT latest_run_state FROM lineage.jobs") == ["COMPLETE"]
        assert await store.value(scans) > before
