"""Secrets in code and markup, where key and value stand side by side: arguments, attributes, elements."""

import re
from collections.abc import Iterator

from ingester.parsing.secret_keys import SecretKeys, words
from ingester.parsing.secret_spans import (
    MARKER,
    QUOTE,
    Span,
    literal,
    matched,
    quoted,
    scan,
    unless_placeholder,
)
from ingester.parsing.secret_values import BARE

# In `password=getenv("PASSWORD", "x")`, the name of the function has been masked as the value.
_CALL = re.compile(rf"(?:(?<!\w)(\w*+)[ ]?\(\s*+|{re.escape(MARKER)})(?=[fsrEN]?{QUOTE})", re.ASCII)
_KEY = re.compile(rf"[fs]?{QUOTE}([\w.{{}}$-]++){QUOTE}\s*+,\s*+", re.ASCII)
_FLAG = re.compile(rf"{QUOTE}(--[\w.-]++){QUOTE}\s*+,\s*+(?!{QUOTE}-)", re.ASCII)
_OTHER_VALUE = re.compile(r"[\w.]++")
_COMMA = re.compile(rf"(?:{QUOTE}){{0,3}}\s*+,\s*+")
_END = re.compile(rf"(?:{QUOTE}){{0,3}}\s*+\)")
# Only these take a key and a value; `select("password", "email")` takes columns.
_SETS = re.compile(
    r"(?:\A|_)(?:option|config|conf|configuration|set|setdefault|put|putenv|getenv|env|property|param|parameter"
    r"|header|setting|entry|pair|tuple2?|variable)(?:_|\Z)|\A(?:get|add)\Z"
)
_SETS_SEVERAL = re.compile(r"\bMap\.of\(|ImmutableMap\.of\(|(?<![\w.])(?i:map)\(")
_SETTER = re.compile(r"(?:set|with)(?:_|[A-Z])|(?:password|PASSWORD|token|accessToken)\Z")
_TYPE = re.compile(r"(?i:string|text|str|varchar|int|bigint|binary|object)\b")

_ARGUMENT = r"""(?:'[^'\n]*+'|"[^"\n]*+"|[\w.]++)\s*+,\s*+"""
# How many arguments stand before the secret.
_POSITIONS = {
    r"(?:HTTP)?(?:Basic|Digest)Auth(?:entication)?|UsernamePasswordCredentials|PlainTextAuthProvider": 1,
    r"auth ?= ?|\.login|Basic(?:AWS|Session)Credentials|AwsBasicCredentials\.create|basic_auth": 1,
    r"(?i:pgp_sym_(?:en|de)crypt|aes_(?:en|de)crypt)": 1,
    r"getConnection|ClientSecretCredential": 2,
    r"(?<![\w.])(?:mysql|postgresql|mongodb|remote|remoteSecure|MySQL|PostgreSQL)": 4,  # ClickHouse's
}
_POSITIONAL = re.compile(
    "|".join(rf"(?:{name})\(\s*+(?:{_ARGUMENT}){{{before}}}" for name, before in _POSITIONS.items()), re.ASCII
)

_LABELLED = re.compile(
    rf"(?i:name|key)(?:{QUOTE})?[ ]*+[:=>]\s*+(?:{QUOTE})?(?P<key>[\w.-]++)(?:{QUOTE})?"
    r"(?:\s*+</\w++>\s*+(?:<description>[^<]*+</description>\s*+)?<value>|>"
    rf"|(?>(?:[\s,]|\\n)+)(?:{QUOTE})?(?i:(?:parameter)?value)(?:{QUOTE})?[ ]*+[:=][ ]*+)",
    re.ASCII,
)
_TAG = re.compile(r"<(?:\w++:)?(?P<key>[\w.-]++)(?:[ ][^<>]*+)?>", re.ASCII)
_CONTENT = re.compile(r"\s*+(?:<!\[CDATA\[(.*?)(?:\]\]>|\Z)|(?=[^<>]*+</)([^<]*[^<\s]))", re.DOTALL)

CODE_TRACES = (
    r"(?:auth(?:entication|provider)?|credentials?(?:\.create)?|\.login|getconnection|crypt|auth ?= ?)\(",
    r"(?:mysql|postgresql|mongodb|remote(?:secure)?)\(",
)


def arguments(text: str, keys: SecretKeys) -> Iterator[Span]:
    yield from scan(_CALL, text, lambda call: _of_call(call, keys))
    yield from scan(_POSITIONAL, text, lambda call: literal(text, call.end()))
    yield from scan(_FLAG, text, lambda flag: literal(text, flag.end()) if keys.holds_one(flag[1]) else None)
    position = 0
    while call := _SETS_SEVERAL.search(text, position):
        position = call.end()
        while text[position : position + 1].isspace():
            position += 1
        while key := _KEY.match(text, position):
            string = literal(text, key.end())
            if keys.holds_one(key[1]):
                yield unless_placeholder(text, string)
            position = (string or matched(_OTHER_VALUE, text, key.end()) or key.span())[1]
            if not (comma := _COMMA.match(text, position)):
                break
            position = comma.end()


def _of_call(call: re.Match[str], keys: SecretKeys) -> Span:
    text, name = call.string, "get" if call[1] is None else call[1]
    if _SETTER.match(name) and keys.holds_one(name):  # setPassword("x")
        return literal(text, call.end())
    key = _KEY.match(text, call.end())
    if not key or not keys.holds_one(key[1]) or text.endswith("secrets.", 0, call.start()):
        return None
    if name:
        return literal(text, key.end()) if _SETS.search(words(name)) else None
    # A pair among pairs, as `setAll` takes. A list of columns and their types looks the same.
    value = quoted(text, key.end())
    is_pair = value and _END.match(text, value[1]) and not _TYPE.match(text, *value)
    return value if is_pair and _is_element(text, call.start()) else None


def _is_element(text: str, start: int) -> bool:
    while start and text[start - 1].isspace():
        start -= 1
    return text.endswith(("[", "(", ","), 0, start)


def labelled(text: str, keys: SecretKeys) -> list[Span]:
    """`<password>x</password>`, and a name beside a value in XML, YAML, JSON or a call."""

    def value(found: re.Match[str]) -> Span:
        if not keys.holds_one(found["key"]):
            return None
        if not found[0].endswith(">"):
            return literal(text, found.end()) or matched(BARE, text, found.end())
        content = _CONTENT.match(text, found.end())
        return content.span(content.lastindex or 0) if content else None

    return scan(_LABELLED, text, value) + scan(_TAG, text, value)
