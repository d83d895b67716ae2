"""Output for people. Names come from producers, so they must reach the terminal as text and nothing more."""

import json
import re
import sys
from collections.abc import Iterable, Sequence

import typer
from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.table import Table
from rich.text import Text

out = Console(markup=False, emoji=False, highlight=False)
err = Console(markup=False, emoji=False, highlight=False, stderr=True)

# What JSON may leave bare in a string, and a terminal acts on or hides: DEL, C1, direction marks, and tags.
_CONTROLS = re.compile(r"[\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\U000e0000-\U000e007f]")


def printable(value: object) -> str:
    """Spells out escapes, line breaks and direction marks."""
    text = "" if value is None else str(value)
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def escape_controls(json_text: bytes) -> bytes:
    """The same JSON, fit for a terminal. A pipe needs that too, since it may end in one."""
    if json_text.isascii() and b"\x7f" not in json_text:
        return json_text
    return _CONTROLS.sub(lambda found: json.dumps(found[0])[1:-1], json_text.decode()).encode()


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def progress_bar() -> Progress:
    """Shown on a terminal only, and gone at the end."""
    columns = TextColumn("{task.description}"), BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    return Progress(
        *columns,
        console=err,
        transient=True,
        disable=not err.is_terminal,
        redirect_stdout=sys.stdout.isatty(),
        refresh_per_second=4,
    )


def table(columns: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None) -> Table:
    result = Table(title=title and Text(printable(title), "bold"), title_justify="left", box=box.SIMPLE_HEAD)
    for column in columns:
        result.add_column(column, overflow="fold")
    for row in rows:
        result.add_row(*(cell if isinstance(cell, Text) else Text(printable(cell)) for cell in row))
    return result


def print_json(value: object) -> None:
    """Times are written in ISO 8601, and anything else that JSON lacks as text."""
    typer.echo(json.dumps(value, indent=2, default=lambda each: getattr(each, "isoformat", each.__str__)()))
