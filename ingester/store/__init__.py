"""Postgres: connections, migrations, writes and queries."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path


@cache
def sql(name: str) -> str:
    """The text of `sql/<name>.sql`."""
    return (Path(__file__).parent / "sql" / f"{name}.sql").read_text(encoding="utf-8")


def call(function: str, names: Iterable[str]) -> str:
    """A call of a function of schema `store` that takes its arguments by name, as $1, $2 and so on."""
    return f"store.{function}({', '.join(f'{name} => ${n}' for n, name in enumerate(names, 1))})"
