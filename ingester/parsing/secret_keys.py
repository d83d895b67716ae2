"""Which keys look as if they hold a secret, and a quick way to tell that a text has none of them."""

import fnmatch
import re
from collections.abc import Callable, Iterable
from functools import lru_cache

import re2

_BETWEEN_WORDS = re.compile(r"[-_. ]+|(?<=[a-z0-9])(?=[A-Z])")
_LONGEST_CACHED = 200
_PASSWORD = re.compile(r"(?:pass(?:_?word|wd|_?phrase)?|pwd?)\Z")
_ABOUT = re.compile(
    r"(?:\A|_)(?:invalid|expired|missing|unexpected|bad|no|get|fetch|has|is|use)_"
    r"|_(?:error|exception|warning|ids?|policy|length|ref|scope|manager|backend|ur[il]|version|changed|reset"
    r"|expiry|required|date|time|mode|env|location|dir|region|column|field|fd|stdin|prefix)\Z"
)


class SecretKeys:
    def __init__(self, secret: Iterable[str], harmless: Iterable[str]) -> None:
        self._secret, self._harmless = globs(map(words, secret)), globs(map(words, harmless))
        self._cached = lru_cache(maxsize=8192)(self._judge)

    def __contains__(self, key: str) -> bool:
        return self._cached(key) if len(key) <= _LONGEST_CACHED else self._judge(key)

    def holds_one(self, key: str) -> bool:
        """For where the syntax leaves doubt: `InvalidToken` and `password_policy` only speak of a secret."""
        return key in self and not _ABOUT.search(words(key))

    def _judge(self, key: str) -> bool:
        spelled = words(key)
        return bool(self._secret.match(spelled)) and not self._harmless.match(spelled)


def is_password_key(key: str) -> bool:
    return bool(_PASSWORD.search(words(key)))


def globs(patterns: Iterable[str]) -> re.Pattern[str]:
    """Matches what any of them does. `fnmatch` never backtracks into a star, so the time is linear."""
    return re.compile("|".join(map(fnmatch.translate, patterns)) or "(?!)")


def trace(pattern: str) -> str:
    """An expression for something that any text holds, even as JSON, if a key in it fits the pattern."""
    pieces = [piece.strip("_") for piece in words(pattern).split("*")]
    longest = max(pieces, key=len)
    ends_the_key = longest and words(pattern).endswith(longest)
    return longest.replace("_", "[-_. ]*") + ("(?:[^a-z]|$)" if ends_the_key else "")


def searcher(expressions: Iterable[str]) -> Callable[[bytes], object]:
    """Looks for them all in one pass, in any letter case, many times faster than `re` does."""
    options = re2.Options()
    options.encoding, options.case_sensitive = re2.Options.Encoding.LATIN1, False
    wanted = re2.Set.SearchSet(options)
    wanted.Add("|".join(expressions).encode())
    wanted.Compile()
    search: Callable[[bytes], object] = wanted.Match
    return search


def words(key: str) -> str:
    """`db.apiKey` and `DB-API-KEY` both give `db_api_key`."""
    return _BETWEEN_WORDS.sub("_", key).encode().lower().decode()  # only ASCII changes case, as in `searcher`
