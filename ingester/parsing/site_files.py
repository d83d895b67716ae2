"""What a site's files of naming rules and of annotations have in common: lists of TOML tables."""

import re
import tomllib
from collections.abc import Collection, Iterator
from difflib import get_close_matches
from typing import Any

from ingester.observability.errors import UserError


def numbered_tables(
    text: str, kinds: Collection[str], most: int, nouns: tuple[str, str]
) -> Iterator[tuple[str, int, dict[str, Any]]]:
    """Each with its kind, and its place among those from 1. `nouns` are the words for one and for several."""
    try:
        document = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        hint = "; put a pattern in 'single quotes'" if re.search("Unescaped|hex value", str(error)) else ""
        raise UserError(f"it is not TOML: {error}{hint}") from None
    for kind, tables in document.items():
        if kind not in kinds:
            raise UserError(unknown_key(kind, kinds))
        if not isinstance(tables, list) or not all(isinstance(each, dict) for each in tables):
            raise UserError(f"each {nouns[0]} must begin with [[{kind}]], in double brackets")
    if sum(map(len, document.values())) > most:
        raise UserError(f"it has more than {most:,} {nouns[1]}; one pattern can cover many names")
    for kind in kinds:
        for position, table in enumerate(document.get(kind, []), 1):
            yield kind, position, table


def unknown_key(key: str, known: Collection[str]) -> str:
    close = get_close_matches(key.lower(), known, 1)
    return f"unknown key '{key}'; " + (f"did you mean {close[0]}?" if close else f"use {', '.join(known)}")
