"""What is not an event's fault makes no dead letter, and is called by its name."""

import asyncio
import socket
import subprocess
from contextlib import AsyncExitStack, closing
from urllib.parse import urlsplit

import pytest

from ingester.local.postgres import Postgres, _access
from ingester.observability import outage
from ingester.settings import Settings
from ingester.store.database import Database
from tests.support.events import run_event
from tests.support.proxy import Proxy
from tests.support.replica import Primary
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


async def test_a_slow_write_is_told_from_an_outage_behind_a_silent_host(
    store, database_url, caplog, monkeypatch
):
    monkeypatch.setattr("ingester.store.database._LOOK_TIMEOUT", 1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = database_url.replace("@", f"@127.0.0.1:{silent.getsockname()[1]},") + "?connect_timeout=2"
        await store.connection.execute("BEGIN; LOCK store.jobs")
        with closing(Database(Settings(database_url=url, database_timeout=0.3))) as database:
            reading = asyncio.create_task(
                database.call(lambda it: it.fetchval("SELECT count(*) FROM store.jobs"))
            )
            await eventually(lambda: "still waiting" in caplog.text, "the report")
            await store.connection.execute("ROLLBACK")
            assert await reading == 0


@pytest.mark.parametrize("depth", [1, 2])
async def test_a_connection_that_falls_silent_in_a_transaction_is_given_up(database_url, caplog, depth):
    tries, address = [], urlsplit(database_url)

    async def work(connection):
        async with AsyncExitStack() as stack:
            for _ in range(depth):
                await stack.enter_async_context(connection.transaction())
            if not tries:
                proxy.hang()
            tries.append(connection)
            return await connection.fetchval("SELECT 1")

    with closing(Proxy(address.port)) as proxy:
        url = database_url.replace(f":{address.port}/", f":{proxy.port}/")
        with closing(Database(Settings(database_url=url, database_timeout=0.3))) as database:
            assert await database.call(work) == 1
    assert len(tries) == 2
    assert "no answer in time" in caplog.text


async def test_long_work_is_not_thrown_away_between_two_of_its_statements(database_url, caplog):
    used = set()

    async def work(connection):
        async def is_noticed():
            used.add(await connection.fetchval("SELECT pg_backend_pid()"))
            return "one of many" in caplog.text or len(used) > 1

        await eventually(is_noticed, "a look between two statements")

    with closing(Database(Settings(database_url=database_url, database_timeout=3))) as database:
        await database.call(work)
    assert len(used) == 1


async def test_a_batch_that_cannot_meet_the_statement_timeout_is_halved(store, database_url, caplog):
    await store.connection.execute(
        """CREATE FUNCTION public.crawl() RETURNS trigger LANGUAGE plpgsql AS
               'BEGIN PERFORM pg_sleep(100) FROM added HAVING count(*) > 2; RETURN NULL; END';
           CREATE TRIGGER crawl AFTER INSERT ON store.events REFERENCING NEW TABLE AS added
           EXECUTE FUNCTION public.crawl()"""
    )
    async with open_store(f"{database_url}?statement_timeout=1000") as hurried:
        written = await hurried.write(*(run_event(run=number) for number in range(4)))

    assert (len(written.stored), written.refused) == (4, [])
    assert "trying in halves" in caplog.text


@pytest.mark.slow
async def test_a_worker_reads_nothing_from_a_replica(tmp_path):
    with closing(Primary(tmp_path, NOT_DURABLE)) as primary:
        primary.server.start()
        both = primary.server.url.replace("@", f"@127.0.0.1:{primary.add_replica().server.port},")
        primary.server.kill()
        with closing(Database(Settings(database_url=both))) as database:
            reading = asyncio.create_task(database.call(lambda it: it.fetchval("SELECT pg_is_in_recovery()")))
            await eventually(
                lambda: reading.done() or "is a replica" in str(outage.problems()), "the refusal"
            )
            primary.server.start()
            assert await reading is False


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
            writing = asyncio.create_task(store.write_facts(*(run_event(run=number) for number in range(10))))
            await eventually(lambda: writing.done() or "wraparound" in str(outage.problems()), "the refusal")
            assert not writing.done()

            query(server.admin_url, "SELECT pg_drop_replication_slot('old')")  # autovacuum does the rest
            written = await writing
    assert (len(written.stored), written.refused) == (10, [])
