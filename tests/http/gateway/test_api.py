"""The two routes, on a real gateway and broker."""

import base64
import gzip
import json
import secrets

import jsonschema
import pytest
import yaml

from tests.http.gateway.support import BATCH, SINGLE, unique_event
from tests.support.events import dataset, dataset_event, encode, facet, job_event, run_event, run_id

GZIP = {"Content-Encoding": "gzip"}
NOISE = base64.b64encode(secrets.token_bytes(295_000)).decode()  # which no compression gets into the topic


def array(*events):
    return b"[" + b", ".join(map(encode, events)) + b"]"


def test_events_are_published_as_sent_under_the_official_keys(gateway):
    parent = facet(run={"runId": run_id(9)}, job={"namespace": "scheduler", "name": "nightly"})
    secret = facet(environmentVariables=[{"name": "DB_PASSWORD", "value": "left for the worker"}])
    keys = {
        encode(
            run_event(run_facets={"parent": parent, "environmentVariables": secret})
        ): b"run:scheduler/nightly",
        json.dumps(job_event("proof"), indent=3).encode(): b"job:bakery/proof",
        encode(dataset_event(dataset("flour"))): b"dataset:warehouse/flour",
    }
    assert [gateway.post(body).status for body in keys] == [200] * 3
    assert keys.items() <= {each.value(): each.key() for each in gateway.rig.messages("events")}.items()


def test_gzip_chunks_and_bodies_that_a_child_checks(gateway):
    small, halves, chunked, large = (unique_event(padding) for padding in (0, 0, 0, 200_000))
    answers = [
        gateway.post(gzip.compress(small), headers=GZIP),
        gateway.post(gzip.compress(halves[:50]) + gzip.compress(halves[50:]), headers=GZIP),
        gateway.post(chunked, chunked=True),
        gateway.post(gzip.compress(large), headers=GZIP),
    ]
    assert [each.status for each in answers] == [200] * 4
    assert {small, halves, chunked, large} <= set(gateway.published())


REFUSED = {
    "no name": (run_event(inputs=[{"namespace": "warehouse"}]), SINGLE, {}, 400, "$.inputs[0].name"),
    "bad time": (run_event(time="soon"), SINGLE, {}, 400, "$.eventTime"),
    "not JSON": (b"hello", SINGLE, {}, 400, "not JSON"),
    "empty": (b"", SINGLE, {}, 400, "not JSON"),
    "array for one": ([run_event()], SINGLE, {}, 400, "not an array"),
    "one for a batch": (run_event(), BATCH, {}, 400, "must be an array"),
    "broken batch": (b'[{"a":', BATCH, {}, 400, "not JSON"),
    "long batch": ([run_event()] * 11, BATCH, {}, 413, "more than 10 events"),
    "large": (b" " * 400_001, SINGLE, {}, 413, "larger than 400000"),
    "bomb": (gzip.compress(b" " * 5_000_000), SINGLE, GZIP, 413, "larger than 400000"),
    "large for the topic": (run_event(padding=NOISE), SINGLE, {}, 413, "topic"),
    "false gzip": (run_event(), SINGLE, GZIP, 400, "not gzip"),
    "cut gzip": (gzip.compress(unique_event())[:-4], SINGLE, GZIP, 400, "cut short"),
    "brotli": (run_event(), SINGLE, {"Content-Encoding": "br"}, 415, "gzip"),
    "no token": (run_event(), SINGLE, {"Authorization": ""}, 401, "bearer token"),
    "wrong token": ([run_event()], BATCH, {"Authorization": "Bearer \xff"}, 401, "bearer token"),
    "other job": (run_event(namespace="brewery"), SINGLE, {}, 403, '"brewery"'),
    "other job, large": (unique_event(100_000, namespace="brewery"), SINGLE, {}, 403, '"brewery"'),
    "nothing allowed": ([run_event(namespace="brewery")], BATCH, {}, 403, '"brewery"'),
}


def test_a_refusal_says_why_and_publishes_nothing(gateway):
    before = len(gateway.published())
    for name, (body, route, headers, status, words) in REFUSED.items():
        answer = gateway.post(body, route, headers=headers)
        assert (name, answer.status) == (name, status)
        assert words in answer.body["detail"], name
    assert gateway.post(b" " * 400_001, chunked=True).status == 413
    assert len(gateway.published()) == before


def test_a_batch_succeeds_in_part(gateway):
    first, last, nested = unique_event(), unique_event(), unique_event()
    body = array(first, array(nested, nested), run_event(type="DONE"), job_event(namespace="brewery"), last)
    answer = gateway.post(body, BATCH)
    assert (answer.status, answer.body["status"]) == (200, "partial_success")
    assert answer.body["summary"] == {
        "received": 5,
        "successful": 2,
        "failed": 3,
        "retriable": 0,
        "non_retriable": 3,
    }
    failed = answer.body["failed_events"]
    assert [(each["index"], each["retriable"]) for each in failed] == [(1, False), (2, False), (3, False)]
    assert "$.eventType" in failed[1]["reason"] and '"brewery"' in failed[2]["reason"]
    assert [each for each in gateway.published() if each in (first, last, nested)] == [first, last]


def test_successes_follow_the_specification(gateway, test_data):
    paths = yaml.safe_load((test_data / "spec" / "OpenLineage.yml").read_text())["paths"]
    assert {f"/api/v1{path}" for path in paths} == {SINGLE, BATCH}
    assert str(gateway.post(run_event()).status) in paths["/lineage"]["post"]["responses"]
    for events, status in ([], "success"), ([run_event()], "success"), ([run_event(), 7], "partial_success"):
        answer = gateway.post(events, BATCH)
        content = paths["/lineage/batch"]["post"]["responses"][str(answer.status)]["content"]
        schema = content[answer.headers.get_content_type()]["schema"]
        jsonschema.validate(answer.body, schema)
        assert answer.body["status"] == status
        assert answer.body.keys() <= schema["properties"].keys()


@pytest.mark.parametrize(
    ("name", "labels"),
    [
        ("ingester_gateway_requests_total", {"route": "batch", "code": "200"}),
        ("ingester_gateway_events_total", {"outcome": "published"}),
        ("ingester_gateway_events_total", {"outcome": "invalid"}),
        ("ingester_gateway_request_seconds_count", {}),
    ],
)
def test_metrics_count(gateway, name, labels):
    before = gateway.process.metric(name, **labels)
    gateway.post([run_event(), {}], BATCH)
    assert gateway.process.metric(name, **labels) == before + 1
