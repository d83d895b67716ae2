"""Which keys look as if they hold a secret, and a quick way to tell that a text has none of them."""

import fnmatch
import re
from collections.abc import Callable, Iterable
from functools import lru_cache

import re2

_BETWEEN_WORDS = re.compile(r"[-_. ]+|(?<=[a-z0-9])(?=[A-Z])")
_LONGEST_CACHED = 200


class SecretKeys:
    def __init__(self, secret: Iterable[str], harmless: Iterable[str]) -> None:
        self._secret, self._harmless = globs(map(_words, secret)), globs(map(_words, harmless))
        self._cached = lru_cache(maxsize=8192)(self._judge)

    def __contains__(self, key: str) -> bool:
        return self._cached(key) if len(key) <= _LONGEST_CACHED else self._judge(key)

    def _judge(self, key: str) -> bool:
        words = _words(key)
        return bool(self._secret.match(words)) and not self._harmless.match(words)


def globs(patterns: Iterable[str]) -> re.Pattern[str]:
    """Matches what any of them does. `fnmatch` never backtracks into a star, so the time is linear."""
    return re.compile("|".join(map(fnmatch.translate, patterns)) or "(?!)")


def trace(pattern: str) -> str:
    """An expression for something that any text holds, even as JSON, if a key in it fits the pattern."""
    pieces = [piece.strip("_") for piece in _words(pattern).split("*")]
    longest = max(pieces, key=len)
    ends_the_key = longest and _words(pattern).endswith(longest)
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


def _words(key: str) -> str:
    """`db.apiKey` and `DB-API-KEY` both give `db_api_key`."""
    return _BETWEEN_WORDS.sub("_", key).encode().lower().decode()  # only ASCII changes case, as in `searcher`
