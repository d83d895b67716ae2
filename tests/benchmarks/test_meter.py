import subprocess
import sys

import pytest

from benchmarks.meter import cpu_seconds

# Like Postgres: a child does the work and ends, while its parent lives on.
PARENT = """
import os, time
if os.fork() == 0:
    while time.process_time() < 0.3:
        pass
    os._exit(0)
os.wait()
print(flush=True)
input()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the benchmarks run on Linux")
def test_cpu_includes_children_that_have_ended():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-S", "-c", PARENT], **pipes) as parent:
        parent.stdout.readline()
        used = cpu_seconds(parent.pid)
        parent.communicate(b"\n")
    assert 0.27 <= used < 0.55
