"""From the outbox to the topic."""

import io
import json
from contextlib import closing

import pytest
from fastavro import schemaless_reader

from ingester.kafka.avro.schemas import published
from ingester.worker import incident_stream
from ingester.worker.incident_stream import IncidentStream
from tests.annotations.support import annotate, hide
from tests.incidents.support import changes, open_ones
from tests.kafka.avro.registry import Registry
from tests.notifying.support import breaks, metric, recovers
from tests.support.rig import Rig

AGE = "UPDATE store.incident_changes SET noticed_at = now() - $1::text::interval"


@pytest.fixture
def rig(kafka, store, prefix, tmp_path):
    with closing(
        Rig(kafka.brokers, store.settings.database_url.get_secret_value(), prefix, tmp_path, 1)
    ) as rig:
        yield rig


async def flush(rig, **settings):
    with closing(IncidentStream(rig.settings(**settings), rig.admin)) as stream:
        return await stream.flush()


async def test_each_opening_and_closing_is_a_record_keyed_by_the_id(store, clock, rig):
    await store.write(*breaks(clock, "t", "team:a"), *breaks(clock, "u", ago=9))
    t, u = await open_ones(store, "incident_id::text")
    await store.write(recovers(clock, "t"))
    await annotate(store, hide("make_u", "job"))
    assert await flush(rig)

    records = rig.records("incidents")
    assert [(each["incident_id"], each["state"]) for each in records] == [
        *((t, "open"), (u, "open")),
        *((t, "closed"), (u, "withdrawn")),
    ]
    assert [each.key().decode() for each in rig.messages("incidents")] == [t, u, t, u]
    assert sorted(sequence := [each["sequence"] for each in records]) == sequence
    closed = records[2]
    assert [closed[each] for each in ("kind", "namespace", "name", "owners", "closed_at")] == [
        *("failed", "bakery", "make_t", ["team:a"]),
        f"{clock.ago(5):%Y-%m-%dT%H:%M:%SZ}",
    ]
    assert await changes(store) == []


@pytest.mark.parametrize("framing", ["single-object", "confluent"])
async def test_avro_has_the_same_as_json(store, clock, rig, framing):
    await store.write(*breaks(clock, "t", "team:a"), recovers(clock, "t"))
    await store.connection.execute("CREATE TEMP TABLE again AS TABLE store.incident_changes")
    await flush(rig)
    await store.connection.execute("INSERT INTO store.incident_changes OVERRIDING SYSTEM VALUE TABLE again")
    with Registry() as registry:
        setting = {"schema_registry_url": registry.url} if framing == "confluent" else {}
        assert await flush(rig, stream_format="avro", **setting)

    as_json, as_avro = (each.value() for each in rig.messages("incidents"))
    schema = published("incidents")
    header = b"\0\0\0\0\1" if setting else schema.header
    assert as_avro.startswith(header)
    decoded = schemaless_reader(io.BytesIO(as_avro.removeprefix(header)), schema.parsed)
    text = json.dumps(decoded, default=lambda time: time.isoformat().replace("+00:00", "Z"))
    assert json.loads(text) == json.loads(as_json)


async def test_a_backlog_goes_out_whole_and_in_order(store, clock, rig):
    await store.write(*breaks(clock, "t"))
    await store.connection.execute(
        """INSERT INTO store.incident_changes (incident, is_withdrawn)
           SELECT incident, false FROM store.incident_changes, generate_series(1, $1)""",
        2 * incident_stream._AT_ONCE,
    )
    ids = await store.value("SELECT array_agg(id ORDER BY id) FROM store.incident_changes")
    await flush(rig)
    assert [each["sequence"] for each in rig.records("incidents")] == ids


async def test_one_too_large_for_the_topic_is_truncated(store, clock, rig):
    rig.create_topic("incidents", {"max.message.bytes": "2000"})
    owners = [str(hash(str(number))) for number in range(500)]
    await store.write(*breaks(clock, "t", *owners), *breaks(clock, "u", ago=9))
    assert await flush(rig)
    newest = {each["sequence"]: (each["name"], each["truncated"]) for each in rig.records("incidents")}
    assert [newest[each] for each in sorted(newest)] == [(None, True), ("make_u", False)]


async def test_records_wait_while_they_cannot_be_published_but_not_for_ever(store, clock, rig, caplog):
    await store.write(*breaks(clock, "t"))
    await store.connection.execute(AGE, "8 days")
    await store.write(*breaks(clock, "u"))
    with Registry() as registry:
        settings = {"stream_format": "avro", "schema_registry_url": registry.url}
        registry.failures = [403] * 100
        assert not await flush(rig, **settings)
        assert metric("ingester_incident_stream_lag_seconds") > 7 * 86_400
        assert "Cannot publish incidents" in caplog.text and "Dropped 1 records" in caplog.text
        registry.failures = []
        assert await flush(rig, **settings)
    assert len(list(rig.messages("incidents"))) == 1


async def test_the_outbox_is_emptied_with_the_stream_off(store, clock, rig):
    await store.write(*breaks(clock, "t"))
    await flush(rig, streams=["runs"])
    assert len(await changes(store)) == 1  # another worker may have it on
    await store.connection.execute(AGE, "2 hours")
    await flush(rig, streams=["runs"])
    assert await changes(store) == []
    assert rig.admin.missing([rig.topic("incidents")])
