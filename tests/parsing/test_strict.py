"""Strict validation against the official core schema, as the `jsonschema` library reads it."""

import json
import random

import pytest
from jsonschema import Draft202012Validator

from ingester.model.events import Event
from tests.parsing.mutations import REMOVED, changed, paths, plain_events
from tests.parsing.reading import corpus, outcome
from tests.support.events import dataset, dataset_event, job_event, run_event, run_id

VALUES = [REMOVED, None, 7, True, "no uri", "a:b", [], {}]


@pytest.fixture(scope="module")
def official(test_data):
    formats = Draft202012Validator.FORMAT_CHECKER
    assert {"uri", "uuid", "date-time"} <= formats.checkers.keys(), "each needs its library installed"
    schema = json.loads((test_data / "spec/OpenLineage.json").read_bytes())
    return Draft202012Validator(schema, format_checker=formats).is_valid


def strict(sent):
    found = outcome(sent, validation="strict")
    assert isinstance(found, Event) or found.reason != "internal_error"
    return isinstance(found, Event)


def assert_agreement(official, events):
    verdicts = [official(each) for each in events]
    assert [each for each, valid in zip(events, verdicts, strict=True) if strict(each) != valid] == []
    assert set(verdicts) == {True, False}


def test_on_the_corpus(official, test_data):
    assert_agreement(official, [json.loads(line) for line in corpus(test_data)])


@pytest.mark.parametrize("count", [150, pytest.param(3000, marks=pytest.mark.slow)])
def test_on_mutations_of_the_corpus(official, test_data, count):
    events, choose = [json.loads(line) for line in corpus(test_data)], random.Random(count).choice
    mutations = [
        changed(event := choose(events), choose(list(paths(event, 5))), choose(VALUES)) for _ in range(count)
    ]

    assert_agreement(official, mutations)


@pytest.mark.parametrize("values", [VALUES[:2], pytest.param(VALUES[2:], marks=pytest.mark.slow)])
def test_on_every_mutation_of_each_kind(official, values):
    assert_agreement(
        official,
        [changed(each, path, new) for each in plain_events() for path in paths(each) for new in values],
    )


def test_on_formats_and_mixed_kinds(official):
    times = ["2025-03-04t10:00:00z", "2025-03-04T10:00:00-23:59", "2025-03-04T10:00Z", "2025-03-04T24:00:00Z"]
    times += ["2024-02-29T10:00:00.1234567890123Z", "2025-02-29T10:00:00Z", "0000-01-01T00:00:00Z"]
    uris = [
        "urn:a",
        "/a",
        "http://[::1]/",
        "http://a/%zz",
        "http://a/é",
        "http://a/#/$defs/b",
        "http://a/[b]",
    ]
    ids = [run_id(0xA).upper(), run_id(1).replace("-", ""), f"{{{run_id(1)}}}", "0" * 36]
    others = [{"dataset": dataset("a")}, {"dataset": 7}, {"run": None}]

    assert_agreement(
        official,
        [run_event(time=each) for each in times]
        + [run_event(producer=each) for each in uris]
        + [run_event(run=each) for each in ids]
        + [build() | each for each in others for build in (run_event, job_event)]
        + [dataset_event(dataset("a")) | {"job": None} | each for each in others],
    )


def test_the_two_documented_differences(official):
    broken_job = dataset_event(dataset("a")) | {"job": {"name": "no namespace"}}
    leap_second = run_event(time="2016-12-31T23:59:60Z")  # RFC 3339 allows it; the reference does not

    assert (official(broken_job), strict(broken_job)) == (True, False)
    assert (official(leap_second), strict(leap_second)) == (False, True)
