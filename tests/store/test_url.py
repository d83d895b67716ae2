"""URLs as hosted Postgres hands them out."""

import socket
from urllib.parse import urlsplit

import pytest

from ingester.observability.errors import UserError
from ingester.settings import Settings
from ingester.store.connection import Unreachable, connected


@pytest.fixture
def silent():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener.getsockname()[1]


async def ask(url, question="SELECT 1"):
    async with connected(Settings(database_url=url)) as connection:
        return await connection.fetchval(question)


async def test_a_silent_host_is_passed_over(postgres, silent):
    parts = urlsplit(postgres.url)
    listed = postgres.url.replace("@", f"@127.0.0.1:{silent},")
    asked = postgres.url.replace(f"{parts.hostname}:{parts.port}", "")
    for url in (f"{listed}?", f"{asked}?host=127.0.0.1,{parts.hostname}&port={silent},{parts.port}&"):
        assert await ask(f"{url}connect_timeout=1") == 1


async def test_the_kind_of_session_is_honoured(postgres):
    assert await ask(f"{postgres.url}?target_session_attrs=prefer-standby") == 1
    with pytest.raises(Unreachable, match="None of the hosts match"):
        await ask(f"{postgres.url}?target_session_attrs=standby")


async def test_parameters_are_honoured(postgres):
    given = (
        "keepalives=1&keepalives_idle=31&keepalives_interval=7&keepalives_count=3&channel_binding=prefer"
        "&gssencmode=disable&sslsni=1&application_name=a%20b&options=-c%20work_mem%3D7MB&load_balance_hosts=random"
    )
    async with connected(Settings(database_url=f"{postgres.url}?{given}")) as connection:
        link = connection.socket
        assert link.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE)
        options = (socket.TCP_KEEPINTVL, socket.TCP_KEEPCNT)
        assert [link.getsockopt(socket.IPPROTO_TCP, each) for each in options] == [7, 3]
        assert [await connection.fetchval(f"SHOW {each}") for each in ("application_name", "work_mem")] == [
            "a b",
            "7MB",
        ]


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ("channel_binding=require", "channel_binding is not supported, except as prefer or disable; use ssl"),
        ("gssencmode=require", "gssencmode is not supported"),
        ("require_auth=scram-sha-256", "require_auth is not supported"),
        ("sslcrldir=/etc", "sslcrldir is not supported"),
        ("client_encoding=latin1", "client_encoding is not supported"),
        ("sslsni=0", "sslsni is not supported"),
        ("password=s3#cret", "must look like"),
        ("sslrootcert=system&sslmode=require", "sslrootcert=system needs sslmode=verify-full"),
        ("ssl=true", "sslmode demands TLS, which Postgres does not offer"),
        ("ssl=false", "ssl is not supported, except as true"),
        ("shared_buffers=1GB", "shared_buffers.* cannot be changed"),
        ("service=nobodys", "does not define service nobodys"),
        ("connect_timeout=soon", "connect_timeout must be a whole number"),
        ("target_session_attrs=best", "target_session_attrs is expected to be one of"),
    ],
)
async def test_what_cannot_be_honoured_is_refused_by_name(postgres, given, words):
    with pytest.raises(UserError, match=words) as raised:
        await ask(f"{postgres.url}?{given}")
    assert not isinstance(raised.value, Unreachable)


async def test_a_variable_that_demands_more_security_is_not_ignored(postgres, monkeypatch):
    monkeypatch.setenv("PGCHANNELBINDING", "require")
    with pytest.raises(UserError, match="channel_binding is not supported"):
        await ask(postgres.url)


async def test_a_services_parameters_count_like_the_urls(postgres, monkeypatch, tmp_path):
    parts, file = urlsplit(postgres.url), tmp_path / "services"
    file.write_text(
        f"[plain]\nhost={parts.hostname}\nport={parts.port}\nuser={parts.username}\npassword={parts.password}\n"
        "dbname=postgres\n[bound]\nchannel_binding=require\n[secure]\nsslmode=require\n"
    )
    monkeypatch.setenv("PGSERVICEFILE", str(file))
    monkeypatch.setenv("PGSERVICE", "secure")

    assert await ask("postgresql://?service=plain", "SELECT current_database()") == "postgres"
    assert await ask(f"{postgres.url}?sslmode=disable") == 1
    with pytest.raises(UserError, match="channel_binding is not supported"):
        await ask(f"{postgres.url}?service=bound")
    with pytest.raises(UserError, match="sslmode demands TLS"):
        await ask(postgres.url)
