"""Ids are stored, so no recipe may change. The expected values were made without this package."""

import json

import pytest

from tests.parsing.reading import accepted, corpus

CANONICAL = (
    r'{"eventTime":"2025-03-04T10:00:00Z","eventType":"START",'
    r'"inputs":[{"facets":{"Z":{"n":[1,1.50,1000,1E-7]},"a":{"t":"é\n\u001f/100%"}},"name":"flour","namespace":"w"}],'
    r'"job":{"name":"bake","namespace":"bakery"},"run":{"runId":"night"}}'
)


def test_golden_ids():
    event = accepted(CANONICAL.encode())

    assert event.payload == CANONICAL.encode()
    assert event.id == "c9106f8761bf8fd1e2fd1cd5fe345071"
    assert event.job.id == "0db9c6b8124904f0d7c0a6b78c63492b"
    assert event.inputs[0].id == "5a2b9e229a1c02085ee75bfe7b5a22a1"
    assert event.inputs[0].facets["Z"].id == "e87a74846784541e5ce2e8104703f272"
    assert event.run_id == "04dcf65e-4e37-51c0-8c23-ce231bd08d8b"


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ("é", r"\u00E9", True),
        (r"\n", r"\u000a", True),
        ("/", r"\/", True),
        ('"job"', r'"\u006aob"', True),
        (":{", " :\r\n\t{ ", True),
        ("1000", "1e3", True),
        ("1E-7", "0.0000001", True),
        ('"name":"bake"', '"name":"lost","name":"bake"', True),
        ("1.50", "1.5", False),
        ("[1,1.50", "[1.50,1", False),
        ("é", "e\u0301", False),
        ("START", "start", False),
        ("00Z", "00+00:00", False),
        ('"run":', '"extra":0,"run":', False),
        ('"night"', '"night","facets":{}', False),
    ],
)
def test_only_the_spelling_of_json_is_ignored(old, new, same):
    assert old in CANONICAL
    assert (accepted(CANONICAL.replace(old, new).encode()).id == accepted(CANONICAL.encode()).id) is same


def test_real_events_keep_their_ids_in_any_key_order_and_spelling(test_data):
    for line in corpus(test_data):
        plain = json.dumps(json.loads(line), ensure_ascii=False)
        backwards = json.loads(line, object_pairs_hook=lambda pairs: dict(reversed(pairs)))

        assert (
            accepted(json.dumps(backwards, separators=(" ,\n", " : ")).encode()).id
            == accepted(plain.encode()).id
        )
