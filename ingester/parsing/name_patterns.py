"""The patterns of naming rules: those that RE2 accepts, which never backtrack, written for Postgres.

Only syntax that means the same in both gets through.
"""

import re

import re2

_LONGEST = 1000  # characters
_LARGEST = 2000  # instructions of RE2's program, which has each counted repetition written out
_MOST_ANCHORS = 6

_TOKEN = re.compile(
    r"(?P<set>\[\^?\]?(?:\[:\^?[a-z]+:\]|\\.|[^\]\\])*\])|\\.|\(\?.?|\{\d*,?\d*\}|.", re.DOTALL
)
_IN_SET = re.compile(r"\[:\^?[a-z]+:\]-?|\\[dDsSwW]-|\\.|.", re.DOTALL)
_ANCHORS = {r"\A": r"\A", r"\z": r"\Z", r"\b": r"\y", r"\B": r"\Y"}


class BadPattern(ValueError):
    """The text says what is wrong, to follow the name of the key."""


def postgres_regex(pattern: str | None) -> str:
    """A regular expression that matches whole names. No pattern matches any."""
    if pattern is None:
        return "^.*$"
    _compiled(pattern)
    body = pattern.removeprefix("(?i)")
    flags = pattern[: len(pattern) - len(body)]
    if flags and not body.isascii():
        raise BadPattern("has (?i), which is only for ASCII letters; write a set such as [éÉ]")
    tokens = list(map(_translated, _TOKEN.finditer(body)))
    _check_anchors(tokens)
    return f"{flags}^(?:{''.join(tokens)})$"


def literal(text: str) -> str:
    """A pattern for just this text."""
    return re.sub(r"([][\\.^$*+?(){}|])", r"\\\1", text)


def check_replacement(replacement: str, pattern: str | None) -> None:
    groups = 0 if pattern is None else _compiled(pattern).groups
    if not 0 < len(replacement) <= _LONGEST:
        raise BadPattern(f"must have from 1 to {_LONGEST:,} characters")
    for escape in re.findall(r"\\(.?)", replacement, re.DOTALL):
        if escape not in [*"\\123456789"]:
            raise BadPattern(rf"has \{escape}; write \1 to \9 for a group, and \\ for a backslash")
        if escape.isdigit() and int(escape) > groups:
            raise BadPattern(rf"has \{escape}, but its pattern has no group {escape}")


def _compiled(pattern: str) -> "re2._Regexp":
    if len(pattern) > _LONGEST:
        raise BadPattern(f"is longer than {_LONGEST:,} characters")
    options = re2.Options()
    options.log_errors = False
    try:
        compiled = re2.compile(pattern, options)
    except re2.error as error:
        raise BadPattern(
            f"is no pattern that RE2 accepts: {error.args[0].decode(errors='replace')}"
        ) from None
    if compiled.programsize > _LARGEST:
        raise BadPattern("repeats too much; write + or * in place of a large {n,m}")
    return compiled


def _check_anchors(tokens: list[str]) -> None:
    """The time that Postgres takes to compile them grows exponentially."""
    counts = [0]  # in each group that is open
    for token, following in zip(tokens, [*tokens[1:], ""], strict=False):
        if token in ("(", "(?:"):
            counts.append(0)
            continue
        inside = counts.pop() if token == ")" else int(token in ("^", "$", *_ANCHORS.values()))
        counts[-1] += inside
        if counts[-1] > _MOST_ANCHORS or (inside and following.startswith(("*", "+", "{"))):
            raise BadPattern(
                rf"repeats ^, $ or \b, or has more than {_MOST_ANCHORS} of them; names are matched whole"
            )


def _translated(match: re.Match[str]) -> str:
    token = match[0]
    if match["set"]:
        return "[" + _IN_SET.sub(_set_item, token[1:-1]) + "]"
    if token.startswith("\\"):
        return _ANCHORS.get(token) or _escape(token)
    if token.startswith("(?") and token != "(?:":
        raise BadPattern(f"has {token}; groups are (...) or (?:...), and the only flag is (?i) at the start")
    if token.startswith("{,") or re.match(r"\{(?:\d+,)?0\d", token):
        raise BadPattern(f"has {token}; write a count such as {{0,3}}, or \\{{ for a brace")
    return "\\" + token if token in ("{", "{}") else token


def _set_item(match: re.Match[str]) -> str:
    item = match[0]
    if len(item) > 2 and item.endswith("-"):  # after a class it is no range
        return item[:-1] + r"\-"
    if item.startswith("\\"):
        return _escape(item)
    return r"\[" if item == "[" else item


def _escape(token: str) -> str:
    if token[1].isalnum() and token[1] not in "dDsSwWfnrtv":
        raise BadPattern(f"has {token}, which is not supported; write the characters themselves")
    return token
