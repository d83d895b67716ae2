"""`python -m tests.interface.snapshot COMMIT` pins the public interface of a release, in `releases/`."""

import json
import secrets
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from tests.interface.observe import HERE, observe
from tests.support.rig import Rig
from tests.support.servers import fresh_database, kafka_for_tests, postgres_for_tests


def snapshot(commit, folder):
    archive = subprocess.run(["git", "archive", commit], cwd=HERE.parents[1], capture_output=True, check=True)
    (root := folder / "source").mkdir()
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=root, check=True)
    with (
        kafka_for_tests(folder / "kafka") as kafka,
        postgres_for_tests(folder / "postgres") as postgres,
        fresh_database(postgres) as url,
        closing(Rig(kafka.brokers, url, f"test-{secrets.token_hex(6)}", folder)) as rig,
    ):
        return observe(root, rig, folder)


def laid_out(value, indent=""):
    """JSON with sorted keys, and on one line whatever fits there."""
    line = json.dumps(value, sort_keys=True)
    if len(line) <= 140 or not isinstance(value, dict | list):
        return line
    inner = indent + " "
    if isinstance(value, list):
        return "[\n" + ",\n".join(inner + laid_out(each, inner) for each in value) + f"\n{indent}]"
    members = (f"{inner}{json.dumps(key)}: {laid_out(value[key], inner)}" for key in sorted(value))
    return "{\n" + ",\n".join(members) + f"\n{indent}}}"


if __name__ == "__main__":
    (commit,) = sys.argv[1:]
    with tempfile.TemporaryDirectory(prefix="ingester-") as scratch:
        found = snapshot(commit, Path(scratch).resolve())
    (HERE / "releases" / f"{commit}.json").write_text(laid_out(found) + "\n")
