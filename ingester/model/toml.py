"""Writes the tables of a site's files, so that every character is visible and `tomllib` reads it back."""

import re
from collections.abc import Mapping

Value = str | bool | list[str] | Mapping[str, str]


def toml_table(kind: str, settings: Mapping[str, Value]) -> str:
    return "".join([f"[[{kind}]]\n", *(f"{key} = {_value(value)}\n" for key, value in settings.items())])


def _value(value: Value) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    if not isinstance(value, str):
        return f"{{ {', '.join(f'{_key(key)} = {_value(each)}' for key, each in value.items())} }}"
    if value.isprintable() and "'" not in value:
        return f"'{value}'"
    short = {"\\": "\\\\", '"': '\\"', "\n": "\\n"}
    return '"' + "".join(short.get(c) or (c if c.isprintable() else f"\\U{ord(c):08x}") for c in value) + '"'


def _key(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else _value(key)
