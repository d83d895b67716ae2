"""A real registry, written to by Confluent's own serialiser."""

import json
import urllib.request

import pytest
from confluent_kafka.schema_registry import Schema, SchemaReference, SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

from ingester.local.java import find_java, unpacked
from ingester.local.process import Child
from ingester.local.server import HOST, free_port
from tests.support.events import at, encode, run_event, run_id
from tests.support.servers import skip_if_unavailable
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow

ARCHIVE = "io.apicurio:apicurio-registry-app:2.3.1.Final:tar.gz:all"


@pytest.fixture(scope="module")
def registry_url(tmp_path_factory):
    with skip_if_unavailable():
        (jar,) = unpacked(ARCHIVE).glob("*-runner.jar")
    port, folder = free_port(), tmp_path_factory.mktemp("apicurio")
    url = f"http://{HOST}:{port}/apis/ccompat/v6"
    options = (
        "-Xmx384m",
        "-XX:TieredStopAtLevel=1",
        f"-Dquarkus.http.host={HOST}",
        f"-Dquarkus.http.port={port}",
    )
    server = Child([find_java(), *options, "-jar", jar], log := folder / "server.log", cwd=folder)

    def answers():
        assert server.alive, log.read_text()
        try:
            return urllib.request.urlopen(f"{url}/subjects", timeout=30).close() is None
        except OSError:
            return False

    try:
        wait_until(answers, "Apicurio")
        yield url
    finally:
        server.end()


def record(name, /, **fields):
    fields = [{"name": field, "type": type} for field, type in fields.items()]
    return json.dumps({"type": "record", "name": name, "namespace": "lineage_ingester", "fields": fields})


def test_what_we_register_confluents_deserialiser_reads(rig, registry_url):
    for _ in range(2):  # the second finds the schema that the first registered
        sent = rig.command(
            "send", "--avro", input=encode(run_event()).decode(), schema_registry_url=registry_url
        )
        assert sent.returncode == 0, sent.stderr

    assert rig.ingest(stream_format="avro", schema_registry_url=registry_url) == {"stored": 1, "duplicate": 1}

    with SchemaRegistryClient({"url": registry_url}) as client:
        (message,) = rig.messages("runs")
        context = SerializationContext(rig.topic("runs"), MessageField.VALUE)
        assert AvroDeserializer(client)(message.value(), context)["run_id"] == run_id(1)
        assert client.get_versions(f"{rig.topic('events')}-value") == [1]


def test_references_and_an_id_in_a_header_are_read_and_an_unknown_id_holds_nothing_up(rig, registry_url):
    with SchemaRegistryClient({"url": registry_url}) as client:
        client.register_schema(rig.prefix, Schema(record("Job", namespace="string", name="string")))
        reference = SchemaReference("lineage_ingester.Job", rig.prefix, 1)
        schema = Schema(record("Event", eventTime="string", job="lineage_ingester.Job"), "AVRO", [reference])
        serialise = AvroSerializer(client, schema)
        context = SerializationContext(rig.topic("events"), MessageField.VALUE)
        mix, bake = (
            serialise({"eventTime": at(0), "job": {"namespace": "bakery", "name": name}}, context)
            for name in ("mix", "bake")
        )
    rig.produce(b"\0\0\x0f\0\0" + mix[5:], b"\1" + bytes(16) + mix[5:], mix)
    rig.produce(bake[5:], headers=[("__value_schema_id", bake[:5])])

    assert rig.ingest(schema_registry_url=registry_url) == {"stored": 2, "dead_letter": 2}

    assert rig.query("SELECT name FROM lineage.jobs ORDER BY 1") == [{"name": "bake"}, {"name": "mix"}]
    assert rig.query("SELECT DISTINCT reason FROM lineage.dead_letters") == [{"reason": "unknown_schema"}]
