"""Events that come in as Avro."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ingester.facets import parser_for
from ingester.kafka.avro.events import to_record
from ingester.kafka.avro.reading import AvroReader
from ingester.kafka.avro.registry import registry_for
from ingester.kafka.avro.schemas import Schema, published
from ingester.model.events import Rejection
from ingester.observability.errors import UserError
from ingester.settings import Settings
from tests.kafka.avro.registry import Registry
from tests.support.events import at, dataset, dataset_event, encode, facet, job_event, run_event

EVENT = published("event")
PLAIN = encode(run_event(inputs=[dataset("flour", facets={"size": facet(kilos=1.50)})]))


def as_avro(event, header=EVENT.header):
    return EVENT.write(header, to_record(event))


def event_id(text):
    (event,) = parser_for(Settings()).parse(text)
    return event.id


async def decode(message, registry=None, id_header=None):
    settings = Settings(schema_registry_url=registry and registry.url)
    headers = id_header and [("traceparent", b"00"), ("__value_schema_id", id_header)]
    return await AvroReader(settings, registry_for(settings)).as_json(message, headers)


@pytest.fixture
def registry():
    with Registry() as registry:
        yield registry


def test_the_fingerprint_is_pinned_because_producers_send_it():
    assert EVENT.header.hex() == "c3015b44f6ca37c91515"
    assert Schema('"int"').header.hex() == "c3018f5c393f1ad57572"  # from Avro's own test data


@pytest.mark.parametrize(
    "event",
    [
        run_event("start", inputs=None, extra={"other": [1, None]}, other="text"),
        run_event() | {"run": {"runId": 7, "facets": None}},
        run_event(None, outputs=[dataset("a", outputFacets={"other": None, "facets": "text"}, facets=[])]),
        job_event(job_facets={"nul": facet(text="\0", big=10**30)}, producer=5),
        dataset_event(dataset("a", note="kept")) | {"inputs": [3], "job": None},
    ],
)
async def test_an_odd_event_keeps_its_id(event):
    assert event_id(await decode(as_avro(encode(event)))) == event_id(encode(event))


async def test_the_corpus_keeps_its_ids(test_data):
    lines = [line for path in test_data.glob("corpus/*.jsonl") for line in path.read_bytes().splitlines()]
    assert [event_id(await decode(as_avro(line))) for line in lines] == [event_id(line) for line in lines]


async def test_a_registered_schema_may_differ_as_avro_allows(registry):
    job = {
        "type": "record",
        "name": "Job",
        "fields": [{"name": n, "type": "string"} for n in ("name", "namespace")],
    }
    fields = [
        {"name": "site", "type": "long"},
        {"name": "eventTime", "type": "string"},
        {"name": "job", "type": job},
    ]
    theirs = {"type": "record", "name": "Event", "namespace": "lineage_ingester", "fields": fields}
    event = {"eventTime": at(0), "job": {"name": "bake", "namespace": "bakery"}}
    header = b"\0" + registry.add(theirs).to_bytes(4)

    for site in (1, -62):  # the second is written as "{"
        assert (
            json.loads(
                await decode(Schema(json.dumps(theirs)).write(header, event | {"site": site}), registry)
            )
            == event
        )


async def test_json_under_a_json_schema_is_left_alone(registry):
    message = b"\0" + registry.add({}, schemaType="JSON").to_bytes(4) + b" " + PLAIN
    assert await decode(message, registry) == await decode(message) == message


@pytest.mark.parametrize("prefix", [b"\0" + (1).to_bytes(4), b"\1" + (1).to_bytes(16)])
async def test_an_id_or_a_guid_may_come_in_a_header_or_before_the_value(registry, prefix):
    registry.add(json.loads(EVENT.text))
    registry.failures = [404, 404, 503]  # which must not pass for an unknown schema
    assert event_id(await decode(as_avro(PLAIN, b""), registry, prefix)) == event_id(PLAIN)
    assert event_id(await decode(as_avro(PLAIN, prefix), registry)) == event_id(PLAIN)


@pytest.mark.parametrize("prefix", [b"\1" + (1).to_bytes(16), b"\1" + (9).to_bytes(16)])
async def test_json_is_read_whatever_guid_it_names(registry, prefix):
    registry.add({}, schemaType="JSON")
    for each in (registry, None):
        assert await decode(PLAIN, each, prefix) == await decode(prefix + PLAIN, each) == PLAIN
        assert await decode(PLAIN, each, prefix[:3]) == PLAIN


async def test_json_is_read_under_a_header_that_is_left_over_from_avro(registry):
    assert await decode(PLAIN, registry, b"\0" + registry.add(json.loads(EVENT.text)).to_bytes(4)) == PLAIN


async def test_references_are_followed_once_each_and_a_missing_one_is_an_unknown_schema(registry):
    def record(name, /, **fields):
        fields = [{"name": field, "type": type} for field, type in fields.items()]
        return {"type": "record", "name": name, "namespace": "lineage_ingester", "fields": fields}

    def referring(*subjects):
        return [{"name": each, "subject": each, "version": 1} for each in subjects]

    site = {"type": "enum", "name": "Site", "namespace": "lineage_ingester", "symbols": ["EU"]}
    job = record("Job", namespace="string", name="string", site="Site")
    registry.subjects["a/site?"] = registry.add(site)
    registry.subjects["job"] = registry.add(job, references=referring("a/site?"))
    event = record("Event", eventTime="string", job="Job", site="Site")
    whole, broken = (
        b"\0" + registry.add(event, references=referring("job", other)).to_bytes(4)
        for other in ("a/site?", "gone")
    )
    body = b"\x02t" + b"\x02n\x02j\0" + b"\0"

    decoded = json.loads(await decode(whole + body, registry))

    assert decoded == {"eventTime": "t", "job": {"namespace": "n", "name": "j"}}
    with pytest.raises(Rejection, match="unknown_schema"):
        await decode(broken + body, registry)


async def test_a_registry_outage_is_retried(registry):
    message = as_avro(PLAIN, b"\0" + registry.add(json.loads(EVENT.text)).to_bytes(4))
    registry.failures = [503, 404, 401]
    assert event_id(await decode(message, registry)) == event_id(PLAIN)


async def test_a_command_does_not_wait_for_the_registry(registry):
    registry.failures = [401]
    impatient = registry_for(
        Settings(schema_registry_url=registry.url.replace("//", "//me:s3cret@")), patient=False
    )
    with pytest.raises(
        UserError, match=r"^INGESTER_SCHEMA_REGISTRY_URL \S+: it answered 401 to schemas/ids/1: ''$"
    ):
        await impatient.schema(1)


@pytest.mark.parametrize(
    ("message", "reason", "detail"),
    [
        (as_avro(PLAIN, b"\xc3\x01otherone"), "unknown_schema", "$ is Avro, but not"),
        (as_avro(PLAIN, b"\0\0\0\0\x09"), "unknown_schema", "$ names schema 9"),
        (as_avro(PLAIN, b"\1" + bytes(16)), "unknown_schema", "$ names schema 00000000-"),
        (as_avro(PLAIN)[:-9], "not_avro", "$ cannot be read"),
        (as_avro(PLAIN) + b"\0", "not_avro", "$ goes on"),
        (as_avro(PLAIN).replace(b"1.5", b"1,5"), "not_json", "$.inputs[0].facets.size is not JSON"),
    ],
)
async def test_bad_avro_is_rejected(registry, message, reason, detail):
    with pytest.raises(Rejection) as caught:
        await decode(message, registry)
    assert (caught.value.reason, caught.value.detail[: len(detail)]) == (reason, detail)


async def test_the_limit_on_digits_is_for_all_facets_together():
    record = to_record(PLAIN) | {"other": {f"n{place}": "1e2000" for place in range(100)}}

    text = await decode(EVENT.write(EVENT.header, record))

    assert len(text) < 3000
    assert [each.reason for each in parser_for(Settings()).parse(text)] == ["too_large"]


@pytest.mark.parametrize("text", [' {"a": 1e3}\n', '{"a": NaN}', '{"a": "\0"}', r'{"a": "\ud800"}'])
async def test_a_facet_is_repaired_as_in_json(text):
    sent = encode(job_event(job_facets={"odd": "here"}))
    record = to_record(sent)
    record["job"]["facets"]["odd"] = text

    from_avro = await decode(EVENT.write(EVENT.header, record))

    assert event_id(from_avro) == event_id(sent.replace(b'"here"', text.encode()))


async def test_too_many_datasets_are_refused_while_they_are_decoded(monkeypatch):
    monkeypatch.setattr("ingester.kafka.avro.reading._MOST_READS", 1300)
    few, many = (encode(job_event(inputs=[dataset("flour")] * count)) for count in (90, 200))

    assert event_id(await decode(as_avro(few))) == event_id(few)
    with pytest.raises(Rejection, match="too_large"):
        await decode(as_avro(many))


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.integers(10, len(as_avro(PLAIN))), st.binary(min_size=1, max_size=10))
async def test_damage_gives_json_or_a_rejection(place, noise):
    whole = as_avro(PLAIN)
    try:
        assert isinstance(json.loads(await decode(whole[:place] + noise + whole[place + len(noise) :])), dict)
    except Rejection as error:
        assert error.reason in ("not_avro", "not_json")
