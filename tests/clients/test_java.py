"""The official Java client, unmodified, set up as docs/how-to/producers.md says."""

import os
import subprocess
from pathlib import Path

import pytest

from ingester.local.java import classpath
from ingester.local.programs import find_program, major_version
from tests.clients.support import check_what_arrived, over_http, over_kafka
from tests.support.events import run_id
from tests.support.servers import skip_if_unavailable

pytestmark = pytest.mark.slow

LIBRARIES = (
    "io.openlineage:openlineage-java:1.55.0",
    "org.apache.kafka:kafka-clients:4.4.0",
    "org.slf4j:slf4j-simple:1.7.36",
)


def can_run_source(java):
    return java.resolve().with_name("javac").exists() and major_version(java, "-version") >= 17


@pytest.fixture(scope="module")
def emit():
    with skip_if_unavailable():
        java = find_program("java", "openjdk=17", accept=can_run_source)
        program = Path(__file__).with_name("Bakery.java")
        command = [
            java,
            "-XX:TieredStopAtLevel=1",
            "-cp",
            classpath(*LIBRARIES),
            program,
            run_id(1),
            run_id(2),
        ]

    def with_config(path):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("OPENLINEAGE_")}
        environment = inherited | {"OPENLINEAGE_CONFIG": str(path)}
        result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=200)
        assert result.returncode == 0, result.stderr

    return with_config


def test_its_kafka_transport(rig, tmp_path, emit):
    emit(over_kafka(rig, tmp_path, "Java"))
    check_what_arrived(rig)


def test_its_http_transport_with_an_api_key_and_gzip(rig, tmp_path, emit):
    emit(over_http(rig, tmp_path))
    check_what_arrived(rig)
