"""TLS, passwords and secrets from files, against a server that takes nothing but TLS."""

import os
import tempfile
from contextlib import closing
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import pytest

from ingester.local.postgres import Postgres
from ingester.observability.errors import UserError
from ingester.settings import Settings
from ingester.store.connection import Unreachable, connected
from tests.cli.test_run import one_line_error
from tests.support.events import run_event
from tests.support.rig import Rig, run_command
from tests.support.servers import NOT_DURABLE, query
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow

RULES = "hostssl all certified 127.0.0.1/32 cert\nhostssl all all 127.0.0.1/32 scram-sha-256\n"


@pytest.fixture(scope="module")
def server(authority):
    with (
        tempfile.TemporaryDirectory(prefix="ingester-") as folder,
        Postgres(Path(folder), settings=NOT_DURABLE) as server,
    ):
        query(server.admin_url, "CREATE ROLE certified LOGIN")
        server.stop()
        own, owner = authority.issue("postgres"), server.data.stat()
        for name, source in {
            "server.crt": own.certificate,
            "server.key": own.key,
            "ca.crt": authority.certificate,
        }.items():
            (copy := server.data / name).write_bytes(source.read_bytes())
            copy.chmod(0o600)
            os.chown(copy, owner.st_uid, owner.st_gid)
        (server.data / "pg_hba.conf").write_text(RULES)
        server.settings |= {"ssl": "on", "ssl_ca_file": "ca.crt"}
        yield server.start()


@pytest.fixture
def url(server, authority):
    """Makes a URL that checks the server's certificate."""

    def make(user=None, host="127.0.0.1", **changes):
        user = user or f"ingester:{urlsplit(server.url).password}"
        parameters = {"sslmode": "verify-full", "sslrootcert": authority.certificate} | changes
        return f"postgresql://{user}@{host}:{server.port}/lineage?{urlencode(parameters)}"

    return make


def presenting(pair):
    return {"sslcert": pair.certificate, "sslkey": pair.key}


async def test_a_client_certificate(url, authority):
    async with connected(
        Settings(database_url=url("certified", **presenting(authority.issue("certified"))))
    ) as link:
        assert (
            await link.fetchval("SELECT client_dn FROM pg_stat_ssl WHERE pid = pg_backend_pid()")
            == "/CN=certified"
        )


async def test_the_systems_authorities(url, authority, stranger, monkeypatch):
    settings = Settings(database_url=url(sslrootcert="system").replace("sslmode=verify-full&", ""))
    monkeypatch.setenv("SSL_CERT_FILE", str(authority.certificate))
    async with connected(settings) as link:
        assert await link.fetchval("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()")

    monkeypatch.setenv("SSL_CERT_FILE", str(stranger.certificate))
    with pytest.raises(UserError, match="certificate is not trusted"):
        async with connected(settings):
            pass


async def test_each_mistake_is_named_and_is_no_outage(url, stranger, postgres, tmp_path):
    (junk := tmp_path / "junk").write_text("s3cret")
    mistakes = [
        (url("ingester:s3cret"), "refused the user or the password"),
        (url("ingester"), "password"),
        (url(sslrootcert=stranger.certificate), "certificate is not trusted"),
        (url(host="localhost"), "not trusted: Hostname mismatch"),
        (url(sslrootcert=tmp_path / "absent"), "cannot read sslrootcert .*absent: No such file"),
        (url(sslrootcert=junk), "TLS failed"),
        (url(sslmode="disable"), "refused the connection: .*no encryption"),
        (url(sslmode="verify"), "`sslmode` parameter must be one of"),
        (url(ssl_mode="require"), 'unrecognized configuration parameter "ssl_mode"'),
        (url("certified"), "requires a valid client certificate"),
        (url("certified", **presenting(stranger.issue("certified"))), r"TLS failed \(.*unknown ca\)"),
        (url("ingester:s3cret/x"), "must look like"),
        (f"{postgres.url}?sslmode=require", "which Postgres does not offer"),
    ]
    for wrong, words in mistakes:
        with pytest.raises(UserError, match=f"^INGESTER_DATABASE_URL .*{words}") as raised:
            async with connected(Settings(database_url=wrong)):
                pass
        assert not isinstance(raised.value, Unreachable), raised.value
        assert "s3cret" not in str(raised.value)


def test_the_command_gives_one_line(url, stranger, authority, tmp_path):
    (file := tmp_path / "url").write_text(url(sslrootcert=stranger.certificate))
    assert one_line_error(run_command("migrate", database_url_file=file)).startswith(
        "error: INGESTER_DATABASE_URL_FILE (--database-url-file): Postgres's certificate is not trusted: "
    )
    file.write_text("\n")
    assert one_line_error(run_command("migrate", database_url_file=file)).endswith("url is empty")


@pytest.mark.parametrize("setting", ["database_password_file", "database_url_file"])
def test_a_worker_takes_up_a_new_password_with_no_restart(server, url, kafka, prefix, tmp_path, setting):
    role, file = prefix.replace("-", "_"), tmp_path / "secret"
    query(server.admin_url, f"CREATE ROLE {role} LOGIN PASSWORD 's3cret-1'")
    query(server.admin_url, f"CREATE DATABASE {role} OWNER {role}")

    def own_url(user):
        return url(user).replace("/lineage?", f"/{role}?")

    def write(password):
        file.write_text((own_url(f"{role}:{password}") if "url" in setting else password) + "\n")

    write("s3cret-1")
    with closing(
        Rig(kafka.brokers, server.admin_url.replace("/lineage", f"/{role}"), prefix, tmp_path)
    ) as rig:
        rig.produce(run_event(run=1))
        given = "" if "url" in setting else own_url(role)
        worker = rig.start(database_url=given, check_interval=0.1, log_level="debug", **{setting: file})
        wait_until(lambda: rig.count("events") == 1, "the first event")

        rig.query(f"ALTER ROLE {role} PASSWORD 's3cret-2'")
        rig.query("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = $1", role)
        rig.produce(run_event(run=2))
        wait_until(lambda: "refused the user or the password" in worker.get("/readyz")[1], "the refusal")
        write("s3cret-2")

        wait_until(lambda: rig.count("events") == 2 and worker.get("/readyz")[0] == 200, "the second event")
        assert "s3cret" not in worker.log
