"""Masks the password or token in a namespace or name.

Two names that differ only in what is masked become one, so less is masked here than in other text.
"""

import re

from ingester.parsing.secret_keys import SecretKeys, searcher
from ingester.parsing.secret_shapes import TOKEN_TRACES, URL_PASSWORD, tokens
from ingester.parsing.secret_spans import MARKER, Span, enclosed, quoted, replace, until_stable

NAME_TRACE = r'(?:name|namespace|uri)":"[^"]*:[^" /][^" ]*@'

_HOST = r"(?:[\w.-]++|\[[\w:.]++\])"
_DOMAIN = r"(?:localhost|\d++\.\d++\.\d++\.\d++|[\w-]++\.(?=[\w.-]*?[a-z])[\w.-]++)"
_SERVER = rf"{_HOST}:\d{{1,5}}(?!\w)|{_DOMAIN}[/?;]|tcp\("
# With no scheme, `a:b@c` may be `user:ann@example.com` or `project:table@1700`, so a server must follow.
_LOGIN = r"""\A((?:jdbc:\w++:)?(?://)?[\w.%-]++:)(?!/)[^\s"]{1,256}?@"""
_LOGIN_IN_NAME = re.compile(rf"{_LOGIN}(?={_SERVER})", re.ASCII)
_LOGIN_IN_NAMESPACE = re.compile(rf"{_LOGIN}(?={_SERVER}|{_DOMAIN}\Z)", re.ASCII)
_ORACLE_LOGIN = re.compile(r"""\A(oracle:\w++:\w++/)[^\s@"]++@""", re.ASCII)
_VERSION = re.compile(r"sha256:|-?\d++\Z")  # after the @ of an image or a table's snapshot
_DRIVE = re.compile(r"://[A-Za-z]:\\")

_KEY = re.compile(r"(?<![\w.-])([\w.-]++)=", re.ASCII)
_PASSWORD_KEY = re.compile(r"(?i:password|passwd|pwd)\Z")
_VALUE = re.compile(r"""(?:[^\s&;,"']|,(?![\w.-]++=))*(?<![,)}\]])""")
_VALUE_AFTER = {";": re.compile(r"[^;]*"), "/": re.compile(r"(?:[^/&;,]|,(?![\w.-]++=))*")}
_FLAG = re.compile(r"(?i:true|false|yes|no|null|none|[01])")
_SMALL_NUMBER = re.compile(r"\d{1,4}")
_may_hold_token = searcher(TOKEN_TRACES)


def mask_name(name: str, keys: SecretKeys, *, is_namespace: bool) -> str:
    has_token = _may_hold_token(name.encode())
    if not has_token and "@" not in name and "=" not in name:
        return name
    login = _LOGIN_IN_NAMESPACE if is_namespace else _LOGIN_IN_NAME

    def mask(text: str) -> str:
        text, found = _ORACLE_LOGIN.subn(rf"\1{MARKER}@", text)
        if not found and "://" not in text and not text.startswith("jdbc:oracle:"):
            text = login.sub(rf"\1{MARKER}@", text)
        text = _mask_parameters(URL_PASSWORD.sub(_mask_url, text), keys)
        return replace(text, tokens(text)) if has_token else text

    return until_stable(mask, name)


def _mask_url(found: re.Match[str]) -> str:
    harmless = _VERSION.match(found.string, found.end()) or _DRIVE.match(found[0])
    return found[0] if harmless else f"{found[1]}{MARKER}@"


def _mask_parameters(text: str, keys: SecretKeys) -> str:
    pieces: list[str] = []
    copied = position = 0
    while key := _KEY.search(text, position):
        position = key.end()
        if key[1] in keys and (value := _secret(key)) and value[0] < value[1]:
            pieces += text[copied : value[0]], MARKER
            copied = position = value[1]
    return "".join([*pieces, text[copied:]])


def _secret(key: re.Match[str]) -> Span:
    text, start = key.string, key.end()
    before = text[key.start() - 1] if key.start() else ""
    is_password = _PASSWORD_KEY.search(key[1])
    if before in ("", "/", "\\") and not is_password:  # a partition's folder, such as /trades/token=ETH
        return None
    if text.startswith("{", start):
        return enclosed(text, "{", start + 1)
    if span := quoted(text, start):
        return span
    value = _VALUE_AFTER.get(before, _VALUE).match(text, start)
    if not value or _FLAG.fullmatch(value[0]) or (not is_password and _SMALL_NUMBER.fullmatch(value[0])):
        return None
    return value.span()
