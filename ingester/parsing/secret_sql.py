"""Secrets in SQL statements, wherever they stand: in a query, a shell command, code or an error message."""

import re
from collections.abc import Iterator

from ingester.parsing.secret_keys import SecretKeys, is_password_key
from ingester.parsing.secret_spans import QUOTE, Span, literal, matched, scan, unless_placeholder

_ACCOUNT = re.compile(
    r"(?i:\b(?:(?:create|alter)\s++(?:or\s++replace\s++)?(?:user|role|login|(?:public\s++)?database\s++link)"
    r"|connect\s++to\s++\S++\s++(?=identified)|grant\s++(?:all|select|usage|insert|connect|create|replication|dba))\b)"
)
_IDENTIFIED = re.compile(
    r"(?i:\bidentified\s++(?:(?:with|via)\s++\S++\s++(?:by|as|using)|by)\s++(?:(?:password|values)\b\s*+)?)"
)
_AFTER_USER = re.compile(r"""(?im:^|['`] |\buser (?!is |was )\S+ )\Z""")
_PASSWORD = re.compile(r"""(?i:\bpassword(?:\s*+=\s*+|\s++(?=")))|(?P<end>;|\b(?i:select|update)\b|\Z)""")
_BARE = re.compile(r"""(?!(?i:random)\b)[^\s;,"'\\)]++""")
_REPLACE = re.compile(r"""["']?\s++(?i:replace)\s++""")
_SET_PASSWORD = re.compile(r"(?i:\bset\s++password\s++for\s++[^\s=]++\s*+=\s*+)")

_CLAUSE = re.compile(
    r"""(?<![\w.-])(?P<key>[\w.-]++)(?:\s*+=\s*+(?=[EN$])|\s++)"""
    r"""(?=[EN]?\\{0,3}'(?![\s,)+|])|\\{0,3}"\w|\$\w{0,20}\$)""",
    re.ASCII,
)
_SETTINGS = re.compile(r"(?i:(?:options|properties|\bwith|\bcredentials\s*+=|\bsecret(?:\s++\w++)?)\s*+\()")
_IN_SETTINGS = re.compile(
    rf"""(?<![\w.-])(?P<key>[\w.-]++)(?:{QUOTE}|`)?\s*+(?:=>?\s*+)?(?={QUOTE})(?<!["'`])"""
    r"""|'[^']*+'(?!\s*+[="'])|"[^"]*+"(?!\s*+[="'])|(?P<bracket>[()])""",
    re.ASCII,
)
# Hive's and Spark's, which need no quotes. An UPDATE's SET starts no statement.
_SET = re.compile(
    r"(?i:(?:(?:\A|;)(?:\s|--[^\n;]*+\n)*set\s++(?:hive\w++:)?|\bset\s++(?=[\w-]++\.[\w-]++\.)))"
    r"(?P<key>[\w.-]++)[ ]*+=[ ]*+",
    re.ASCII,
)
_SET_VALUE = re.compile(r"""[^\s;"']++(?<!\()""")

SQL_TRACES = (r"identified(?:\s|\\[nrtf])+(?:by|with|via)",)


def statements(text: str, keys: SecretKeys, *, sql: bool) -> Iterator[Span]:
    yield from _identified(text)
    yield from _of_accounts(text)
    yield from scan(_SET_PASSWORD, text, lambda found: literal(text, found.end()))
    yield from scan(_CLAUSE, text, lambda found: _after_keyword(found, keys, sql))
    yield from scan(_SET, text, lambda found: _set(found) if keys.holds_one(found["key"]) else None)
    yield from _in_settings(text, keys)


def _identified(text: str) -> Iterator[Span]:
    """Prose says "identified by" too, so it takes a statement before it, or quotes and a sign of one."""
    account = _ACCOUNT.search(text)
    position = 0
    while found := _IDENTIFIED.search(text, position):
        position = found.end()
        if account and account.start() < found.start():
            value = literal(text, position) or matched(_BARE, text, position)
        else:
            behind = text[max(0, found.start() - 80) : found.start()]
            is_sql = found[0].startswith("IDENTIFIED") or _AFTER_USER.search(behind)
            value = literal(text, position) if is_sql else None
        if value and (old := _REPLACE.match(text, value[1])):
            yield unless_placeholder(text, value)
            value = literal(text, old.end()) or matched(_BARE, text, old.end())
        if value:
            position = value[1]
            yield unless_placeholder(text, value)


def _of_accounts(text: str) -> Iterator[Span]:
    """In CREATE USER no word is a column, so the password needs no single quotes."""
    position = 0
    while account := _ACCOUNT.search(text, position):
        position = account.end()
        while (found := _PASSWORD.search(text, position)) and found["end"] is None:
            value = literal(text, found.end()) or matched(_SET_VALUE, text, found.end())
            position = value[1] if value else found.end()
            yield unless_placeholder(text, value)
        position = found.end() if found else len(text)


def _after_keyword(found: re.Match[str], keys: SecretKeys, sql: bool) -> Span:
    """`PASSWORD 'x'`, but not the prose `unexpected token 'x'` or the alias in `SELECT password "x"`."""
    text, key = found.string, found["key"]
    if not keys.holds_one(key):
        return None
    behind = text[max(0, found.start() - 10) : found.start()].lower()
    is_option = behind.endswith(("with ", "encrypted "))
    if text[found.end() : found.end() + 4].lstrip("\\").startswith('"'):
        is_secret = is_option and is_password_key(key)
    else:
        is_secret = sql or is_option or key.isupper() or "_" in key or key.lower().endswith("password")
    return literal(text, found.end()) if is_secret else None


def _set(found: re.Match[str]) -> Span:
    return literal(found.string, found.end()) or matched(_SET_VALUE, found.string, found.end())


def _in_settings(text: str, keys: SecretKeys) -> Iterator[Span]:
    """Inside `OPTIONS (...)` and its like, double quotes make a string and not a column."""
    position = 0
    while opening := _SETTINGS.search(text, position):
        position, depth = opening.end(), 1
        while depth:
            if not (found := _IN_SETTINGS.search(text, position)):
                return
            position = found.end()
            if found["bracket"]:
                depth += 1 if found["bracket"] == "(" else -1
            elif found["key"] and (value := literal(text, position)):
                position = value[1] + 1
                if depth == 1 and keys.holds_one(found["key"]):
                    yield unless_placeholder(text, value)
