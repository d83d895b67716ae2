import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from ingester.local.java import find_java
from ingester.local.postgres import Postgres
from ingester.local.programs import find_program
from tests.support.servers import skip_if_unavailable

ROOT = Path(__file__).parents[2]


@pytest.fixture
def open_folder():
    """A folder that every user may enter, unlike `tmp_path`."""
    with tempfile.TemporaryDirectory(prefix="ingester-") as folder:
        Path(folder).chmod(0o755)
        yield Path(folder)


@pytest.fixture
def python():
    """Starts Python on a script, with its input and output piped, and ends it after the test."""
    started = []

    def start(script, *arguments, **popen):
        command = [sys.executable, "-c", script, *map(str, arguments)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        started.append(subprocess.Popen(command, cwd=ROOT, text=True, **pipes, **popen))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.fixture
def unfetchable_kafka(tmp_path, open_folder, monkeypatch):
    """An empty cache and a real Maven that is set to work offline. Other programs stay within reach."""
    with skip_if_unavailable():
        folders = [
            find_java().parent,
            find_program("mvn", "maven=3", "openjdk=17").parent,
            Postgres(tmp_path / "unused").bin,
        ]
    (tmp_path / ".m2").mkdir()
    (tmp_path / ".m2" / "settings.xml").write_text("<settings><offline>true</offline></settings>")
    monkeypatch.setenv("MAVEN_OPTS", f"-Duser.home={tmp_path} -XX:TieredStopAtLevel=1")
    monkeypatch.setenv("PATH", os.pathsep.join([*map(str, folders), *os.get_exec_path()]))
    monkeypatch.setenv("INGESTER_LOCAL_CACHE", str(open_folder))
    monkeypatch.delenv("INGESTER_LOCAL_SOURCE", raising=False)
