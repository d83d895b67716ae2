"""No input raises, and Postgres gives back whatever is accepted as the same event."""

import json
import os
from decimal import Decimal

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ingester.facets import parser_for
from ingester.model.events import Event, Rejected
from ingester.parsing.secret_text import MARKER
from ingester.settings.parsing import ParsingSettings
from tests.parsing.mutations import REMOVED, changed, paths, plain_events, rich_event
from tests.parsing.reading import accepted, corpus, parser
from tests.support.events import encode, facet, run_event

EXAMPLES = int(os.environ.get("INGESTER_TEST_EXAMPLES", "150"))
fuzz = settings(
    max_examples=EXAMPLES,
    derandomize="INGESTER_TEST_EXAMPLES" not in os.environ,
    deadline=None,
    suppress_health_check=list(HealthCheck),
    database=None,
)

EVENTS = [(event, list(paths(event))) for event in (rich_event(), *plain_events())]
NUMBERS = [
    *[
        "0",
        "-0",
        "-0.0",
        "0e5",
        "0e-5",
        "-0e-50",
        "0e999999",
        "1.0",
        "1.50",
        "1.50e1",
        "1.5E+1",
        "1e3",
        "1e-7",
    ],
    *["0.1234567890123456789012345678901234567890", "9223372036854775808", "-18446744073709551617"],
    *["1.7976931348623157e308", "4.9e-324", "1e500", "-1e4298", "-1e4299", "1e4299", "1e4300", "9" * 5000],
    *["1e131071", "1e-16383", "NaN"],
]
TOO_LONG = ["1e131072", "0e-16384", "0." + "1" * 16_384]
ODD_TEXT = [
    "",
    "\0",
    "\x01",
    "\ud800",
    "%s%",
    "\\",
    "\\u0000",
    "'",
    "\U0010ffff",
    "a://b:c@d",
    "token=a",
    "x" * 9000,
]
ODD_TEXT += [
    "0001-01-01T00:00:00+23:59",
    "9999-12-31 23:59:60-23:59",
    "name",
    "facets",
    "password",
    "_deleted",
]
TEXT = st.sampled_from(ODD_TEXT) | st.text(st.characters(exclude_categories=()), max_size=5)
NUMBER = st.sampled_from(NUMBERS + TOO_LONG).map("<<{}>>".format) | st.integers() | st.floats()
VALUE = st.recursive(
    st.none() | st.booleans() | TEXT | NUMBER,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=4,
)
SPLICES = st.binary(max_size=2) | st.sampled_from([bytes([each]) for each in b'[]{}",:\\\0\xff'])


def with_numbers(event):
    return encode(event).replace(b'"<<', b"").replace(b'>>"', b"")


@st.composite
def mutated(draw):
    event, places = draw(st.sampled_from([EVENTS[0], *EVENTS]))
    *parent, last = draw(st.sampled_from(places))
    if isinstance(last, str) and draw(st.integers(0, 4)) == 4:
        return with_numbers(changed(event, [*parent, draw(TEXT)], draw(VALUE)))
    return with_numbers(changed(event, [*parent, last], draw(st.just(REMOVED) | VALUE)))


@st.composite
def damaged(draw):
    text = draw(mutated())
    text = draw(
        st.sampled_from([text, b"[%b,%b]" % (text, text), encode(text.decode()), b"\0\0\0\0\1" + text])
    )
    at = draw(st.integers(0, len(text)))
    return text[:at] + draw(SPLICES) + text[at + draw(st.integers(0, 2)) :]


def summary(outcomes):
    return [
        (*essentials(each), names(each), spanned(each)) if isinstance(each, Event) else each
        for each in outcomes
    ]


def essentials(event):
    return (
        event.id,
        event.warnings,
        event.run_id,
        event.type,
        event.producer,
        event.payload,
        event.rows,
        event.at,
    )


def names(event):
    owners = filter(None, [event.job, event.dataset, *event.inputs, *event.outputs])
    return [(each.id, each.namespace, each.name, list(each.facets)) for each in owners]


