"""Behind PgBouncer in transaction mode, with fewer server connections than clients."""

import asyncio
import os
import pwd
import shutil
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from ingester.local.cache import Unavailable
from ingester.local.process import Child
from ingester.local.server import HOST, free_port
from ingester.settings import Settings
from ingester.store.connection import connected
from tests.cli.test_run import one_line_error
from tests.http.support import served
from tests.support.events import dataset, facet, run_event
from tests.support.servers import fresh_database, skip_if_unavailable
from tests.support.store import fingerprints, open_store
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow

CONFIGURATION = """
[databases]
{name} = host={url.hostname} port={url.port}
[pgbouncer]
listen_addr = {host}
listen_port = {port}
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users.txt
pool_mode = transaction
default_pool_size = 2
; Each transaction gets another server than the last, and finds nothing left of any session.
server_round_robin = 1
server_reset_query_always = 1
"""


@pytest.fixture
def pooled_url(database_url):
    with skip_if_unavailable():
        if not (program := shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")):
            raise Unavailable("PgBouncer is not installed")
    url, port = urlsplit(database_url), free_port()
    with tempfile.TemporaryDirectory(prefix="ingester-") as name:
        folder, popen = Path(name), {}
        (folder / "pool.ini").write_text(
            CONFIGURATION.format(name=url.path[1:], url=url, host=HOST, port=port)
        )
        (folder / "users.txt").write_text(f'"{url.username}" "{url.password}"\n')
        if os.geteuid() == 0:  # it will not run as root
            nobody = pwd.getpwnam("nobody")
            popen = {"user": nobody.pw_uid, "group": nobody.pw_gid}
            for path in (folder, *folder.iterdir()):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)
        pooler = Child([program, "pool.ini"], log := folder / "log", cwd=folder, **popen)
        try:
            wait_until(lambda: "process up" in log.read_text() or not pooler.alive, "PgBouncer")
            assert pooler.alive, log.read_text()
            yield url._replace(netloc=f"{url.username}:{url.password}@{HOST}:{port}").geturl()
        finally:
            pooler.end()


async def rows_of(database_url, *events):
    async with open_store(database_url) as store:
        await store.write(*events)
        return await fingerprints(store.connection)


def test_two_workers_migrate_and_write_the_same_rows_as_without_it(rig, pooled_url, postgres):
    events = [
        run_event(
            kind,
            run,
            job=f"job {run % 7}",
            outputs=[dataset(f"table {run % 11}", facets={"n": facet(n=run)})],
        )
        for run in range(300)
        for kind in ("START", "COMPLETE")
    ]
    rig.admin.ensure_topics([rig.topic("events")])
    quick = {"batch_events": 5, "check_interval": 0.05, "kafka_heartbeat_interval_ms": 200}
    workers = [rig.start(database_url=pooled_url, **quick) for _ in range(2)]
    wait_until(
        lambda: all(each.get("/metrics")[1].count("ingester_lag_messages{") == 1 for each in workers),
        "a partition each",
    )
    rig.produce(*events[::2], b"not JSON", partition=0)
    rig.produce(*events[1::2], partition=1)
    wait_until(lambda: rig.lag() == 0, "every event")
    wait_until(lambda: not rig.query("SELECT FROM store.queue"), "the catalog")

    assert [each.metric("ingester_retries_total", dependency="postgres") for each in workers] == [0, 0], (
        workers[0].log
    )
    assert not any("The projector" in each.log for each in workers)
    with fresh_database(postgres) as direct:
        assert asyncio.run(rows_of(rig.database_url)) == asyncio.run(rows_of(direct, *events))
    assert "not_json" in rig.command("status", "--interval=0.1", database_url=pooled_url).stdout


async def test_serve_answers_as_without_it(database_url, pooled_url):
    await rows_of(database_url, run_event("START", outputs=[dataset("orders")]))

    async def jobs(client):
        return await (await client.get("/api/v1/jobs")).json()

    async with served(database_url) as direct, served(pooled_url) as pooled:
        expected = await jobs(direct)
        assert expected["totalCount"] == 1
        for _ in range(3):
            assert await asyncio.gather(*(jobs(pooled) for _ in range(4))) == [expected] * 4


async def test_a_writer_looks_up_no_type_outside_a_transaction(database_url, pooled_url):
    """There JIT would be on, and a worker's first statement would take seconds."""
    await rows_of(database_url)
    async with connected(Settings(database_url=pooled_url), writable=True) as connection:
        await connection.execute("CREATE TYPE store.pair AS (a int, b text)")
        await connection.execute(
            "CREATE FUNCTION store.count(store.pair[]) RETURNS int RETURN cardinality($1)"
        )
    async with connected(Settings(database_url=pooled_url), writable=True) as connection:
        connection._intro_query = "any further look-up fails"
        assert await connection.fetchval("SELECT $1::uuid[]", []) == []
        assert await connection.fetchval("SELECT store.count($1)", [(1, "a")]) == 1


def test_its_refusals_are_no_outage(rig, pooled_url):
    wrong_password = rig.command(
        "run", database_url=pooled_url.replace(urlsplit(pooled_url).password, "s3cret")
    )
    assert one_line_error(wrong_password).endswith("Postgres refused the user or the password")
    assert "no such database" in one_line_error(rig.command("run", database_url=f"{pooled_url}_absent"))
