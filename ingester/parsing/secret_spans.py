"""What the rules for secrets in text share: where a value ends, and how it is replaced.

No expression in these rules passes over a character more than a few times, so the time is linear. None
repeats a group possessively, which Python before 3.11.5 gets wrong
(https://github.com/python/cpython/issues/106052).
"""

import re
from collections.abc import Callable, Iterable

MARKER = "***masked***"  # a URI stays valid with this in it, which square brackets would spoil
QUOTE = r"""\\{0,3}["']"""  # with the backslashes that it has inside other quotes

_OPENING = re.compile(QUOTE)
_CLOSING = {  # each also matches the escapes that must be stepped over
    "'": re.compile(r"\\.|''|(')", re.DOTALL),
    '"': re.compile(r'\\.|(")', re.DOTALL),
    "\\": re.compile(r"""(\\++["'])|\\++"""),  # JSON text inside JSON text
    "{": re.compile(r"\}\}|(\})"),  # as ODBC quotes
}
# r"x", N'x' and their like. The marker is such a prefix that was taken for the value.
_PREFIX = re.compile(rf"(?:[bfrsuEN]|rb|br|raw|{re.escape(MARKER)})(?={QUOTE}[^\s,;)\]}}+|])")
_LONG_QUOTE = re.compile(r"""\"{3}|'{3}(?!')|''(?=\w)|\$\w{0,20}\$(?!\$)""")
_PLACEHOLDER = re.compile(
    r"""(?i:(?:bearer|basic|token|oauth) (?:\Z|\{|\$|%s))|\$[{(]|\{\{|\{%|\{[\w.]++[(\[]|%\(|\*{3}"""
    r"""|(?:\$(?:[A-Z_][A-Z_\d]*|\d|[a-z_]*(?i:pass|password|pwd?|secret|token|key))"""
    r"""|\{[\w.]*\}|<[\w -]+>|%s|%\w+%|\?|\[?(?i:redacted|hidden|masked)\]?)\Z"""
)
_MAX_PASSES = 4

Span = tuple[int, int] | None


def until_stable(mask: Callable[[str], str], text: str) -> str:
    """Masks until nothing changes, so that masking again never does."""
    for _ in range(_MAX_PASSES):
        masked = mask(text)
        if masked == text:
            return text
        text = masked
    return MARKER


def replace(text: str, spans: Iterable[Span]) -> str:
    pieces: list[str] = []
    copied = 0
    for start, end in sorted(filter(None, spans)):
        if copied <= start < end:
            pieces += text[copied:start], MARKER
        if start < end:
            copied = max(copied, end)
    return "".join([*pieces, text[copied:]])


def scan(
    expression: re.Pattern[str], text: str, value_of: Callable[[re.Match[str]], Span], start: int = 0
) -> list[Span]:
    """The values that go with the matches, less placeholders. No value is searched, which keeps it linear."""
    spans = []
    while found := expression.search(text, start):
        value = value_of(found)
        start = max(found.end(), value[1] if value else 0)
        spans.append(unless_placeholder(text, value))
    return spans


def unless_placeholder(text: str, value: Span) -> Span:
    """`$PASSWORD` and `{{ var.value.password }}` only say where the secret comes from."""
    return None if not value or _PLACEHOLDER.match(text, *value) else value


def quoted(text: str, start: int) -> Span:
    opening = _OPENING.match(text, start)
    return enclosed(text, text[start], opening.end()) if opening else None


def literal(text: str, start: int) -> Span:
    """The inside of a string in Python, Scala or SQL."""
    if prefix := _PREFIX.match(text, start):
        start = prefix.end()
    if opening := _LONG_QUOTE.match(text, start):
        end = text.find(opening[0], opening.end())
        return opening.end(), len(text) if end < 0 else end
    return quoted(text, start)


def enclosed(text: str, opening: str, start: int) -> tuple[int, int]:
    closings = (each.start() for each in _CLOSING[opening].finditer(text, start) if each[1])
    return start, next(closings, len(text))


def matched(expression: re.Pattern[str], text: str, start: int) -> Span:
    found = expression.match(text, start)
    return found.span() if found else None
