"""Marquez's Java client, unmodified, reads all that `ingester serve` lists.

It is compiled from a copy of Marquez's source, in the test data's folder `marquez`.
"""

import os
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from ingester.local.java import classpath
from ingester.local.programs import find_program
from tests import platform
from tests.clients.test_java import can_run_source
from tests.http.api.marquez.awkward import EVENTS
from tests.http.support import load, start_serve
from tests.support.servers import query, skip_if_unavailable

pytestmark = pytest.mark.slow

LIBRARIES = (
    "io.dropwizard:dropwizard-jackson:2.1.12",
    "org.slf4j:slf4j-simple:1.7.36",
    "org.apache.commons:commons-lang3:3.17.0",
    "org.apache.httpcomponents:httpclient:4.5.14",
    "org.projectlombok:lombok:1.18.34",
)


@pytest.fixture(scope="module")
def java(test_data, tmp_path_factory):
    source = test_data / "marquez/clients/java/src/main"
    if not source.is_dir():
        pytest.skip("INGESTER_TEST_DATA has no copy of Marquez's source in marquez/")
    with skip_if_unavailable():
        java, jars = find_program("java", "openjdk=17", accept=can_run_source), classpath(*LIBRARIES)
    classes = tmp_path_factory.mktemp("classes")
    options = ["-parameters", "-proc:full", "-nowarn", "-encoding", "UTF-8", "-cp", jars, "-d", classes]
    files = [*source.rglob("*.java"), Path(__file__).with_name("Catalogue.java")]
    subprocess.run([java.resolve().with_name("javac"), *options, *files], check=True, timeout=200)
    path = os.pathsep.join(map(str, [classes, source / "resources", jars]))
    return [java, "-XX:TieredStopAtLevel=1", "-cp", path, "Catalogue"]


def read_everything(java, events, database_url, folder):
    """How many things each method gave."""
    load(database_url, events)
    server = start_serve(database_url, folder, serve_timeout=60)
    try:
        result = subprocess.run([*java, server.url], capture_output=True, text=True, timeout=230)
    finally:
        server.kill()
    assert result.returncode == 0, result.stderr
    lines = [each.split("\t") for each in result.stdout.rstrip().split("\n")]
    threw = [text for method, text in lines if method == "threw"]
    assert not threw, "\n".join([f"{len(threw)} of {len(lines)} calls threw", *threw])
    counts = Counter()
    for method, count in lines:
        counts[method] += int(count)
    ((runs,),) = query(database_url, "SELECT count(*) FROM lineage.runs")
    assert counts["getRun"] == runs
    return counts


def test_the_platform(java, database_url, tmp_path):
    counts = read_everything(java, platform.events(), database_url, tmp_path)
    ((datasets,),) = query(database_url, "SELECT count(*) FROM store.listed_datasets")
    assert counts["getDataset"] == datasets
    assert len(counts) == 19  # read methods
    assert [method for method, count in counts.items() if not count] == ["listTags"]  # it has none


def test_whatever_a_producer_may_send(java, database_url, tmp_path):
    counts = read_everything(java, EVENTS, database_url, tmp_path)
    assert counts["listLineageEvents"] == 2 * len(EVENTS) + 5
    assert counts["listTags"] == 2


def test_the_corpus(java, test_data, database_url, tmp_path):
    events = [line for path in test_data.glob("corpus/*.jsonl") for line in path.read_bytes().splitlines()]
    assert read_everything(java, events, database_url, tmp_path)["getJob"] > 50
