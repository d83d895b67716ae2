"""The value after a secret key, where the syntax leaves no doubt: `key=x`, `key: "x"`, `--key x`."""

import re

from ingester.parsing.secret_keys import SecretKeys
from ingester.parsing.secret_spans import QUOTE, Span, enclosed, matched, quoted

BARE = re.compile(r"""[^\s&;"']*[^\s&;"',)}\]]""")  # less any closing punctuation
COMMENT_OR_LITERAL = re.compile(r"--[^\n]*|/\*.*?(?:\*/|\Z)|('[^']*'?)", re.DOTALL)

_KEY = re.compile(
    rf"(?<![\w.-])(?P<key>[\w.-]++)(?:(?P<sign>(?:{QUOTE})?[ \t]*+(?:=>|=(?!=)|:)[ \t]*+)|[ ]++)", re.ASCII
)
_LINE = re.compile(r"[^\r\n]+")
_HTTP_CREDENTIALS = re.compile(rf"(?i:bearer|basic|token|apikey|negotiate|ntlm) ++{BARE.pattern}")


def values(text: str, keys: SecretKeys, *, sql: bool, listed: bool) -> list[Span]:
    spans: list[Span] = []
    position = 0
    literals = (each.span() for each in COMMENT_OR_LITERAL.finditer(text) if each[1])
    literal = (0, 0)
    while found := _KEY.search(text, position):
        position = found.end()
        if found["key"] not in keys:
            continue
        while sql and literal[1] <= found.start():
            literal = next(literals, (len(text), len(text)))
        value = _in_sql(found, in_literal=literal[0] < found.start()) if sql else _in_text(found, listed)
        if value and value[0] < value[1]:
            spans.append(value)
            position = value[1]
    return spans


def _in_text(key: re.Match[str], listed: bool) -> Span:
    text, start, end = key.string, key.start(), key.end()
    if key["sign"] == "=":
        if start == 0 and listed:
            return end, len(text)
        if start == 0 or text[start - 1] == "\n":
            return quoted(text, end) or matched(_LINE, text, end)
        if text.startswith("{", end):
            return enclosed(text, "{", end + 1)
        return quoted(text, end) or _header(key) or matched(BARE, text, end)
    if key["sign"]:
        return quoted(text, end) or _header(key)
    if key["key"].startswith("--") and not text.startswith("--", end):
        return quoted(text, end) or matched(BARE, text, end)
    return None


def _header(key: re.Match[str]) -> Span:
    """In `Authorization: Bearer abc` the secret is the second word."""
    is_header = key["key"].lower().endswith("authorization")
    return matched(_HTTP_CREDENTIALS, key.string, key.end()) if is_header else None


def _in_sql(key: re.Match[str], *, in_literal: bool) -> Span:
    """Outside a literal, `a.token=b.token` and `token = "t"` name columns."""
    text, end = key.string, key.end()
    if in_literal and "'" not in (key["sign"] or ""):
        return None if text.startswith("'", end) else _in_text(key, listed=False)
    return quoted(text, end) if text.startswith("'", end) else None
