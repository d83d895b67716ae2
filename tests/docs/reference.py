"""Writes the reference of schema `lineage` from the database's own comments."""

import re
from pathlib import Path

_CATALOGUE = Path(__file__).with_name("catalogue.sql").read_text()


async def catalogue(store):
    return {each["name"]: each for each in await store.rows(_CATALOGUE)}


def markdown(objects):
    def of_kind(*kinds):
        return [each for each in objects.values() if each["kind"] in kinds]

    parts = ["## Functions"]
    for each in of_kind("f"):
        arguments = re.sub(r"::[a-z ]+", "", _short(each["arguments"])).replace(" DEFAULT ", " = ")
        parts += [
            f"### `{each['name']}`",
            f"`{each['name']}({arguments})`",
            f"{_text(each['about'])} {_returns(each)}".rstrip(),
        ]
    parts.append("## What the functions return")
    for each in of_kind("c"):
        parts += [f"### `{each['name']}`", _text(each["about"]), f"Columns: {_columns(each)}."]
    parts.append("## Relations")
    for each in of_kind("v", "r", "m"):
        rows = [f"| `{name}` | {_short(type)} | {_text(about)} |" for name, type, about in each["columns"]]
        table = "\n".join(["| Column | Type | Is |", "|---|---|---|", *rows])
        parts += [f"### `{each['name']}`", _text(each["about"]), table]
    return "\n\n".join(parts) + "\n"


def _returns(function):
    if function["columns"]:
        return f"Returns {_columns(function)}."
    kind = function["returns"]
    if plain := {"int8": "bigint", "bool": "boolean"}.get(kind):
        return f"Returns a {plain}."
    return "" if kind == "void" else f"Returns rows of [`{kind}`](#{kind})."


def _columns(holder):
    return ", ".join(f"`{name}` {_short(type)}" for name, type, _ in holder["columns"])


def _short(types):
    return types.replace("timestamp with time zone", "timestamptz")


def _text(comment):
    assert comment, "everything in schema lineage needs a COMMENT"
    return comment.replace("|", "\\|")
