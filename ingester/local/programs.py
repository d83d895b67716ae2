"""Finds a program: the machine's own if it has one that will do, else conda-forge's."""

import importlib.util
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

from ingester.local.cache import Unavailable, cached
from ingester.local.files import explain
from ingester.local.process import run
from ingester.observability.errors import UserError


def find_program(
    name: str,
    *packages: str,
    also: Iterable[Path] = (),
    accept: Callable[[Path], bool] = lambda _: True,
    conda: bool = False,
) -> Path:
    """The first acceptable `name` on PATH or in the folders `also`, else the one in these conda packages.

    `conda=True`, or INGESTER_LOCAL_SOURCE=conda-forge, passes over the machine's own.
    """
    if not (conda or _conda_is_forced()):
        for folder in (*map(Path, os.get_exec_path()), *also):
            found = shutil.which(name, path=folder)
            if found and accept(Path(found).absolute()):
                return Path(found).absolute()
    program = conda_prefix(packages[0].partition("=")[0], *packages) / "bin" / name
    if not program.exists():
        raise Unavailable(f"conda-forge's {', '.join(packages)} has no program named {name}")
    return program


def conda_prefix(name: str, *packages: str) -> Path:
    """A folder in the cache with these packages (match specs, like `postgresql=17`) installed."""

    def fill(prefix: Path, log: Path) -> None:
        if importlib.util.find_spec("rattler") is None:
            raise Unavailable(
                f"no suitable {name} is installed, and fetching it needs lineage-ingester's [local] extra"
            )
        if not run([sys.executable, "-P", "-m", "ingester.local.conda", prefix, *packages], log, umask=0o022):
            raise Unavailable(f"cannot fetch {', '.join(packages)} from conda-forge: {explain(log)}")

    return cached(name, packages, fill)


def major_version(program: Path, flag: str = "--version") -> int:
    """The first number of the version that the program prints, or 0 if it does not run."""
    try:
        result = subprocess.run(
            [program, flag], stdin=subprocess.DEVNULL, capture_output=True, text=True, check=True, timeout=60
        )
    except (OSError, subprocess.SubprocessError):
        return 0
    found = re.search(r'(?:version "|\(PostgreSQL\) )(\d+)', result.stdout + result.stderr)
    return int(found[1]) if found else 0


def _conda_is_forced() -> bool:
    source = os.environ.get("INGESTER_LOCAL_SOURCE") or "auto"
    if source not in ("auto", "conda-forge"):
        raise UserError("INGESTER_LOCAL_SOURCE must be auto or conda-forge")
    return source == "conda-forge"
