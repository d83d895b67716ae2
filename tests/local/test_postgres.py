import os
import pwd
import socket
import subprocess
from urllib.parse import urlsplit

import asyncpg
import pytest

from ingester.local.postgres import Postgres
from ingester.observability.errors import UserError
from tests.local.probes import descendants, listening_addresses, living
from tests.support.servers import query

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
STRANGER = 54321


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Postgres(tmp_path_factory.mktemp("it's a földer, too"), settings={"work_mem": "7MB"}) as postgres:
        yield postgres


def test_the_role_owns_its_database_and_is_no_superuser(server):
    (role,) = query(
        server.url,
        "SELECT rolsuper, datdba = r.oid FROM pg_roles r, pg_database"
        " WHERE rolname = current_user AND datname = current_database()",
    )
    assert tuple(role) == (False, True)
    assert query(server.admin_url, "SHOW is_superuser")[0][0] == "on"


def test_letter_case_is_known_beyond_ascii(server):
    assert tuple(query(server.url, "SELECT lower('ÉCOLE'), 'école' ILIKE 'ÉCOLE'")[0]) == ("école", True)


def test_settings_reach_the_server(server):
    assert query(server.url, "SHOW work_mem")[0][0] == "7MB"


def test_the_only_way_in_is_loopback(server):
    assert listening_addresses(server.pid) == {("127.0.0.1", server.port)}
    assert query(server.admin_url, "SHOW unix_socket_directories")[0][0] == ""


@pytest.mark.parametrize("role", ["ingester", "postgres"])
def test_no_role_gets_in_without_its_password(server, role):
    with pytest.raises(asyncpg.InvalidPasswordError):
        query(f"postgresql://{role}:wrong@127.0.0.1:{server.port}/lineage", "SELECT 1")


def test_passwords_are_only_in_a_private_file(server):
    for url in (server.url, server.admin_url):
        password = urlsplit(url).password.encode()
        files = [path for path in server.directory.iterdir() if path.is_file()]
        (holder,) = [path for path in files if password in path.read_bytes()]
        assert holder.stat().st_mode & 0o077 == 0
    assert server.directory.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(("ending", "recovers"), [("stop", False), ("kill", True)])
def test_a_restart_has_the_same_address_and_data(server, ending, recovers):
    url, processes = server.url, descendants(server.pid)
    query(url, f"CREATE TABLE before_{ending} AS SELECT 42")
    getattr(server, ending)()
    assert not server.running
    assert living(processes) == []
    with pytest.raises(ConnectionRefusedError):
        query(url, "SELECT 1")
    logged = len(server.log.read_text())
    server.start()
    assert query(url, f"TABLE before_{ending}")[0][0] == 42
    assert ("automatic recovery" in server.log.read_text()[logged:]) == recovers


def test_a_second_start_in_one_folder_is_refused_and_harms_nothing(server):
    with pytest.raises(UserError, match="already running"):
        Postgres(server.directory).start()
    assert query(server.url, "SELECT 1")[0][0] == 1


def test_a_taken_port_is_named(tmp_path):
    postgres = Postgres(tmp_path)
    with (
        socket.create_server(("127.0.0.1", postgres.port)),
        pytest.raises(UserError, match=f"port {postgres.port}.* is taken"),
    ):
        postgres.start()


def test_a_failed_start_gives_the_servers_reason(tmp_path):
    postgres = Postgres(tmp_path, settings={"work_mem": "lots"})
    with pytest.raises(UserError, match=r'did not start: .*"work_mem".*server\.log'):
        postgres.start()
    assert not postgres.running


@pytest.mark.parametrize("version", ["13", "latest", "17.2", "-1"])
def test_an_unusable_version_names_the_setting(tmp_path, monkeypatch, version):
    monkeypatch.setenv("INGESTER_LOCAL_POSTGRES", version)
    with pytest.raises(UserError, match="INGESTER_LOCAL_POSTGRES must be a major version"):
        Postgres(tmp_path).start()


def test_data_of_another_version_is_refused(server):
    with pytest.raises(UserError, match=r"is 99, but .* holds Postgres"):
        _ = Postgres(server.directory, version=99).bin


START_AS_USER = """
import os, sys
from pathlib import Path
from ingester.local.postgres import Postgres
postgres = Postgres(Path(sys.argv[1]))
postgres.bin  # found while root's cache is still ours
os.setgroups([]); os.setgid(int(sys.argv[2])); os.setuid(int(sys.argv[2]))
with postgres:
    print(postgres.url, flush=True)
    input()
"""


@as_root
@pytest.mark.parametrize("starter", ["root", "nobody"])
def test_it_runs_for_root_and_for_an_ordinary_user_and_others_cannot_read_it(open_folder, python, starter):
    def stranger_reads(path):
        command = ["cat", path]
        return not subprocess.run(command, user=STRANGER, group=STRANGER, extra_groups=[], cwd="/").returncode

    uid = pwd.getpwnam(starter).pw_uid
    os.chown(open_folder, uid, -1)
    owner = python(START_AS_USER, open_folder / "postgres", uid, umask=0)
    assert query(owner.stdout.readline().strip(), "SELECT 1")[0][0] == 1

    (open_folder / "public").touch()
    (open_folder / "public").chmod(0o644)
    assert stranger_reads(open_folder / "public")
    for name in ("server.json", "server.log", "data/PG_VERSION"):
        assert (open_folder / "postgres" / name).exists()
        assert not stranger_reads(open_folder / "postgres" / name)
    owner.communicate("\n", timeout=60)
    assert owner.returncode == 0


@as_root
def test_another_users_folder_is_refused(tmp_path):
    os.chown(tmp_path, STRANGER, STRANGER)
    with pytest.raises(UserError, match="belongs to another user"):
        Postgres(tmp_path).start()
