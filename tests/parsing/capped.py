"""Reads costly messages with little memory: `python -m tests.parsing.capped MEGABYTES [NAME...]`."""

import json
import resource
import sys
import time

from ingester.facets import parser_for
from ingester.settings.parsing import MIB, ParsingSettings

ROOM = 32 * MIB - 200
HEAD = b'{"eventTime":"2025-03-04T10:00:00Z","job":{"namespace":"a","name":"b"},'


def array(element, count=None):
    return b"[" + (element + b",") * ((count or ROOM // (len(element) + 1)) - 1) + element + b"]"


def event(key, value):
    return HEAD + b'"%b":%b}' % (key, value)


def facets(count):
    return event(
        b"run", b'{"runId":"a","facets":{%b}}' % b",".join(b'"%d":0' % each for each in range(count))
    )


def output(name, body):
    return event(b"outputs", b'[{"namespace":"a","name":"b","facets":{"%b":%b}}]' % (name, body))


MESSAGES = {
    "600,000 fields": lambda: output(b"schema", b'{"fields":%b}' % array(b'{"name":"a"}', 600_000)),
    "600,000 column edges": lambda: output(
        b"columnLineage", b'{"dataset":%b}' % array(b'{"namespace":"a","name":"b","field":"c"}', 600_000)
    ),
    "335,000 outputs": lambda: event(b"outputs", array(b'{"namespace":"a","name":"b"}', 335_000)),
    "one byte too many": lambda: event(b"x", b"0").ljust(32 * MIB + 1),
    "array of zeros": lambda: array(b"0"),
    "array of 3 million zeros": lambda: array(b"0", 3_000_000),
    "array of NaN": lambda: array(b"NaN", 3_000_000),
    "event of empty arrays": lambda: event(b"x", array(b"[]")),
    "event of fractions": lambda: event(b"x", array(b"0.5")),
    "event of empty strings": lambda: event(b"x", array(b'""')),
    "event encoded twice": lambda: json.dumps(event(b"x", array(b"{}")).decode()).encode(),
    "event of far exponents": lambda: event(b"x", array(b"1e4000", 500_000)),
    "facets of far exponents": lambda: facets(10_000).replace(b'":0', b'":1e4000'),
    "too many facets": lambda: facets(400_001),
    "too many datasets": lambda: event(b"inputs", array(b'{"namespace":"","name":""}', 400_001)),
    "open brackets": lambda: b"[" * ROOM,
    "deep arrays": lambda: event(b"x", b"[" * 1_000_000 + b"]" * 1_000_000),
    "deep objects": lambda: event(b"x", b'{"a":' * 1_000_000 + b"0" + b"}" * 1_000_000),
    "deep and unclosed": lambda: b"[" * 1_000_000,
    "text for a list": lambda: event(b"inputs", b'"%b"' % (b"x" * ROOM)),
    "text full of commas": lambda: event(b"x", b'"%b"' % (b'\\",[{\\\\' * (ROOM // 7))),
}

if __name__ == "__main__":
    parser = parser_for(ParsingSettings())
    resource.setrlimit(resource.RLIMIT_AS, (int(sys.argv[1]) * MIB,) * 2)
    for name in sys.argv[2:] or MESSAGES:
        message, began = MESSAGES[name](), time.process_time()
        reasons = [getattr(each, "reason", "accepted") for each in parser.parse(message)]
        print(json.dumps([name, reasons, time.process_time() - began]), flush=True)
