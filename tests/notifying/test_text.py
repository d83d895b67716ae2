"""Users' text stays text, and a message fits its service."""

import re
from uuid import UUID

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from ingester.model.notices import Effect, Notice, Story
from ingester.notifying import wording
from ingester.notifying.target import Dispatch
from ingester.notifying.text import inert, label

ACTIVE = [
    *(
        "<!channel>",
        "<@U123>",
        "<https://example.com|here>",
        "@everyone",
        "@here",
        "<at>Ann</at>",
        "#general",
    ),
    *("[a](https://example.com)", "![](//example.com)", "https://example.com", "www.example.com"),
    *("ann@example.com", "192.0.2.1", "*a*", "_a_", "__a__", "~~a~~", "`a`", "||a||", ":tada:", "&lt;"),
    *("{{ .Labels }}", "a\n# b", "\u202ea", "\x1b[31m"),
]
MARKDOWN = MarkdownIt().enable("strikethrough")


@given(st.lists(st.sampled_from(ACTIVE) | st.text(" a_*<>[]()&;:/.@\n", max_size=4), max_size=6).map("".join))
def test_nothing_becomes_markup_a_link_or_a_mention(text):
    line = f"What: {inert(text, 1000)}".strip()
    (inline,) = MARKDOWN.parseInline(line)
    assert [(each.type, each.content) for each in inline.children] == [("text", line)]
    assert not re.search(r"[<>|]|[@#]\w|://|\.com|\d\.\d+\.\d+\.\d|:tada:|\{\{", line)
    assert line.replace("\u200b", "").isprintable()


@pytest.mark.parametrize("text", ["load_orders failed at 10:05:00 (exit 1), 2.5 s", "données 注文"])
def test_ordinary_words_are_unchanged(text):
    assert inert(text, 100) == text


@pytest.mark.parametrize(
    "text", ["postgres://db.example.com:5432", "wh.marts._x", "ann@example.com", "team:a"]
)
def test_a_route_can_match_an_ordinary_label(text):
    assert label(text, 100) == text


def test_a_digest_keeps_the_end_of_a_long_error_and_its_likely_cause():
    story = Story("failed", "spark", "risk", f"Failed: {'wrapped ' * 40}no score for FR", 0, cause="orders")
    notices = [Notice(UUID(int=number), True, 0, story) for number in range(2)]
    body = wording.message(Dispatch("opened", notices), None, None, 3500).body
    assert "no score for FR (likely cause: a column changed in orders)" in body


@pytest.mark.parametrize("count", [1, 2, 5000])
@pytest.mark.parametrize("room", [400, 1700, 3500])
def test_a_message_fits_and_keeps_its_link_or_says_what_it_leaves_out(count, room):
    long = "a.bc" * 250
    story = Story("late", long, long, long, 0, (long,) * 9, Effect(9, (long,) * 5), cause=long)
    notices = [Notice(UUID(int=number), True, 0, story) for number in range(count)]
    title, body = wording.message(Dispatch("opened", notices), None, "https://example.com", room)
    assert len(title) + len(body) <= room
    rest = re.search(r"([\d,]+) more not shown", body)
    assert (
        body.count("https://example.com/incidents/") + (int(rest[1].replace(",", "")) if rest else 0) == count
    )
