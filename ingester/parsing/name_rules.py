"""Reads a file of naming rules, and refuses a bad one with the rule and the key at fault."""

from typing import Any

from ingester.model.name_rules import ACTIONS, Rule
from ingester.observability.errors import UserError
from ingester.parsing.name_patterns import BadPattern, check_replacement, postgres_regex
from ingester.parsing.site_files import numbered_tables, unknown_key

MOST_RULES = 500
_PATTERNS = ("namespace", "name")


def parse_rules(text: str) -> list[Rule]:
    tables = numbered_tables(text, ACTIONS, MOST_RULES, ("rule", "rules"))
    return [_rule(Rule(kind, position), table) for kind, position, table in tables]


def _rule(blank: Rule, table: dict[str, Any]) -> Rule:
    actions = ACTIONS[blank.kind]
    for key, value in table.items():
        if key not in (*_PATTERNS, *actions):
            raise UserError(f"{blank}: {unknown_key(key, (*_PATTERNS, *actions))}")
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
