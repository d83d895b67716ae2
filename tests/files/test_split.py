import json
import tracemalloc
from itertools import chain, repeat

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ingester.files import Fault, Message
from ingester.files.brackets import pass_value
from ingester.files.split import split

EVENTS = [
    {
        "eventTime": f"2025-03-0{n}T00:00:00Z",
        "job": {"name": f'job {n} \\ "}}]{{[", é', "facets": {}},
        "inputs": [{"name": "a"}, {"name": "b", "rows": [1, None]}],
        "producer": "p",
    }
    for n in (1, 2, 3)
]


def dump(value, **style):
    return json.dumps(value, ensure_ascii=False, **style)


def indented(text):
    return "\n".join("  " + line for line in text.splitlines())


# How to write one event, and how to join them.
FORMS = {
    "lines": (dump, "\n".join),
    "lines with blanks": (dump, lambda texts: "\n \n" + "\n\n\t\n".join(texts) + "\n\n"),
    "pretty": (lambda event: dump(event, indent=2), "\n".join),
    "pretty with tabs": (lambda event: dump(event, indent="\t"), "\n\n".join),
    "array of lines": (dump, lambda texts: "[\n" + ",\n".join(texts) + "\n]\n"),
    "pretty array": (lambda event: dump(event, indent=2), lambda t: "[\n" + indented(",\n".join(t)) + "\n]"),
    "pretty export": (
        lambda event: dump(event, indent=2),
        lambda t: '{\n  "events": [\n' + indented(indented(",\n".join(t))) + '\n  ],\n  "totalCount": 3\n}\n',
    ),
}
WITHOUT_LAYOUT = {
    "export": (dump, lambda texts: '{"totalCount": 3, "events": [' + ",".join(texts) + "]}"),
    "export in pages": (dump, lambda texts: "".join(f'{{"events":[{t}],"totalCount":3}}' for t in texts)),
    "array on one line": (dump, lambda texts: "[" + ",".join(texts) + "]"),
    "cuddled array": (lambda event: dump(event, indent=2), lambda texts: "[" + ", ".join(texts) + "]"),
    "run together": (dump, "".join),
    "pretty run together": (lambda event: dump(event, indent=2), "".join),
    "not indented": (lambda event: dump(event, indent=0), "\n".join),
    "an array a line": (dump, lambda texts: "\n".join(f"[{text}]" for text in texts)),
    "joined files with BOMs": (dump, lambda texts: "".join(f"\ufeff{text}\n" for text in texts)),
    "json-seq": (dump, lambda texts: "".join(f"\x1e{text}\n" for text in texts)),
}


def read(text, limit=2**20, chunk=2**16):
    data = text.encode()
    return list(split("f", (data[at : at + chunk] for at in range(0, len(data), chunk)), limit))


def values(found):
    """What each message holds, with "bad" for one that is not JSON and the reason for a fault."""

    def value(each):
        try:
            return each.reason if isinstance(each, Fault) else json.loads(each.data)
        except ValueError:
            return "bad"

    return [value(each) for each in found]


@pytest.mark.parametrize("chunk", [1, 7, 2**16])
@pytest.mark.parametrize("form", [*FORMS, *WITHOUT_LAYOUT])
def test_every_form_gives_the_events_and_their_lines(form, chunk):
    write, join = (FORMS | WITHOUT_LAYOUT)[form]
    text = join([write(event) for event in EVENTS])
    found = read(text, chunk=chunk)
    assert values(found) == EVENTS
    starts = [text.rindex("{", 0, text.index(event["eventTime"])) for event in EVENTS]
    assert [each.place.line for each in found] == [text.count("\n", 0, at) + 1 for at in starts]


@pytest.mark.parametrize("form", [*FORMS][:-1])  # in an export it can borrow the closing brackets
def test_an_event_cut_short_anywhere_costs_only_itself(form):
    write, join = FORMS[form]
    first, second, third = map(write, EVENTS)
    for length in range(1, len(second)):
        found = values(read(join([first, second[:length], third])))
        assert found == [EVENTS[0], "bad", EVENTS[2]], length


def test_an_event_cut_short_in_an_export_is_never_silent():
    write, join = FORMS["pretty export"]
    first, second, third = map(write, EVENTS)
    for length in range(1, len(second)):
        found = values(read(join([first, second[:length], third])))
        assert found == [EVENTS[0], "bad", EVENTS[2]] or (found[0], found[-1]) == (EVENTS[0], "unreadable")


def test_a_broken_array_costs_only_its_line():
    assert values(read('[{"a":[\n[{"b":1}]\n[{"c":2}]\n')) == ["not_json", {"b": 1}, {"c": 2}]


@pytest.mark.parametrize("form", FORMS)
def test_a_lost_or_doubled_character_spares_the_other_events_and_no_part_passes_for_its_own(form):
    write, join = FORMS[form]
    first, second, third = map(write, EVENTS)
    for at in range(len(second)):
        for damaged in (second[:at] + second[at + 1 :], second[: at + 1] + second[at:]):
            found, alone = values(read(join([first, damaged, third]))), values([Message(None, damaged)])
            if alone != ["bad"] or "\n" not in second:
                assert found == [EVENTS[0], *alone, EVENTS[2]], damaged
            else:
                events = [each for each in found if isinstance(each, dict) and "eventTime" in each]
                assert "bad" in found, damaged
                assert events in ([EVENTS[0], EVENTS[2]], EVENTS), damaged


