"""No offset is committed before the rows and the stream records are durable."""

import asyncio
from contextlib import contextmanager

import asyncpg
import pytest

from ingester.store.migrations import migrate
from ingester.worker import pipeline
from tests.support.events import run_event
from tests.support.waiting import wait_until

EVENTS = [run_event(run=number) for number in range(20)]
WAITING = "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"


@contextmanager
def locked(database_url, table):
    """Keeps every other session from the table."""
    with asyncio.Runner() as runner:
        connection = runner.run(asyncpg.connect(database_url))
        runner.run(migrate(connection))
        runner.run(connection.execute(f"BEGIN; LOCK {table}"))
        try:
            yield
        finally:
            runner.run(connection.close())


def test_offsets_wait_for_the_rows_even_at_a_clean_exit(rig):
    rig.produce(*EVENTS)
    with locked(rig.database_url, "store.jobs"):
        worker = rig.start(drain_timeout=0.2)
        wait_until(lambda: rig.query(WAITING), "the worker to reach the locked table")
        assert worker.stop() == 0  # leaving the group commits every offset that was stored
        assert [each.committed or 0 for each in rig.progress()] == [0, 0]

    rig.ingest()
    assert (rig.count("events"), len(rig.records("facets.run"))) == (20, 20)


def test_offsets_wait_for_the_stream_records(rig):
    rig.produce(*EVENTS)
    # The broker refuses a record that is not from this very millisecond, and the producer lingers.
    rig.create_topic("facets.run", {"message.timestamp.before.max.ms": "0"})
    worker = rig.start(drain_timeout=0.2)
    wait_until(lambda: f"cannot write to {rig.topic('facets.run')}" in worker.log, "publishing to fail")

    assert worker.stop() == 0
    assert rig.count("events") > 0
    assert [each.committed or 0 for each in rig.progress()] == [0, 0]


def test_sigterm_drains_and_exits_0(rig):
    rig.produce(*EVENTS, partition=0)
    with locked(rig.database_url, "store.jobs"):
        worker = rig.start()
        wait_until(lambda: rig.query(WAITING), "the worker to reach the locked table")
        worker.popen.terminate()
        wait_until(lambda: "Draining" in worker.log, "the worker to hear the signal")

    assert worker.popen.wait(60) == 0
    stored = rig.count("events")
    assert stored > 0
    assert (rig.progress()[0].committed, len(rig.records("facets.run"))) == (stored, stored)


def test_a_crashed_agent_ends_the_worker_and_commits_nothing(rig, monkeypatch):
    async def crash(*_):
        raise ZeroDivisionError

    rig.produce(*EVENTS)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(pipeline, "split", crash)
        rig.ingest()
    assert rig.lag() == 20

    assert set(rig.ingest()) <= {"stored", "redelivered"}
    assert len(rig.records("facets.run")) == 20
