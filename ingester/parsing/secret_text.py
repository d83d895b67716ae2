"""Masks secrets inside a text: the password of a URL, and the value after a secret-looking key.

No expression here passes over a character more than a few times, so the time is linear. None repeats a group
possessively, which Python before 3.11.5 gets wrong (https://github.com/python/cpython/issues/106052).
"""

import re
from collections.abc import Callable

from ingester.parsing.secret_keys import SecretKeys

MARKER = "***masked***"  # a URI stays valid with this in it, which square brackets would spoil
URL_TRACES = (r"://[^ /:]*:[^ @]*@", r"jdbc:oracle:")

URL_PASSWORD = re.compile(
    r"""(://[^\s/:@\["]*+"""  # the user
    r"""(?::|@[^\s/:@\["]*+:(?=[^\s/@"]*+@))"""  # which may hold an @, unlike in git@host:repo/path@tag
    r"""(?!/|\d{1,5}[/?#;,'])|jdbc:oracle:\w++:\w++/)"""  # a port is no password
    r"""(?>[^\s@"]+?(?=[\s@"]|://|jdbc:|\Z))@"""
    r"""(?:[^\s/?"',;]*@)?""",  # the password may hold an @ of its own
    re.ASCII,
)
_KEY = re.compile(
    r"""(?<![\w.-])(?P<key>[\w.-]++)"""
    r"""(?:(?P<sign>(?:\\{0,3}["'])?[ \t]*+(?:=>|=(?!=)|:)[ \t]*+)|[ ]++)""",
    re.ASCII,
)
_OPENING = re.compile(r"""\\{0,3}["']""")
_CLOSING = {  # each also matches the escapes that must be stepped over
    "'": re.compile(r"\\.|''|(')", re.DOTALL),
    '"': re.compile(r'\\.|(")', re.DOTALL),
    "\\": re.compile(r"""(\\++["'])|\\++"""),  # JSON text inside JSON text
    "{": re.compile(r"\}\}|(\})"),  # as ODBC quotes
}
_BARE = re.compile(r"""[^\s&;"']*[^\s&;"',)}\]]""")  # less any closing punctuation
_LINE = re.compile(r"[^\r\n]+")
_HTTP_CREDENTIALS = re.compile(rf"(?i:bearer|basic|token) ++{_BARE.pattern}")
_COMMENT_OR_LITERAL = re.compile(r"--[^\n]*|/\*.*?(?:\*/|\Z)|('[^']*'?)", re.DOTALL)
_MAX_PASSES = 4

Span = tuple[int, int] | None


def mask_text(text: str, keys: SecretKeys, *, sql: bool = False, listed: bool = False) -> str:
    """`listed` is for an element of an array, where `key=value` is one setting, whatever the value holds."""
    return until_stable(
        lambda each: _mask_values(URL_PASSWORD.sub(rf"\1{MARKER}@", each), keys, sql, listed), text
    )


def until_stable(mask: Callable[[str], str], text: str) -> str:
    """Masks until nothing changes, so that masking again never does."""
    for _ in range(_MAX_PASSES):
        masked = mask(text)
        if masked == text:
            return text
        text = masked
    return MARKER


def _mask_values(text: str, keys: SecretKeys, sql: bool, listed: bool) -> str:
    pieces: list[str] = []
    copied = position = 0
    literals = (each.span() for each in _COMMENT_OR_LITERAL.finditer(text) if each[1])
    literal = (0, 0)
    while found := _KEY.search(text, position):
        position = found.end()
        if found["key"] not in keys:
            continue
        while sql and literal[1] <= found.start():
            literal = next(literals, (len(text), len(text)))
        value = _in_sql(found, in_literal=literal[0] < found.start()) if sql else _in_text(found, listed)
        if value and value[0] < value[1]:
            pieces += text[copied : value[0]], MARKER
            copied = position = value[1]
    return "".join([*pieces, text[copied:]])


def _in_text(key: re.Match[str], listed: bool) -> Span:
    text, start, end = key.string, key.start(), key.end()
    if key["sign"] == "=":
        if start == 0 and listed:
            return end, len(text)
        if start == 0 or text[start - 1] == "\n":
            return quoted(text, end) or _span(_LINE, text, end)
        if text.startswith("{", end):
            return enclosed(text, "{", end + 1)
        return quoted(text, end) or _header(key) or _span(_BARE, text, end)
    if key["sign"]:
        return quoted(text, end) or _header(key)
    if key["key"].startswith("--") and not text.startswith("--", end):
        return quoted(text, end) or _span(_BARE, text, end)
    return None


def _header(key: re.Match[str]) -> Span:
    """In `Authorization: Bearer abc` the secret is the second word."""
    is_header = key["key"].lower().endswith("authorization")
    return _span(_HTTP_CREDENTIALS, key.string, key.end()) if is_header else None


def _in_sql(key: re.Match[str], *, in_literal: bool) -> Span:
    """Outside a literal, `a.token=b.token` and `token = "t"` name columns."""
    text, end = key.string, key.end()
    if in_literal and "'" not in (key["sign"] or ""):
        return None if text.startswith("'", end) else _in_text(key, listed=False)
    return quoted(text, end) if text.startswith("'", end) else None


def quoted(text: str, start: int) -> Span:
    opening = _OPENING.match(text, start)
    return enclosed(text, text[start], opening.end()) if opening else None


def enclosed(text: str, opening: str, start: int) -> Span:
    closings = (each.start() for each in _CLOSING[opening].finditer(text, start) if each[1])
    return start, next(closings, len(text))


def _span(expression: re.Pattern[str], text: str, start: int) -> Span:
    found = expression.match(text, start)
    return found.span() if found else None
