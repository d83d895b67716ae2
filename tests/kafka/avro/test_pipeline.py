"""Avro in and out of a real worker."""

import io
import json
import secrets
from datetime import datetime

import pytest
from fastavro import schemaless_reader

from ingester.kafka.avro.schemas import published
from ingester.settings.kafka import STREAMS
from tests.kafka.avro.registry import Registry
from tests.support.events import at, dataset, dataset_event, encode, facet, run_event

FACETS = {"notes": facet(text="fresh")}
EVENTS = [
    run_event("START", inputs=[dataset("flour", facets=FACETS, inputFacets=FACETS)], run_facets=FACETS),
    run_event(time=at(5), outputs=[dataset("loaves", outputFacets=FACETS)], job_facets=FACETS),
    dataset_event(dataset("oven", facets=FACETS), "0001-01-01T00:00:00Z"),
]


def as_in_json(name, value):
    if isinstance(value, dict):
        return {facet: json.loads(text) for facet, text in value.items()}
    if isinstance(value, datetime):
        return value.isoformat(timespec="microseconds" if name == "event_time" else "auto").replace(
            "+00:00", "Z"
        )
    return value


@pytest.mark.parametrize("framing", ["single-object", "confluent"])
def test_avro_gives_the_same_events_and_records_as_json(rig, framing):
    with Registry() as registry:
        setting = {"schema_registry_url": registry.url} if framing == "confluent" else {}
        sent = rig.command("send", "--avro", input=b"\n".join(map(encode, EVENTS)).decode(), **setting)
        assert sent.returncode == 0, sent.stderr
        assert {each.value()[:1] for each in rig.messages("events")} == {b"\0" if setting else b"\xc3"}
        registry.failures = [503]
        assert rig.ingest(stream_format="avro", batch_linger=0.3, **setting) == {"stored": 3}
        rig.produce(*EVENTS)
        assert rig.ingest(group=f"{rig.prefix}-json", batch_linger=0.3, **setting) == {
            "redelivered": 3,
            "duplicate": 3,
        }

    for stream in STREAMS:
        schema = published(stream)
        header = (
            b"\0" + registry.subjects[f"{rig.topic(stream)}-value"].to_bytes(4) if setting else schema.header
        )
        values = [message.value() for message in rig.messages(stream)]
        from_json = {
            (r := json.loads(v))["event_id"]: r | {"truncated": False} for v in values if v[:1] == b"{"
        }
        decoded = [
            schemaless_reader(io.BytesIO(v.removeprefix(header)), schema.parsed)
            for v in values
            if v[:1] != b"{"
        ]
        from_avro = {
            r["event_id"]: {name: as_in_json(name, value) for name, value in r.items()} for r in decoded
        }
        if stream == "runs":  # which records come before the last depends on the batches
            from_avro, from_json = (
                max(each.values(), key=lambda r: r["event_count"]) for each in (from_avro, from_json)
            )
        assert from_avro == from_json != {}


def test_bad_avro_is_a_letter_and_a_large_record_is_truncated(rig):
    broken = published("event").header + b"\xff"
    rig.produce(broken, dataset_event(dataset("oven", facets={"notes": facet(text=secrets.token_hex(9000))})))

    assert rig.ingest(stream_format="avro", topic_max_bytes=8192) == {"stored": 1, "dead_letter": 1}

    assert [letter.value() for letter in rig.messages("dead-letters")] == [broken]
    (message,) = rig.messages("facets.dataset")
    record = schemaless_reader(io.BytesIO(message.value()[10:]), published("facets.dataset").parsed)
    assert (record["truncated"], record["name"], record["facets"]) == (True, "oven", None)
