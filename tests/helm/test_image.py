"""The Dockerfile's own steps, with folders in place of an engine's file systems."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import pytest
import yaml

from tests.helm.chart import CHART, ROOT, fetched
from tests.support.events import run_event

STEPS = re.findall(r"^([A-Z]+) (.+)$", (ROOT / "Dockerfile").read_text().replace("\\\n", ""), re.MULTILINE)


def steps(instruction):
    return [rest for name, rest in STEPS if name == instruction]


def build(folder, **given):
    """Returns the virtual environment that the last stage copies. A second build adds to it."""
    context = folder / "build"
    context.mkdir()
    for name in re.findall(r"^!(.+)$", (ROOT / ".dockerignore").read_text(), re.MULTILINE):
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, context / name)
    arguments = {name: value.strip('"') for name, value in (each.split("=") for each in steps("ARG"))}
    python = fetched("python", arguments["PYTHON"], "python")
    environment = os.environ | arguments | given | {"PATH": f"{python.parent}:{os.defpath}"}
    _, built, copied = steps("COPY")[-1].split()
    assert built == copied  # a virtual environment cannot be moved
    for command in steps("RUN"):
        moved = command.replace(built, str(folder / "venv"))
        subprocess.run(moved, shell=True, cwd=context, env=environment, umask=0o022, check=True)
    shutil.rmtree(context)
    return folder / "venv"


def test_the_chart_runs_the_image_as_the_images_user():
    context = yaml.safe_load((CHART / "values.yaml").read_text())["pod"]["securityContext"]
    assert steps("USER") == [f"{context['runAsUser']}:{context['runAsGroup']}"]


@pytest.mark.slow
def test_the_install_ingests_and_with_its_extra_archives_as_a_nameless_user_in_a_read_only_folder(rig):
    with tempfile.TemporaryDirectory(prefix="ingester-") as name:
        folder = Path(name)
        folder.chmod(0o755)
        venv = build(folder)
        installed = {path.name.partition("-")[0] for path in venv.glob("lib/*/site-packages/*.dist-info")}
        assert "faust_streaming" in installed
        assert not installed & {"py_rattler", "pytest", "pyiceberg"}

        (home := folder / "home").mkdir(0o555)
        user, group = map(int, steps("USER")[0].split(":"))
        identity = {"user": user, "group": group, "extra_groups": []} if os.geteuid() == 0 else {}
        settings = {f"INGESTER_{name.upper()}": str(value) for name, value in rig.defaults.items()}
        environment = {"PATH": str(venv / "bin"), "HOME": str(home)} | settings
        command = [*json.loads(steps("ENTRYPOINT")[0]), *json.loads(steps("CMD")[0]), "--until-idle"]
        rig.produce(run_event(), b"not JSON")
        run = partial(subprocess.run, cwd=home, env=environment, capture_output=True, text=True, **identity)
        done = run(command)
        assert done.returncode == 0, done.stderr
        assert (rig.count("runs"), rig.count("dead_letters")) == (1, 1)

        (volume := folder / "volume").mkdir()
        volume.chmod(0o777)
        command = ["ingester", "archive", "run", "--older-than", "0s", "--archive", volume, "--json"]
        assert "--build-arg EXTRAS=archive" in run(command).stderr
        build(folder, EXTRAS="archive")
        done = run(command)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["written"]["events"] == 1
