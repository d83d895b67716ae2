"""Short ways to read one message."""

from functools import cache

from ingester.facets import parser_for
from ingester.model.events import Event, Rejected
from ingester.settings.parsing import ParsingSettings
from tests.support.events import encode
from tests.support.store import exact_json


@cache
def parser(**settings):
    return parser_for(ParsingSettings(**settings))


def outcome(sent, **settings):
    (only,) = parser(**settings).parse(encode(sent))
    return only


def accepted(sent, **settings):
    event = outcome(sent, **settings)
    assert isinstance(event, Event), event
    return event


def refusal(sent, **settings):
    letter = outcome(sent, **settings)
    assert isinstance(letter, Rejected), letter
    return letter.reason, letter.detail


def payload(sent, **settings):
    return exact_json(accepted(sent, **settings).payload)


def corpus(test_data):
    return [
        line for path in sorted(test_data.glob("corpus/*.jsonl")) for line in path.read_bytes().splitlines()
    ]
