"""Other releases of the product, run from their own source with today's libraries."""

import io
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from tests.support.rig import COMMAND, Process, environment_with

PROJECT = Path(__file__).parents[2]
_SOURCE = ("ingester", "schemas", "topologies")


class Release:
    def __init__(self, folder):
        self.folder = folder

    @classmethod
    def from_git(cls, commit, folder):
        archive = subprocess.run(["git", "archive", commit, *_SOURCE], cwd=PROJECT, capture_output=True)
        if archive.returncode:
            pytest.fail(f"the clone must hold commit {commit}: {archive.stderr.decode()}", pytrace=False)
        with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
            files.extractall(folder, filter="data")
        return cls(folder)

    @classmethod
    def copy_of_this(cls, folder):
        for name in _SOURCE:
            shutil.copytree(PROJECT / name, folder / name)
        return cls(folder)

    def edit(self, path, old, new):
        text = (self.folder / path).read_text()
        assert old in text
        (self.folder / path).write_text(text.replace(old, new))

    def run(self, *arguments, **settings):
        """Returns its output, and fails if it does."""
        command, environment = [*COMMAND, *map(str, arguments)], self._environment(settings)
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def start(self, *arguments, **settings):
        return Process(arguments, self._environment(settings), self.folder / "process.log")

    def _environment(self, settings):
        # Or else Python would look in the working directory first.
        return environment_with(**settings) | {"PYTHONPATH": str(self.folder), "PYTHONSAFEPATH": "1"}
