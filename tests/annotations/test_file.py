"""Reading a file of annotations, and what its entries come to. No server is needed."""

import re

import pytest

from ingester.observability.errors import UserError
from ingester.parsing.annotations import MOST_ENTRIES, parse_annotations
from ingester.rules import annotations
from ingester.rules.annotations import Annotator
from tests.annotations.support import edge, hide


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("[[dataset]]\nowner = ['a']", "[[dataset]] entry 1: unknown key 'owner'; did you mean owners?"),
        (hide("a") + hide("("), "[[dataset]] entry 2: name is no pattern that RE2 accepts"),
        ("[[job]]\nexpect_every = '1d'", "[[job]] entry 1: unknown key 'expect_every'"),
        ('[[dataset]]\nname = "a\\.b"', "put a pattern in 'single quotes'"),
        ("[[dataset]]\r\nname =\u00a0'a'", "column 7); it has a no-break space there"),
        ("[[dataset]]\nname = \u201ca\u201d", "it has a left double quotation mark there"),
        ("[[dataset]]\nname = 'a'", "entry 1 does nothing"),
        ("[dataset]\nhidden = true", "each entry must begin with [[dataset]]"),
        ("[[dataset]]\nhidden = 'true'", "hidden must be true or false"),
        ("[[dataset]]\nowners = [1]", "owners must be text"),
        ("[[dataset]]\nowners = []", "owners must not be empty"),
        ('[[dataset]]\ndescription = "\\u0000"', "description must be text, with no NUL"),
        ("[[dataset]]\ntags = ['gold']", "tags must be like"),
        ("[[dataset]]\ntags = { data.class = 'pii' }", "a key with a dot"),
        ("[[dataset]]\ntags = { version = 1.10 }", "put quotes round each value"),
        (
            "[[dataset]]\nfields = ['a']\ntags = { a = 'b' }\nhidden = true",
            "fields go with tags and nothing else",
        ),
        *(
            (f"[[dataset]]\nexpect_every = {each}", "expect_every must be")
            for each in ("1", "'0d'", "'daily'")
        ),
        (f"[[dataset]]\nexpect_every = '{'9' * 19}w'", "expect_every must be"),
        ("[[edge]]\nsource = 'a'\ntarget = 'b'", "[[edge]] entry 1: source must be like"),
        ("[[edge]]\nsource = { namespace = 'a', name = 'b' }", "needs a source and a target"),
        pytest.param(hide("a") * (MOST_ENTRIES + 1), "more than 5,000 entries", id="too many"),
    ],
)
def test_a_bad_file_is_refused_with_the_entry_at_fault(text, problem):
    with pytest.raises(UserError, match=re.escape(problem)):
        parse_annotations(text)


def test_what_is_shown_reads_back_the_same():
    entries = parse_annotations(
        edge("a", "b")
        + r"""
        [[dataset]]
        name = 'wh\.marts\..*'
        owners = "O'Hara"
        tags = { "data.class" = true, tier = 1, note = "" }
        description = "Two\nlines, \"quoted\", \\ \u001b[31m é"
        expect_every = "never"
        hidden = false"""
    )

    assert entries[0].tags == [["data.class", "true"], ["tier", "1"], ["note", ""]]
    assert parse_annotations(shown := "".join(each.toml() for each in entries)) == entries
    assert "\x1b" not in shown


def test_owners_add_up_and_otherwise_the_last_entry_wins():
    annotator = Annotator(
        parse_annotations("""
        [[dataset]]
        owners = ["b", "a"]
        tags = { tier = "bronze", team = "x" }
        hidden = true
        expect_every = "1d"
        description = "Any"
        [[dataset]]
        namespace = 'wh'
        name = '(?i)ORDERS'
        owners = ["c", "a"]
        tags = { tier = "gold" }
        hidden = false
        [[dataset]]
        name = 'order'
        description = "Only a whole name matches"
        """)
    )

    found = annotator.annotated(b"1", annotator.matching("wh", "orders"))

    assert found[2:] == (
        ["a", "b", "c"],
        [None, None],
        ["tier", "team"],
        ["gold", "x"],
        1,
        "1d",
        False,
        False,
    )
    assert annotator.matching("wh2", "orders") == {0}


def test_patterns_that_are_too_many_for_one_set_all_match(monkeypatch):
    monkeypatch.setattr(annotations, "_SET_BYTES", 200_000)
    annotator = Annotator(
        parse_annotations("".join(hide(rf"(?:.*\.)?t{n}_[a-zé]{{1,9}}") for n in range(300)))
    )

    assert len(annotator._names._sets) > 2
    for n in range(300):
        assert annotator.matching("wh", f"line\nbreak.t{n}_é") == {n}