def test_a_wrong_bracket_in_an_array_on_one_line_costs_the_rest_of_the_line_and_says_so():
    found = read('[{"a":1},{"b":oops},null,"{\\"c\\":3}",[7],{"d":{"e":5},{"f":6}]\n{"g":8}')
    assert values(found) == [{"a": 1}, "bad", None, '{"c":3}', [7], "not_json", {"g": 8}]
    assert [each.place.path for each in found] == [*(f"$[{n}]" for n in range(6)), "$"]
    assert found[5].detail.endswith("the rest of its line is not read")


def test_an_event_with_a_field_named_events_is_no_export():
    events = [{"events": [{"id": 1}]} | EVENTS[0], {"events": []} | EVENTS[1], {"totalCount": 1} | EVENTS[2]]
    assert values(read("\n".join(map(dump, events)))) == events


def test_lines_that_are_no_events_come_out_as_they_are():
    lines = ["[INFO] started", '{"a": [', "plain text", '{"a":1} and more', '"{\\"a\\":1}"', "]", '{"n":NaN}']
    assert [each.data.decode() for each in read("\n".join(lines))] == lines


def test_an_array_that_is_never_closed_is_a_fault():
    *messages, fault = read('\n[{"a":1},\n{"b":2},')
    assert values(messages) == [{"a": 1}, {"b": 2}]
    assert (fault.place.line, fault.reason) == (2, "unreadable")


@pytest.mark.parametrize("text", ["", "\n\n", "[]", "[\n]\n", "\ufeff", '{"events":[],"totalCount":0}'])
def test_nothing_gives_nothing(text):
    assert read(text) == []


@pytest.mark.parametrize("form", [*FORMS, *WITHOUT_LAYOUT])
def test_an_oversized_event_costs_only_itself(form):
    write, join = (FORMS | WITHOUT_LAYOUT)[form]
    text = join([write(EVENTS[0]), write({"sql": '\\"' * 5000, "rows": list(range(2000))}), write(EVENTS[2])])
    found = read(text, limit=1000, chunk=333)
    assert values(found) == [EVENTS[0], "too_large", EVENTS[2]]
    assert found[2].place == read(text)[2].place


def test_the_limit_is_exact():
    assert values(read('{"a":"123"}\n{"a":"1234"}\n', limit=11)) == [{"a": "123"}, "too_large"]


@pytest.mark.parametrize(
    ("before", "after"),
    [(b'{"a":"', b'"}\n{}'), (b'[{"a":"', b'"},{}]'), (b'{\n "a":"', b"\n}\n{}"), (b"", b"\n{}")],
)
def test_an_oversized_event_is_never_held_whole(before, after):
    tracemalloc.start()
    try:
        found = list(split("f", chain([before], repeat(b"x" * 2**16, 200), [after]), 2**18))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert values(found) == ["too_large", {}]
    assert peak < 2**21


def test_lines_that_each_open_a_value_are_scanned_at_most_twice(monkeypatch):
    scanned = 0

    def counting(window, next_event):
        nonlocal scanned
        start, sound = window.offset, pass_value(window, next_event)
        scanned += window.offset - start
        return sound

    monkeypatch.setattr("ingester.files.split.pass_value", counting)
    text = '{"a":[\n' * 2000
    assert values(read(text, limit=5000, chunk=100)) == ["bad"] * 2000
    assert 0 < scanned <= 2 * len(text)


def test_a_line_is_handed_over_before_the_next_is_waited_for():
    def slow_pipe():
        yield b'{"a":1}\n'
        pytest.fail("read on")

    assert next(split("f", slow_pipe(), 100)).data == b'{"a":1}'


TEXT = st.text('a\\"{}[],:\né', max_size=5)
VALUES = st.recursive(
    st.none() | st.integers() | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=8,
)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(st.dictionaries(TEXT, VALUES, max_size=3), max_size=4), st.booleans(), st.randoms())
def test_sound_json_is_read_right_whatever_its_white_space(events, as_array, random):
    def spaced(value):
        if isinstance(value, dict):
            inside = ",".join(f"{spaced(key)}:{spaced(each)}" for key, each in value.items())
            text = "{" + (inside or space()) + "}"
        elif isinstance(value, list):
            text = "[" + (",".join(map(spaced, value)) or space()) + "]"
        else:
            text = dump(value)
        return space() + text + space()

    def space():
        return random.choice(["", "", " ", "\n", "\n  ", "\n\n"])

    text = spaced(events) if as_array else "".join(map(spaced, events))
    assert values(read(text, chunk=random.randint(1, 50))) == events


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.text('{}[]",:\\\n a1', max_size=60), st.integers(1, 9))
def test_any_text_is_read_the_same_in_any_pieces_and_no_word_of_it_is_dropped_in_silence(text, chunk):
    found = read(text)
    assert read(text, chunk=chunk) == found
    kept = sum(each.data.count(b"a") for each in found if isinstance(each, Message))
    assert kept == text.count("a") or "not_json" in values(found)
