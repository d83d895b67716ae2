"""The server's life and limits, whatever its routes."""

import asyncio
import json
import socket
from contextlib import closing

import pytest
from aiohttp import web
from aiohttp.test_utils import TestClient, TestServer

from ingester.http.reading import POOL, snapshot
from ingester.http.serve import application
from ingester.queries.pool import Pool, sql
from ingester.settings import Settings
from ingester.store.connection import Unreachable
from ingester.store.migrations import migrate
from tests.http.support import served
from tests.support.events import run_event
from tests.support.rig import run_command


def sleeper(database_url, **settings):
    async def sleep(request):
        async with snapshot(request) as reading:
            await reading.value("SELECT pg_sleep($1)", float(request.query["seconds"]))
        return web.Response()

    app = application(Settings(database_url=database_url, **settings))
    app.router.add_get("/api/sleep", sleep)
    return TestClient(TestServer(app))


def test_probes_and_metrics(platform_server):
    assert platform_server.get("/healthz")[0] == 200
    status, body = platform_server.get("/api/v1/secret-name")
    assert (status, json.loads(body)["code"]) == (404, 404)
    assert platform_server.metric("ingester_serve_requests_total", route="other", code="404") >= 1
    assert platform_server.metric("ingester_dependency_up", dependency="postgres") == 1
    assert "secret-name" not in platform_server.get("/metrics")[1]


def test_it_refuses_to_listen_beyond_loopback_unless_told_to():
    result = run_command("serve", listen="0.0.0.0:0")
    assert result.returncode == 1
    assert "INGESTER_SERVE_ALLOW_ANONYMOUS" in result.stderr


async def test_a_slow_query_is_cancelled_and_the_next_is_served(platform_url):
    async with sleeper(platform_url, serve_timeout=1, serve_connections=1) as client:
        slow = await client.get("/api/sleep?seconds=60")
        assert (slow.status, "too long" in (await slow.json())["message"]) == (503, True)
        assert (await client.get("/api/sleep?seconds=0")).status == 200


async def test_overload_is_a_503_that_invites_a_retry(platform_url):
    async with sleeper(platform_url, serve_connections=1, serve_wait=0.05) as client:
        answers = await asyncio.gather(*(client.get("/api/sleep?seconds=0.5") for _ in range(3)))
        found = sorted((each.status, each.headers.get("Retry-After")) for each in answers)
        assert found == [(200, None), (503, "1"), (503, "1")]


async def test_a_silent_host_is_passed_over_however_short_the_wait(platform_url):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = platform_url.replace("@", f"@127.0.0.1:{silent.getsockname()[1]},") + "?connect_timeout=1"
        async with sleeper(url, serve_wait=0.05) as client:
            assert (await client.get("/api/sleep?seconds=0")).status == 200


async def test_a_connection_that_breaks_or_is_abandoned_frees_its_place(platform_url):
    with closing(Pool(Settings(database_url=platform_url), wait=5)) as pool:
        with pytest.raises(Unreachable):
            async with pool.snapshot() as reading:
                await reading.value("SELECT pg_terminate_backend(pg_backend_pid())")
        with pytest.raises(TimeoutError):
            async with asyncio.timeout(None) as limit, pool.snapshot() as reading:
                limit.reschedule(0)
                await reading.value("SELECT pg_sleep(1)")
        async with pool.snapshot() as reading:
            assert await reading.value("SELECT 1") == 1


@pytest.mark.parametrize("method", ["POST", "PUT", "DELETE"])
async def test_a_write_is_told_where_events_go(platform_url, method):
    async with sleeper(platform_url) as client:
        answer = await client.request(method, "/api/v1/lineage", json={})
        assert (answer.status, answer.headers["Allow"]) == (405, "GET,HEAD")
        assert "ingester gateway" in (await answer.json())["message"]


async def test_a_connection_plans_each_statement_once(platform_url):
    async with served(platform_url, serve_connections=1) as client:
        for limit in (1, 2, 3):
            assert len((await (await client.get(f"/api/v1/jobs?limit={limit}")).json())["jobs"]) == limit
        async with client.app[POOL].snapshot() as reading:
            plans = await reading.connection.fetch(
                "SELECT generic_plans, custom_plans FROM pg_prepared_statements WHERE statement = $1",
                sql("marquez/runs"),
            )
    assert list(map(tuple, plans)) == [(3, 0)]


async def test_it_goes_on_when_the_views_and_functions_are_made_again(store):
    await store.write(run_event("START"))
    async with served(store.settings.database_url, serve_connections=1) as client:
        before = await (await client.get("/api/v1/jobs")).json()
        await store.connection.execute("UPDATE store.migrations SET routines = '{other}'")
        assert await migrate(store.connection) == ["the views and functions"]
        assert await (await client.get("/api/v1/jobs")).json() == before
    assert before["totalCount"] == 1


async def test_a_statement_whose_columns_have_changed_costs_one_retry(store):
    async def read(request):
        async with snapshot(request) as reading:
            return web.json_response(list(await reading.connection.fetchrow("TABLE growing")))

    await store.connection.execute("CREATE VIEW growing AS SELECT 1 AS a")
    app = application(store.settings)
    app.router.add_get("/api/growing", read)
    async with TestClient(TestServer(app)) as client:
        assert await (await client.get("/api/growing")).json() == [1]
        await store.connection.execute("CREATE OR REPLACE VIEW growing AS SELECT 1 AS a, 2 AS b")
        refused = await client.get("/api/growing")
        assert (refused.status, refused.headers["Retry-After"]) == (503, "1")
        assert await (await client.get("/api/growing")).json() == [1, 2]
