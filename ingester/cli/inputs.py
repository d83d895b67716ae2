"""What `check`, `send` and `demo` share: the files argument, and showing a scan of them."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from ingester.cli.terminal import counted, printable, progress_bar
from ingester.files import Fault, Sources
from ingester.files.sources import STDIN
from ingester.observability.errors import UserError
from ingester.operations.scan import FileScan

Files = Annotated[
    list[Path] | None,
    typer.Argument(
        metavar="[FILE]...",
        readable=False,  # the scan says why not, and goes on to the next
        help="JSON Lines, a JSON array, Marquez's export or pretty-printed events, gzipped or not; "
        "a folder; - for stdin.",
    ),
]


def sources_or_stdin(files: list[Path] | None) -> Sources:
    if not files and (sys.stdin is None or sys.stdin.isatty()):
        raise UserError("name a file or a folder of events, or pipe them in")
    return Sources(files or [STDIN])


def describe(fault: Fault) -> str:
    """In the form that editors and CI logs link to the line."""
    return printable(f"{fault.place}: {fault.detail} ({fault.reason})")


def _to_stderr(fault: Fault) -> None:
    print(describe(fault), file=sys.stderr)


@contextmanager
def scanning(
    sources: Sources, title: str, on_fault: Callable[[Fault], None] = _to_stderr
) -> Iterator[FileScan]:
    """A scan with a progress bar, and a word on files that were left out or held nothing."""
    if sources.skipped:
        skipped = f"{counted(len(sources.skipped), 'file')}, such as {printable(sources.skipped[0])}"
        print(f"Left out {skipped}: a folder gives only .json, .jsonl and .ndjson.", file=sys.stderr)
    with progress_bar() as bar:
        task = bar.add_task(title, total=sources.size)
        yield (scan := FileScan(sources, on_fault, lambda done: bar.update(task, completed=done)))
    if sources.files and scan.empty:
        print("warning: the input is empty", file=sys.stderr)