def spanned(event):
    """What the spans point at, which must be the bodies of the run's, inputs' and outputs' facets."""
    owners = [(event.run_facets, event.run_facets.spans_from(event.run_start))]
    owners += [(each.use_facets, each.use_spans) for each in event.inputs + event.outputs]
    found = [[(name, event.payload[at : at + size]) for name, at, size in spans] for _, spans in owners]
    assert found == [[(name, each.body) for name, each in facets.items()] for facets, _ in owners]
    return found


SLOW_PATH = parser_for(ParsingSettings())
SLOW_PATH._fast_path = lambda texts: [None] * len(texts)


@fuzz
@given(mutated() | damaged() | st.binary(max_size=20))
def test_nothing_is_an_internal_error_and_the_fast_path_changes_nothing(message):
    lenient, strict = parser().parse(message), parser(validation="strict").parse(message)
    assert summary(SLOW_PATH.parse(message)) == summary(lenient)

    assert lenient and strict
    for each in lenient + strict:
        if isinstance(each, Rejected):
            assert each.reason != "internal_error"
            assert each.detail.isascii() and each.detail.isprintable() and each.detail.startswith("$")
        else:
            json.loads(each.payload, parse_int=Decimal)


@fuzz
@given(st.lists(mutated() | damaged() | st.binary(max_size=20), max_size=4))
def test_messages_that_are_parsed_together_give_what_each_does_alone(messages):
    together = parser().parse_each(messages)

    assert [*map(summary, together)] == [summary(SLOW_PATH.parse(each)) for each in messages]


@pytest.mark.parametrize("odd", ["\0", "\ufffd", MARKER])
def test_odd_text_is_noticed_in_any_key_or_value_on_both_paths(odd):
    for event, places in EVENTS:
        for *parent, last in places:
            edits = [([*parent, last], f"a{odd}")]
            edits += [([*parent, f"a{odd}"], each) for each in (None, facet()) if isinstance(last, str)]
            for path, value in edits:
                message = encode(changed(event, path, value))

                (found,) = parser().parse(message)

                assert summary([found]) == summary(SLOW_PATH.parse(message)), path
                if isinstance(found, Event):
                    assert ("masked" if odd == MARKER else "replaced_character") in found.warnings, path


async def assert_round_trip(store, messages):
    sent = {each.id: each for each in map(accepted, messages)}

    written = await store.write(*messages)

    assert (written.refused, len(written.stored)) == ([], len(sent))
    rows = await store.rows("SELECT event_id, warnings, payload::text FROM lineage.events")
    assert len(rows) == len(sent)
    for row in rows:
        again, first = accepted(row["payload"].encode()), sent[row["event_id"].hex]
        assert (again.id, again.warnings, again.run_id) == (first.id, row["warnings"], first.run_id)
        assert [each.normal for each in again.facets] == [each.normal for each in first.facets]
    for view in await store.rows("SELECT viewname FROM pg_views WHERE schemaname = 'lineage'"):
        await store.value(f"SELECT max(length(r::text)) FROM lineage.{view['viewname']} r")  # no cast fails


async def test_postgres_gives_back_whatever_is_accepted(store):
    messages = []

    @fuzz
    @given(mutated())
    def collect(message):
        if isinstance(parser().parse(message)[0], Event):
            messages.append(message)

    collect()

    assert len(messages) > EXAMPLES / 3
    await assert_round_trip(store, messages)


async def test_postgres_gives_back_every_number(store):
    def parent(number):
        return facet(run={"runId": number}, job={"namespace": "a", "name": "b"})

    numbers = [f"<<{each}>>" for each in NUMBERS]
    events = [run_event(run_facets={"parent": parent(each)}) for each in numbers]
    events += [run_event(extra=each) for each in numbers]

    await assert_round_trip(store, [with_numbers(each) + b" " * 15_000 for each in events])


async def test_postgres_gives_back_the_corpus(store, test_data):
    await assert_round_trip(store, corpus(test_data))
