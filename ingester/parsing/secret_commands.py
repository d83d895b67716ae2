"""Passwords on command lines. `-p` is also a port or `mkdir`'s parents, so the program decides."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate

from ingester.parsing.secret_keys import searcher
from ingester.parsing.secret_spans import (
    QUOTE,
    Span,
    enclosed,
    matched,
    quoted,
    replace,
    scan,
    unless_placeholder,
)

_GAP = r"""(?:(?:[ \t]|\\\r?\n)+|["'],\s*+)"""  # also between the strings of a list in code
_THEN = rf"(?:{_GAP}|=)?"
_USER = rf"""(?P<quote>{QUOTE})?[^\s"':,%]*+"""
_NO_PORTS = r"(?![\d.]++:\d)"  # docker run --name mysql -p3306:3306
_CLIENTS = "mongo(?:sh|dump|restore|export|import)?|beeline|cqlsh|cypher-shell"
_LOGINS = "(?:docker|podman|registry|az|oc|cf|skopeo|oras) login"

# Programs, and what stands straight before the password.
_FLAGS = {
    "mysql(?:dump|admin|import|pump|check|show|sh|binlog)?|mariadb(?:-dump|-admin)?|7za?": rf"-p{_NO_PORTS}",
    f"{_CLIENTS}|{_LOGINS}": rf"-p(?![a-z]++\s){_THEN}{_NO_PORTS}",
    "sqlcmd|bcp|[iot]sql|mosquitto_[ps]ub|zip|unzip": rf"-P{_THEN}",
    "redis-cli|valkey-cli": rf"-a{_GAP}",
    "vsql|ldap(?:search|add|modify|delete|whoami)": rf"-w{_GAP}",
    "openssl": rf"-[kK]{_GAP}|(?P<quote>{QUOTE})?pass:",
    "curl|etcdctl": rf"(?:-[sSLfkviIgGOJNq]*+[uU]|--(?:proxy-)?user){_THEN}{_USER}:|--oauth2-bearer{_THEN}",
    "https?": rf"(?:-a|--auth){_THEN}{_USER}:",
    "lftp": rf"-u{_THEN}{_USER},",
    "smbclient": rf"(?:-U|--user){_THEN}{_USER}%",
    "hadoop credential": rf"-value{_GAP}",
}
_ORACLE = "sqlplus|sqlldr|expdp|impdp|rman"
_PIECE = r"""(?<=[\s=])(?:"(?:\\.|[^"\\])*"?|'[^']*+'?)|\\\r?\n|(?P<end>[\n;|]|&&)"""
_COMMANDS = [
    (
        re.compile(rf"""(?<![\w.:-])(?:{programs})(?:\.exe)?(?=[ \t]|["'],)""", re.ASCII),
        re.compile(rf"""(?P<flag>(?:(?<=\s)|(?<=\s)["']|(?<=,)["'])(?:{flag}))|{_PIECE}""", re.DOTALL),
    )
    for programs, flag in _FLAGS.items()
]
# Here the password has a fixed place.
_FIXED = re.compile(
    rf"""\bsshpass{_GAP}["']?(?:-v{_GAP})?-p{_THEN}"""
    rf"""|\b(?:{_ORACLE})(?:{_GAP}["']?(?:-\w++|target)){{0,8}}{_GAP}(?:userid=)?["']?\w++/(?P<oracle>)"""
    r"""|\b(?:htpasswd[ ]++-(?=\w*b)\w++(?:[ ]++\S++){2}|mc alias set(?:[ ]++\S++){3})[ ]++"""
    r"""|\bmachine\s++\S++\s++login\s++\S++\s++password\s++"""  # .netrc
    r"""|\becho[ ]++(?:-n[ ]++)?(?=(?:"[^"]*+"|'[^']*+'|[^\s|]++)[ ]*+\|[ ]*+"""
    r"""(?:kinit|sudo -S|(?:docker|podman|helm registry) login)\b)""",
    re.ASCII,
)
_TOKEN_AS_USER = re.compile(rf"""(?<![^\s"'])(?:-u|--user){_THEN}["']?([\w-]{{16,}}+):(?![^\s"'])""")
_LOGIN = re.compile(rf"""(?<![^\s"'])--user{_THEN}{_USER}:""")
_RUNS_AS = re.compile(r"\b(?:docker|podman|nerdctl|compose|rootlesskit)\b")  # their --user takes a group
_GROUP = re.compile(r"\d++|root|nogroup|users|staff|//.*")
_WORD = re.compile(r"""(?![<>]|(?<=\s)-)(?:[^\s"'`;|&\\]|\\(?![\s"'])|[;|&](?=\w))+""")
_ORACLE_PASSWORD = re.compile(r"""[^\s"'@;]++""")
_SEPARATORS = re.compile(r"""[\s"'`;|&\\]""")

_SPACE = r"""(?:\s|\\[nrt"]|["'])"""
_START = r"(?:\b|\\[bfnrt]|\\u00..)"  # of a word
_TRACES = (
    rf"{_START}(?:{'|'.join(_FLAGS).replace('|https?', '')})(?:\.exe)?{_SPACE}(?s:.*)(?:-[a-z]|pass:)",
    rf"https?(?:\.exe)?{_SPACE}(?:(?s:.*)[^\w.])?-(?:a|-auth)|--user",
    rf"sshpass|htpasswd|mc alias|{_START}(?:{_ORACLE})",
    rf"echo (?s:.*)(?:kinit|sudo -S| login)|machine{_SPACE}(?s:.*)password",
)
COMMAND_TRACES = tuple(each.replace(" ", '[ ",]+') for each in _TRACES)  # words may be elements of an array
_may_hold_one = searcher(COMMAND_TRACES)


def commands(text: str) -> Iterator[Span]:
    if not _may_hold_one(text.encode()):
        return
    for program, pieces in _COMMANDS:
        position = 0
        while found := program.search(text, position):
            position = found.end()
            while (piece := pieces.search(text, position)) and not piece["end"]:
                value = _password(piece) if piece["flag"] else None
                position = value[1] if value else piece.end()
                yield unless_placeholder(text, value)
            position = piece.end() if piece else len(text)
    position = 0
    while found := _FIXED.search(text, position):
        word = _WORD if found["oracle"] is None else _ORACLE_PASSWORD
        value = quoted(text, found.end()) or matched(word, text, found.end())
        position = value[1] if value else found.end()
        yield unless_placeholder(text, value)
    if not _RUNS_AS.search(text):
        yield from (
            each for each in scan(_LOGIN, text, _password) if each and not _GROUP.fullmatch(text, *each)
        )
    if "curl" in text:
        yield from (each.span(1) for each in _TOKEN_AS_USER.finditer(text))


def _password(flag: re.Match[str]) -> Span:
    text, start = flag.string, flag.end()
    if quote := flag.groupdict().get("quote"):
        return enclosed(text, quote[0], start)
    if flag[0][0] in "\"'" and flag[0].count(flag[0][0]) == 1:  # "-px"
        return enclosed(text, flag[0][0], start)
    is_variable = flag[0].rstrip().endswith(",") and flag[0].rstrip()[-2] in "\"'"  # ["-p", password]
    return quoted(text, start) or (None if is_variable else matched(_WORD, text, start))


def mask_arguments(arguments: list[str]) -> list[str]:
    """For a command that is sent as an array."""
    starts = [0, *accumulate(len(each) + 1 for each in arguments)]
    found: dict[int, list[Span]] = defaultdict(list)
    for start, end in filter(None, commands(" ".join(_SEPARATORS.sub("_", each) for each in arguments))):
        place = bisect_right(starts, start) - 1
        found[place].append((start - starts[place], end - starts[place]))
    return [replace(each, found[at]) if at in found else each for at, each in enumerate(arguments)]
