import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from ingester.local.cache import Unavailable, cached
from ingester.local.files import explain
from ingester.local.java import find_java
from ingester.local.programs import find_program
from ingester.local.servers import LocalServers
from ingester.local.trust import PASSWORD, trust_store
from ingester.observability.errors import UserError
from tests.local.probes import listening_addresses
from tests.support.servers import query, skip_if_unavailable


@pytest.fixture
def cache(open_folder, monkeypatch):
    monkeypatch.setenv("INGESTER_LOCAL_CACHE", str(open_folder))
    monkeypatch.delenv("INGESTER_LOCAL_SOURCE", raising=False)
    return open_folder


def test_many_callers_fill_the_cache_once(cache):
    fills = []
    with ThreadPoolExecutor(8) as threads:
        folders = set(threads.map(lambda _: cached("x", ["1"], lambda at, _: fills.append(at)), range(8)))
    assert fills == list(folders)
    assert cached("x", ["2"], lambda *_: None) not in folders


def test_an_interrupted_download_starts_afresh(cache):
    def interrupted(folder, _):
        (folder / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached("x", [], interrupted)
    folder = cached("x", [], lambda folder, _: (folder / "whole").touch())
    assert [path.name for path in folder.glob("[!.]*")] == ["whole"]


def test_an_unwritable_cache_names_the_setting(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("INGESTER_LOCAL_CACHE", str(tmp_path / "file"))
    with pytest.raises(Unavailable, match="INGESTER_LOCAL_CACHE"):
        cached("x", [], lambda *_: None)


def test_the_first_acceptable_program_of_the_machine_is_used(cache, tmp_path, monkeypatch):
    for name in ("old", "new"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "tool").touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "old"))
    found = find_program("tool", "tool", also=[tmp_path / "new"], accept=lambda at: at.parent.name != "old")
    assert found == tmp_path / "new" / "tool"


def test_without_the_extra_the_error_names_it(cache, monkeypatch):
    monkeypatch.setitem(sys.modules, "rattler", None)
    with pytest.raises(Unavailable, match=r"\[local\] extra"):
        find_program("initdb", "postgresql=17", conda=True)


def test_a_finished_install_skips_the_shutdown_that_rattler_can_crash(tmp_path):
    crash_at_shutdown = """
import atexit, os, runpy, rattler
async def nothing(*_, **__): pass
rattler.solve = rattler.install = nothing
atexit.register(os._exit, 139)
runpy.run_module("ingester.local.conda", run_name="__main__")
"""
    assert subprocess.run([sys.executable, "-c", crash_at_shutdown, tmp_path / "prefix"]).returncode == 0


def test_an_unknown_source_names_the_setting(monkeypatch):
    monkeypatch.setenv("INGESTER_LOCAL_SOURCE", "conda")
    with pytest.raises(UserError, match="INGESTER_LOCAL_SOURCE must be"):
        find_java()


def test_a_long_error_keeps_its_root_cause_on_one_printable_line(tmp_path):
    log = tmp_path / "log"
    log.write_text(f"hello\n\x1b[1m[ERROR] not resolved:\n[ERROR] \t{'via ' * 200}bad certificate\nbye\n")
    line = explain(log)
    assert line.isprintable()
    assert "not resolved" in line
    assert line.endswith(f"bad certificate (see {log})")
    assert len(line) < 250 + len(str(log))


def test_java_reads_the_trust_store(tmp_path):
    if (store := trust_store()) is None:
        pytest.skip("Python cannot list this machine's certificate authorities")
    (tmp_path / "store").write_bytes(store)
    with skip_if_unavailable():
        keytool = find_java().resolve().with_name("keytool")
    command = [keytool, "-list", "-keystore", tmp_path / "store", "-storepass", PASSWORD]
    assert "trustedCertEntry" in subprocess.run(command, capture_output=True, text=True, check=True).stdout


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_everything_can_come_from_conda_forge(cache, monkeypatch):
    monkeypatch.setenv("INGESTER_LOCAL_SOURCE", "conda-forge")
    for version in ("14", "17"):
        monkeypatch.setenv("INGESTER_LOCAL_POSTGRES", version)
        with skip_if_unavailable(), LocalServers() as servers:
            assert query(servers.database_url, "SHOW server_version")[0][0].startswith(f"{version}.")
            assert servers.postgres.bin.is_relative_to(cache.resolve())
            assert ("127.0.0.1", servers.kafka.port) in listening_addresses(servers.kafka.pid)
    assert find_java().is_relative_to(cache)
    assert list(cache.glob("maven-*/bin/mvn"))
