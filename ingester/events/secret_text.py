"""Masks secrets inside a text: the password of a URL, and the value after a secret-looking key.

No expression here goes back over what it has passed, so the time is linear in the length of the text.
"""

import re

from ingester.events.secret_keys import SecretKeys

MARKER = "***masked***"  # a URI stays valid with this in it, which square brackets would spoil
URL_TRACES = (r"://[^ /:@]*:[^ @]*@", r"jdbc:oracle:")

_URL_PASSWORD = re.compile(
    r"""(://[^\s/:@\["]*+:(?!/|\d{1,5}[/?#;,'])|jdbc:oracle:\w++:\w++/)"""  # the user; a port is no password
    r"""(?:(?!://|jdbc:)[^\s@"])++(?:@[^\s@/?"',;]*+(?=@))*+@""",
    re.ASCII,
)
_KEY = re.compile(
    r"""(?<![\w.-])(?P<key>[\w.-]++)"""
    r"""(?:(?P<sign>(?:\\{0,3}["'])?[ \t]*+(?:=>|=(?!=)|:)[ \t]*+)|[ ]++)""",
    re.ASCII,
)
_QUOTED = re.compile(
    r"""'((?:[^'\\]|\\.?|'')*+)|"((?:[^"\\]|\\.?)*+)|\\{1,3}["']((?:[^\\]|\\++(?!["']))*+)""", re.DOTALL
)
_BRACED = re.compile(r"\{((?:[^}]|\}\})*+)")  # as ODBC quotes
_BARE = re.compile(r"""((?:[^\s&;"',)}\]]|[,)}\]]++(?=[^\s&;"']))*+)""")  # less any closing punctuation
_LINE = re.compile(r"([^\r\n]*+)")
_ALL = re.compile(r"(.*+)", re.DOTALL)
_MAX_PASSES = 4


def mask_text(text: str, keys: SecretKeys, *, sql: bool = False, listed: bool = False) -> str:
    """`listed` is for an element of an array, where `key=value` is one setting, whatever the value holds."""
    for _ in range(_MAX_PASSES):  # until nothing changes, so that masking again never does
        masked = _mask_values(_URL_PASSWORD.sub(rf"\1{MARKER}@", text), keys, sql, listed)
        if masked == text:
            return text
        text = masked
    return MARKER


def _mask_values(text: str, keys: SecretKeys, sql: bool, listed: bool) -> str:
    pieces: list[str] = []
    copied = position = counted = quotes = 0
    while found := _KEY.search(text, position):
        position = found.end()
        if found["key"] not in keys:
            continue
        if sql:
            quotes += text.count("'", counted, found.start())
            counted = found.start()
        value = _in_sql(found, in_literal=quotes % 2 == 1) if sql else _in_text(found, listed)
        if value and value.lastindex and value[value.lastindex]:
            start, position = value.span(value.lastindex)
            pieces += text[copied:start], MARKER
            copied = position
    return "".join([*pieces, text[copied:]])


def _in_text(key: re.Match[str], listed: bool) -> re.Match[str] | None:
    text, start, end = key.string, key.start(), key.end()
    if key["sign"] == "=":
        if start == 0 and listed:
            return _ALL.match(text, end)
        if start == 0 or text[start - 1] == "\n":
            return _QUOTED.match(text, end) or _LINE.match(text, end)
        return _QUOTED.match(text, end) or _BRACED.match(text, end) or _BARE.match(text, end)
    if key["sign"]:
        return _QUOTED.match(text, end)
    if key["key"].startswith("--") and not text.startswith("--", end):
        return _QUOTED.match(text, end) or _BARE.match(text, end)
    return None


def _in_sql(key: re.Match[str], *, in_literal: bool) -> re.Match[str] | None:
    """Outside a literal, `a.token=b.token` and `token = "t"` name columns."""
    text, end = key.string, key.end()
    if in_literal and "'" not in (key["sign"] or ""):
        return None if text.startswith("'", end) else _in_text(key, listed=False)
    return _QUOTED.match(text, end) if text.startswith("'", end) else None
