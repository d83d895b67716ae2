"""Unwrapping and masking on random input. `INGESTER_TEST_SEED` and `INGESTER_TEST_EXAMPLES` vary it."""

import json
import os
import random
import string
from codecs import BOM_UTF8

import pytest

from ingester.model.events import Event
from ingester.parsing.secret_text import MARKER
from tests.parsing.reading import accepted, parser
from tests.support.events import dataset, encode, facet, run_event

ROUNDS = 10 * int(os.environ.get("INGESTER_TEST_EXAMPLES", "150"))
BAD_ELEMENTS = [b"7", b"null", b"{}", b'"text"', b"[]", b'{"a":NaN}', b'{"a":"\xff"}', b'{"a":tru}']
NOISE = [*"=:@/'\"\\ \n,;&?{})._", "://", "password", "pwd", "token", "a", "1", "h:1", "a.b", "true", MARKER]
NOISE += ["jdbc:", "oracle:thin:", "tcp(", "sha256:", "é"]
FORMS = ["db://ann:{}@host", "db://host?ssl=1&password={}&a=b", "db://host;PWD={};a=b", "x password='{}' y"]


@pytest.fixture
def rng():
    return random.Random(int(os.environ.get("INGESTER_TEST_SEED", "1")))


def noise(rng, most=10):
    return "".join(rng.choices(NOISE, k=rng.randrange(most)))


def wrapped(rng, layers):
    """A message, and the id of each event in it, with None for a bad element."""
    way = rng.choice(["bare", "array", "array", "string"]) if layers else "bare"
    if way == "bare":
        text = encode(run_event(job="".join(rng.choices('[]{},"\\ é', k=4))))
        return text, [accepted(text).id]
    if way == "string":
        text, ids = wrapped(rng, layers - 1)
        if b"\xff" in text:  # which no JSON string can hold
            return text, ids
        return json.dumps(rng.choice(["", "\ufeff", " "]) + text.decode()).encode(), ids
    elements = [
        (rng.choice(BAD_ELEMENTS), [None]) if rng.random() < 0.2 else wrapped(rng, layers - 1)
        for _ in range(rng.randint(1, 3))
    ]
    comma = rng.choice([b",", b" ,\r\n\t"])
    return b"[%b]" % comma.join(text for text, _ in elements), [id for _, ids in elements for id in ids]


def test_any_wrapping_gives_the_events_inside_and_a_bad_one_hurts_only_itself(rng):
    for _ in range(ROUNDS):
        text, ids = wrapped(rng, 4)
        message = rng.choice([b"", BOM_UTF8, b"\0" + rng.randbytes(4), b"\n "]) + text

        assert [getattr(each, "id", None) for each in parser().parse(message)] == ids, message


def test_damaged_wrapping_is_never_an_internal_error(rng):
    for _ in range(ROUNDS):
        text = bytearray(wrapped(rng, 4)[0])
        for _ in range(rng.randint(1, 3)):
            at = rng.choice([0, len(text), rng.randrange(len(text) + 1)])
            text[at : at + rng.randrange(3)] = rng.choices(b'[]{}",\\\0\xff\xef ', k=rng.randrange(3))

        outcomes = parser().parse(bytes(text))

        assert outcomes, text
        assert all(isinstance(each, Event) or each.reason != "internal_error" for each in outcomes), text


def carrying(namespace, name):
    named = {"namespace": namespace, "name": name}
    facets = {"symlinks": facet(identifiers=[named | {"type": "TABLE"}]), "dataSource": facet(uri=namespace)}
    return run_event(job=name, inputs=[dataset("a") | named | {"facets": facets}], producer=name)


def test_any_name_is_masked_alike_everywhere_and_only_once(rng):
    for _ in range(ROUNDS):
        sent = carrying(noise(rng), noise(rng))

        event, slowly = accepted(sent), accepted(sent | {"unknown": 1})

        (source,) = event.inputs
        assert accepted(event.payload).id == event.id, sent
        assert json.loads(slowly.payload) == json.loads(event.payload) | {"unknown": 1}, sent
        (symlink,) = json.loads(source.facets["symlinks"].body)["identifiers"]
        assert (symlink["namespace"], symlink["name"]) == (source.namespace, source.name), sent


def test_a_planted_password_never_survives(rng):
    for _ in range(ROUNDS):
        halves = ["".join(rng.choices(string.ascii_uppercase, k=8)) for _ in range(2)]
        text = rng.choice(FORMS).format(rng.choice("!#$%*+-.:=^_~é").join(halves))
        text = rng.choice(["", "jdbc:", "from "]) + text + rng.choice(["", " " + noise(rng)])

        payload = accepted(carrying(text, text) | {"extra": [{"a": text}]}).payload.decode()

        assert not any(half in payload for half in halves), text
