"""What `check`, `send` and `demo` share: files in, valid events out, and each bad line reported."""

import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, NamedTuple

import typer
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from ingester.cli.terminal import err, printable
from ingester.facets import parser_for
from ingester.files import Fault, Message, Place, Sources
from ingester.files.sources import STDIN
from ingester.model.events import Event, Rejected
from ingester.observability.errors import UserError
from ingester.parsing.parser import Outcome
from ingester.settings.parsing import ParsingSettings

Files = Annotated[
    list[Path] | None,
    typer.Argument(
        metavar="[FILE]...",
        readable=False,  # reading says why not, and goes on to the next
        help="JSON Lines, a JSON array or pretty-printed events, gzipped or not; a folder; - for stdin.",
    ),
]

_POSITION = re.compile(r" at (character|byte) (\d+)$")


class Found(NamedTuple):
    place: Place
    outcome: Outcome


def sources_or_stdin(files: list[Path] | None) -> Sources:
    if not files and (sys.stdin is None or sys.stdin.isatty()):
        raise UserError("name a file or a folder of events, or pipe them in")
    return Sources(files or [STDIN])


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


def describe(fault: Fault) -> str:
    """In the form that editors and CI logs link to the line."""
    return printable(f"{fault.place}: {fault.detail} ({fault.reason})")


def to_stderr(fault: Fault) -> None:
    print(describe(fault), file=sys.stderr)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


class Reading:
    """One pass over the sources, which keeps the score."""

    def __init__(self, sources: Sources, report: Callable[[Fault], None] = to_stderr) -> None:
        self.sources = sources
        self.bad = 0
        self.warnings: Counter[str] = Counter()
        self.first_warned: dict[str, Place] = {}
        self._report = report

    def fault(self, fault: Fault) -> None:
        self.bad += 1
        self._report(fault)

    def messages(self, doing: str, limit: int, *, by_line: bool = False) -> Iterator[Message]:
        sources = self.sources
        if sources.skipped:
            skipped = f"{counted(len(sources.skipped), 'file')}, such as {printable(sources.skipped[0])}"
            print(f"Left out {skipped}: a folder gives only .json, .jsonl and .ndjson.", file=sys.stderr)
        found = None
        with progress_bar() as bar:
            task, shown = bar.add_task(doing, total=sources.size), 0
            for found in sources.read(limit, by_line=by_line):
                if sources.bytes_read != shown:
                    bar.update(task, completed=(shown := sources.bytes_read))
                if isinstance(found, Fault):
                    self.fault(found)
                else:
                    yield found
        if found is None:
            print("warning: the input is empty", file=sys.stderr)

    def outcomes(self, doing: str, rules: ParsingSettings) -> Iterator[Found]:
        """What a worker with these rules would make of each message. A rejection has been reported."""
        parser = parser_for(rules)
        for place, data in self.messages(doing, rules.max_event_bytes):
            for outcome in parser.parse(data):
                if isinstance(outcome, Rejected):
                    self.fault(_located(place, outcome))
                elif isinstance(outcome, Event):
                    for code in outcome.warnings:
                        self.warnings[code] += 1
                        self.first_warned.setdefault(code, place)
                yield Found(place, outcome)


def _located(place: Place, rejected: Rejected) -> Fault:
    """Makes the JSON path, and the position of a syntax error, those of the file."""
    detail = rejected.detail
    if detail.startswith("$"):
        steps = "".join(f"[{index}]" for index in (place.element, rejected.element) if index is not None)
        detail = f"${steps}{detail[1:]}"
    if place.line and b"\n" in rejected.source and (position := _POSITION.search(detail)):
        text = rejected.source.decode("latin-1" if position[1] == "byte" else "utf-8", "replace")
        place = place._replace(line=place.line + text.count("\n", 0, int(position[2])))
        detail = detail[: position.start()]
    return Fault(place, rejected.reason, detail)
