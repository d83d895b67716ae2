"""What a site's files of naming rules and of annotations have in common: lists of TOML tables."""

import re
import tomllib
import unicodedata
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
        raise UserError(f"it is not TOML: {error}{_hint(str(error), text)}") from None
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


def _hint(error: str, text: str) -> str:
    """Text from a web page or a word processor has spaces and quotes that only look right."""
    if re.search("Unescaped|hex value", error):
        return "; put a pattern in 'single quotes'"
    if place := re.search(r"line (\d+), column (\d+)", error):
        found = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1]
        if not found.isascii():
            return f"; it has a {unicodedata.name(found, 'strange character').lower()} there"
    return ""


def unknown_key(key: str, known: Collection[str]) -> str:
    close = get_close_matches(key.lower(), known, 1)
    return f"unknown key '{key}'; " + (f"did you mean {close[0]}?" if close else f"use {', '.join(known)}")
