"""How the on-call commands put times, names and messages."""

import shlex
from datetime import UTC, datetime, timedelta

import msgspec
from rich.text import Text

from ingester.cli.terminal import out, print_json, printable
from ingester.model.messages import plain, telling_lines

_OUTCOME_STYLES = {"COMPLETE": "green", "FAIL": "bold red", "ABORT": "red"}
_MESSAGE_LINES, _LINE_LENGTH = 6, 200

Part = str | Text | None


def when(time: datetime) -> str:
    return time.astimezone(UTC).isoformat(" ", "seconds")[:19]


def took(seconds: float | None) -> str:
    if seconds is None:
        return ""
    return f"{seconds:.1f} s" if seconds < 60 else str(timedelta(seconds=round(seconds)))


def outcome(name: str) -> Text:
    return Text(f"{name:8}", _OUTCOME_STYLES.get(name, "yellow"))


def dim(text: object) -> Text:
    return Text(printable(text), "dim")


def bold(text: object) -> Text:
    return Text(printable(text), "bold")


def line(indent: int, *parts: Part) -> None:
    """Never broken, so that names and ids can be copied."""
    shown = [part if isinstance(part, Text) else Text(printable(part)) for part in parts if part]
    text = Text("  " * indent) + Text("  ").join(shown)
    text.rstrip()
    out.print(text, soft_wrap=True)


def heading(*parts: Part) -> None:
    out.print()
    line(0, *(bold(part) if isinstance(part, str) else part for part in parts))


def message(indent: int, text: str | None) -> None:
    """A long one is cut, but keeps its last `Caused by`, which is where Java puts the reason."""
    lines = [each.expandtabs(4).rstrip() for each in telling_lines(text or "")]
    causes = [each for each in lines if each.startswith("Caused by: ")]
    shown = [lines[0], causes[-1]] if causes and lines[0] != causes[-1] else lines[:_MESSAGE_LINES]
    for each in shown:
        half = _LINE_LENGTH // 2
        line(indent, dim("|"), each if len(each) <= _LINE_LENGTH else f"{each[:half]} ... {each[-half:]}")
    if sum(bool(each.strip()) for each in plain(text or "").split("\n")) > len(shown):
        line(indent, dim("|  ... (--json has all of it)"))


def empty_window(command: str, since: datetime, latest: datetime | None) -> str | None:
    """Why there is nothing to show, unless it is that all is well."""
    if latest is None:
        return "No event is stored yet."
    if latest >= since:
        return None
    days = (datetime.now(UTC) - latest).days + 1
    again = shlex.join(["ingester", command, "--since", f"{days}d"])
    return f"No event falls in that window: the latest is from {when(latest)} UTC. Try `{again}`."


def print_as_json(value: object) -> None:
    print_json(msgspec.to_builtins(value, builtin_types=[datetime], enc_hook=str))
