"""What is not an event's fault makes no dead letter, and is called by its name."""

import asyncio
import subprocess

import pytest

from ingester.local.postgres import Postgres, _access
from ingester.observability import outage
from tests.support.events import run_event
from tests.support.servers import NOT_DURABLE, query
from tests.support.store import open_store
from tests.support.waiting import eventually


@pytest.mark.parametrize("limit", ["", "statement_timeout", "lock_timeout"])
async def test_a_slow_write_is_reported_as_slow(database_url, caplog, limit):
    url = database_url + (limit and f"?{limit}=300")
    async with open_store(database_url) as locker, open_store(url, database_timeout=0.3) as store:
        await locker.connection.execute("BEGIN; LOCK store.jobs")
        writing = asyncio.create_task(store.write(run_event()))
        words = (
            "trying again" if limit else f"waiting for a lock of process {locker.connection.get_server_pid()}"
        )
        await eventually(lambda: words in caplog.text, "the report")
        await locker.connection.execute("ROLLBACK")

        assert len((await writing).stored) == 1
    assert "a statement is slow" in caplog.text
    assert limit or "unavailable" not in caplog.text


def use_up_transaction_ids(server):
    """Leaves it a million ids short of wraparound, held there by a replication slot."""
    next_id = 2**31 - 2**20
    query(server.admin_url, "SELECT pg_create_logical_replication_slot('old', 'pgoutput')")
    server.stop()
    with _access(server.data) as (data, as_its_user):
        subprocess.run([server.bin / "pg_resetwal", "-x", str(next_id), data], check=True, **as_its_user)
        segment = f"{data}/pg_xact/{next_id // 2**20:04X}"
        subprocess.run(
            ["dd", "if=/dev/zero", f"of={segment}", "bs=8192", "count=32"], check=True, **as_its_user
        )
    server.start()


@pytest.mark.slow
async def test_a_server_that_stops_before_wraparound_is_waited_for(tmp_path):
    settings = NOT_DURABLE | {"wal_level": "logical", "autovacuum_naptime": "1"}
    with Postgres(tmp_path, settings=settings) as server:
        async with open_store(server.url) as store:
            use_up_transaction_ids(server)
            writing = asyncio.create_task(store.write(*(run_event(run=number) for number in range(10))))
            await eventually(lambda: writing.done() or "wraparound" in str(outage.problems()), "the refusal")
            assert not writing.done()

            query(server.admin_url, "SELECT pg_drop_replication_slot('old')")  # autovacuum does the rest
            written = await writing
    assert (len(written.stored), written.refused) == (10, [])
