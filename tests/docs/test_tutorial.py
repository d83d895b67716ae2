"""Types the tutorial into a shell, but for its `sh` blocks: the rig stands in for `ingester local`."""

import os
import re
import shlex
import subprocess

from ingester.local.postgres import Postgres
from tests.docs.generated import DOCS, keep_true
from tests.support.rig import COMMAND, environment_with

BLOCK = re.compile(r"```(bash|console)\n(.*?)```", re.DOTALL)


def test_the_tutorial_prints_what_it_shows(rig, tmp_path):
    environment = environment_with(**rig.defaults) | {"PYTHONPATH": str(DOCS.parent)}
    environment["PATH"] += os.pathsep + str(Postgres(tmp_path).bin)
    command = f'ingester() {{ {shlex.join(COMMAND)} "$@"; }}\n'

    def output(script):
        result = subprocess.run(
            ["bash", "-o", "pipefail", "-c", command + script],
            env=environment,
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
        assert result.returncode == script.startswith("ingester check"), result.stderr
        lines = result.stdout.replace(rig.prefix, "openlineage").rstrip().splitlines()
        return "".join(f"{line.rstrip()}\n" for line in lines)

    def typed(block):
        if block[1] == "bash":
            return output(block[2]) + block[0]
        commands = re.findall(r"(?m)^\$ (.*)", block[2])
        return "```console\n" + "".join(f"$ {each}\n{output(each)}" for each in commands) + "```"

    text = BLOCK.sub(typed, (page := DOCS / "tutorial.md").read_text())
    assert "marts.forecast  via forecast" in text
    keep_true(page, text)
