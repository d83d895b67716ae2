"""Reads a file of naming rules, and refuses a bad one with the rule and the key at fault."""

import tomllib
from collections.abc import Collection
from difflib import get_close_matches
from typing import Any

from ingester.model.name_rules import ACTIONS, Rule
from ingester.observability.errors import UserError
from ingester.parsing.name_patterns import BadPattern, check_replacement, postgres_regex

MOST_RULES = 500
_PATTERNS = ("namespace", "name")


def parse_rules(text: str) -> list[Rule]:
    try:
        document = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UserError(f"it is not TOML: {error}; put a pattern in 'single quotes'") from None
    for kind, tables in document.items():
        if kind not in ACTIONS:
            raise UserError(_unknown(kind, ACTIONS))
        if not isinstance(tables, list) or not all(isinstance(each, dict) for each in tables):
            raise UserError(f"each rule must begin with [[{kind}]], in double brackets")
    if sum(map(len, document.values())) > MOST_RULES:
        raise UserError(f"it has more than {MOST_RULES} rules; one pattern can cover many names")
    return [
        _rule(Rule(kind, position), table)
        for kind in ACTIONS
        for position, table in enumerate(document.get(kind, []), 1)
    ]


def _rule(blank: Rule, table: dict[str, Any]) -> Rule:
    actions = ACTIONS[blank.kind]
    for key, value in table.items():
        if key not in (*_PATTERNS, *actions):
            raise UserError(f"{blank}: {_unknown(key, (*_PATTERNS, *actions))}")
        if getattr(blank, key) is False:
            if not isinstance(value, bool):
                raise UserError(f"{blank}: {key} must be true or false")
        elif not isinstance(value, str) or "\0" in value:
            raise UserError(f"{blank}: {key} must be text, with no NUL")
    if not table.keys() & actions:
        raise UserError(f"{blank} does nothing; give it one of {', '.join(actions)}")
    for part in _PATTERNS:
        key = part
        try:
            postgres_regex(table.get(part))
            if (key := f"to_{part}") in table:
                check_replacement(table[key], table.get(part))
        except BadPattern as error:
            raise UserError(f"{blank}: {key} {error}") from None
    return blank._replace(**table)


def _unknown(key: str, known: Collection[str]) -> str:
    close = get_close_matches(key.lower(), known, 1)
    return f"unknown key '{key}'; " + (f"did you mean {close[0]}?" if close else f"use {', '.join(known)}")
