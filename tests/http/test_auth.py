"""Who `serve` takes a request to come from. What they then see is tested with the queries."""

import asyncio
from contextlib import asynccontextmanager

import pytest
from aiohttp import web
from aiohttp.test_utils import TestClient, TestServer
from typer.testing import CliRunner

from ingester import cli
from ingester.http import auth
from ingester.http.reading import NAMESPACES
from ingester.http.serve import _listen_address, application
from ingester.http.tokens import Tokens, add_token
from ingester.observability.errors import UserError
from ingester.settings import Settings


async def whoami(request):
    return web.json_response(request[NAMESPACES])


@auth.public
async def enter(request):
    assert NAMESPACES not in request
    answer = web.Response()
    await auth.sign_in(request, answer, await request.text())
    return answer


@asynccontextmanager
async def guarded(database_url, **settings):
    app = application(Settings(database_url=database_url, **settings))
    app.add_routes([web.get("/api/whoami", whoami), web.post("/enter", enter)])
    async with TestClient(TestServer(app)) as client:
        yield client


async def rights(client, token=None, **headers):
    """The reader's patterns, or the status of a refusal."""
    if token is not None:
        headers["Authorization"] = f"Bearer {token}"
    answer = await client.get("/api/whoami", headers=headers)
    assert answer.headers["Cache-Control"] == "no-store"
    return await answer.json() if answer.status == 200 else answer.status


async def until(expected, ask):
    async with asyncio.timeout(30):
        while await ask() != expected:
            await asyncio.sleep(0.05)


@pytest.fixture
def file(tmp_path):
    return tmp_path / "tokens.toml"


async def test_a_token_has_the_rights_of_its_entry(platform_url, file):
    some, everything = (add_token(file, "ana", read=each) for each in (["dbt", "s3://*"], ["dbt", "*"]))
    writer = add_token(file, "spark", ["*"], ["*"])
    async with guarded(platform_url, serve_tokens_file=file, serve_allow_anonymous=True) as client:
        assert await rights(client, some) == ["dbt", "s3://*"]
        assert await rights(client, everything) is None
        assert await rights(client, writer) == 403
        for wrong in (None, "", some + "x", "a.b.c", "é"):
            assert await rights(client, wrong) == 401
        assert await rights(client, Authorization=f"Basic {some}") == 401
        assert await rights(client, "wrong", Cookie=f"{auth.COOKIE}={everything}") == 401
        assert (await client.get("/api/whoami")).headers["WWW-Authenticate"] == "Bearer"


async def test_without_a_token_only_probes_and_the_way_in_answer(platform_url, file):
    file.touch()
    async with guarded(platform_url, serve_tokens_file=file) as client:
        paths = {each.resource.canonical for each in client.app.router.routes() if each.method == "GET"}
        answered = set()
        for path in {*paths, "/nowhere", "/healthz/x"}:
            if (await client.get(path.replace("{", "").replace("}", ""))).status != 401:
                answered.add(path)
    probes = {"/healthz", "/readyz", "/metrics"}
    redirects = {"/incidents/{id}"}  # to a page that asks for a token
    assert probes <= answered <= {*probes, *redirects, "/static/{version}/{file}", "/sign-in"}


async def test_signing_in_keeps_a_good_token_in_a_cookie(platform_url, file):
    token = add_token(file, "ana", read=["dbt"])
    async with guarded(platform_url, serve_tokens_file=file) as client:
        refused = await client.post("/enter", data="wrong")
        assert (refused.status, dict(refused.cookies)) == (401, {})
        kept = (await client.post("/enter", data=f" {token}\n")).cookies[auth.COOKIE]
        assert (kept["httponly"], kept["samesite"], kept["secure"]) == (True, "Lax", "")
        assert await rights(client) == ["dbt"]
        behind_tls = await client.post("/enter", data=token, headers={"X-Forwarded-Proto": "https"})
        assert behind_tls.cookies[auth.COOKIE]["secure"]


async def test_tokens_are_added_and_revoked_without_a_restart(platform_url, file):
    old = add_token(file, "old", read=["a"])
    async with guarded(platform_url, serve_tokens_file=file) as client:
        file.write_text("")
        new = add_token(file, "new", read=["b"])
        await until(["b"], lambda: rights(client, new))
        assert await rights(client, old) == 401


async def test_an_anonymous_server_does_not_answer_to_a_rebound_name(platform_url):
    async with guarded(platform_url) as client:
        for host in ("localhost:6068", "LOCALHOST", "lineage.localhost", "127.0.0.1:1", "[::1]:6068"):
            assert await rights(client, Host=host) is None
        for host in ("example.com:6068", "localhost.example.com", "127.0.0.1.example.com", "notlocalhost"):
            assert await rights(client, Host=host) == 403
        assert (await client.get("/healthz", headers={"Host": "example.com"})).status == 200
    async with guarded(platform_url, serve_allow_anonymous=True) as client:
        assert await rights(client, Host="example.com") is None


def test_tokens_or_an_issuer_let_it_listen_beyond_loopback(file):
    oidc = {"serve_oidc_issuer": "https://id.example.com", "serve_oidc_audience": "a"}
    for settings in ({"serve_tokens_file": file}, oidc | {"serve_oidc_groups": {"*": "*"}}):
        assert _listen_address(Settings(listen="0.0.0.0:1", **settings)) == "0.0.0.0:1"
    with pytest.raises(UserError, match="INGESTER_SERVE_TOKENS_FILE"):
        _listen_address(Settings(listen="0.0.0.0:1", gateway_tokens_file=file))


def make_token(words, **files):
    flags = [f"--{name}-tokens-file={path}" for name, path in files.items()]
    return CliRunner().invoke(cli.app, ["token", *words.split(), *flags])


def test_the_command_puts_each_token_where_its_server_looks(tmp_path):
    files = {"serve": tmp_path / "serve", "gateway": tmp_path / "gateway"}

    def entry(made, server):
        found = Tokens(files[server], "serve_tokens_file").find(made.stdout.strip())
        return found.jobs, found.datasets, found.read

    assert entry(make_token("a --read x y --read z", **files), "serve") == ((), (), ("x", "y", "z"))
    assert not files["gateway"].exists()
    assert entry(make_token("--jobs j --datasets d b", **files), "gateway") == (("j",), ("d",), ())
    shared = make_token("c --read x", gateway=files["gateway"])
    assert entry(shared, "gateway") == ((), (), ("x",))
    assert "INGESTER_SERVE_TOKENS_FILE" in shared.stderr
    assert "INGESTER_SERVE_TOKENS_FILE" in str(make_token("d --read x").exception)
    lost = make_token("e --jobs j --datasets d", serve=files["serve"])
    assert "INGESTER_GATEWAY_TOKENS_FILE" in str(lost.exception)


@pytest.mark.parametrize("words", ["a", "a --jobs j", "a --read x --jobs j --datasets d", "--read x a"])
def test_the_command_refuses_what_is_unclear(file, words):
    assert make_token(words, serve=file, gateway=file).exit_code == 2
    assert not file.exists()
