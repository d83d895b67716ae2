"""Short ways to read one message."""

from functools import cache

from ingester.facets import parser_for
from ingester.model.events import Event, Rejected
from ingester.settings.parsing import ParsingSettings
from tests.support.events import encode
from tests.support.store import exact_json


@cache
def parser(**rules):
    return parser_for(ParsingSettings(**rules))


def outcome(sent, **rules):
    (only,) = parser(**rules).parse(encode(sent))
    return only


def accepted(sent, **rules):
    event = outcome(sent, **rules)
    assert isinstance(event, Event), event
    return event


def refusal(sent, **rules):
    letter = outcome(sent, **rules)
    assert isinstance(letter, Rejected), letter
    return letter.reason, letter.detail


def payload(sent, **rules):
    return exact_json(accepted(sent, **rules).payload)


def corpus(test_data):
    return [
        line for path in sorted(test_data.glob("corpus/*.jsonl")) for line in path.read_bytes().splitlines()
    ]
