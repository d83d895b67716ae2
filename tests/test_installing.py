"""The demo as a user first meets it: installed with pip, far from the checkout."""

import subprocess
import venv
from pathlib import Path

import pytest

from tests.support.rig import environment_with

ROOT = Path(__file__).parents[1]


def from_wheel(pip, folder):
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", folder, ROOT], check=True)
    (wheel,) = folder.glob("*.whl")
    return f"{wheel}[local]"


def from_git(*_):
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    url = ROOT.as_uri().replace("file://", "file://localhost", 1)  # the pip of Python 3.11 wants a host here
    return f"lineage-ingester[local] @ git+{url}"


def files_in(folder):
    return {path.relative_to(folder) for path in folder.rglob("*")}


@pytest.mark.slow
@pytest.mark.timeout(900)
@pytest.mark.parametrize("requirement", [from_wheel, from_git])
def test_an_installed_copy_runs_the_demo(requirement, tmp_path):
    venv.create(tmp_path / "venv", with_pip=True)
    programs = tmp_path / "venv" / "bin"
    pip = [programs / "pip", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, "install", "--no-compile", requirement(pip, tmp_path)], check=True)

    environment = environment_with() | {"PYTHONPATH": ""}
    result = subprocess.run(
        [programs / "ingester", "demo"], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    assert "46 stored, 1 duplicate, 1 dead letter\n" in result.stdout

    (installed,) = (tmp_path / "venv").glob("lib/*/site-packages/ingester")
    for folder in ("http/page/templates", "http/page/static", "queries/sql/page"):
        assert files_in(installed / folder) == files_in(ROOT / "ingester" / folder) != set()
