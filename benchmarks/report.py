"""Results as Markdown on stdout; progress on stderr."""

import sys
import time
from collections.abc import Iterable, Sequence

MB = 1_000_000
_BEGAN = time.monotonic()


class Failed(Exception):
    """The run gave no figure that can be trusted."""


def progress(text: str) -> None:
    print(f"[{time.monotonic() - _BEGAN:5.0f} s] {text}", file=sys.stderr, flush=True)


def paragraph(text: str) -> None:
    print(text, end="\n\n", flush=True)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    lines = [header, ["---", *["---:"] * (len(header) - 1)], *rows]
    paragraph("\n".join(f"| {' | '.join(line)} |" for line in lines))


def targets(rows: Iterable[tuple[str, str, bool]]) -> None:
    """Each row is a target, the figure measured, and whether that meets it."""
    lines = [(target, figure, "met" if met else "**missed**") for target, figure, met in rows]
    if lines:
        table(("Target", "Measured", "Result"), lines)
