"""`ingester dlq`: look at dead letters, take them out to mend, or send them through again."""

import asyncio
import base64
import re
import sys
from collections import Counter
from collections.abc import Awaitable, Callable
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer
from rich.progress import Progress

from ingester.cli.moments import moment_option
from ingester.cli.options import DATABASE, AsJson, with_settings
from ingester.cli.terminal import err, out, print_json, printable, table
from ingester.observability.errors import UserError
from ingester.operations import replay as replaying
from ingester.settings import Settings
from ingester.store import letters
from ingester.store.connection import Connection, connected
from ingester.store.letters import Contents, Filter, Summary
from ingester.store.migrations import require_current

app = typer.Typer(help="Work with the messages that could not be stored.", no_args_is_help=True)

Ids = Annotated[
    list[str] | None, typer.Argument(metavar="[ID]...", help="Only these letters; an id's start will do.")
]
Reasons = Annotated[list[str] | None, typer.Option("--reason", help="Only this reason; may be repeated.")]
Topic = Annotated[str | None, typer.Option(help="Only from this topic.")]
Target = Annotated[str | None, typer.Option(help="Only those that this forwarding target refused.")]
Since = Annotated[datetime | None, moment_option("Only those received since then.")]
Until = Annotated[datetime | None, moment_option("Only those received before then.")]
Replayed = Annotated[
    bool | None, typer.Option("--replayed/--pending", help="Only those replayed, or only the rest.")
]

_SHOWN_BYTES = 4000


@app.command("list")
@with_settings(*DATABASE)
def list_letters(
    settings: Settings,
    reasons: Reasons = None,
    topic: Topic = None,
    target: Target = None,
    since: Since = None,
    until: Until = None,
    replayed: Replayed = None,
    limit: Annotated[int, typer.Option(min=0, help="How many of the newest to list.")] = 20,
    as_json: AsJson = False,
) -> None:
    """Count letters by reason, and list the newest."""
    wanted = Filter(reasons, topic, target, since, until, replayed)

    async def work(connection: Connection) -> None:
        counts = await letters.count_by_reason(connection, wanted)
        newest = await letters.find(connection, wanted, newest=limit)
        if as_json:
            print_json(
                {
                    "reasons": [each._asdict() for each in counts],
                    "letters": [each._asdict() for each in newest],
                }
            )
        elif not counts:
            out.print("No dead letters.")
        else:
            out.print(
                table(
                    ["reason", "letters", "replayed", "latest"], [(*c[:3], _time(c.latest)) for c in counts]
                )
            )
            rows = [
                (e.id[:8], _time(e.received_at), e.reason, e.detail, _time(e.replayed_at)) for e in newest
            ]
            out.print(table(["id", "received", "reason", "detail", "replayed"], rows))

    _run(settings, work)


@app.command()
@with_settings(*DATABASE)
def show(
    settings: Settings,
    id: Annotated[str, typer.Argument(help="A letter's id, or its start.")],
    as_json: AsJson = False,
) -> None:
    """Show one letter: why, where from, its key, headers and bytes. They are as sent, and not masked."""

    async def work(connection: Connection) -> None:
        async for (letter,) in letters.read(connection, await _choose(connection, Filter(id_prefixes=[id]))):
            if as_json:
                headers = [{"name": name, "value": _for_json(value)} for name, value in letter.headers]
                contents = {
                    "key": _for_json(letter.key),
                    "headers": headers,
                    "value": _for_json(letter.value),
                }
                print_json(letter.summary._asdict() | contents)
            else:
                _print_letter(letter)

    _run(settings, work)


@app.command()
@with_settings(*DATABASE)
def export(
    settings: Settings,
    ids: Ids = None,
    reasons: Reasons = None,
    topic: Topic = None,
    target: Target = None,
    since: Since = None,
    until: Until = None,
    replayed: Replayed = None,
    to: Annotated[
        Path | None, typer.Option(help="A folder, to get each letter's exact bytes in a file.")
    ] = None,
) -> None:
    """Write the letters' bytes, one letter a line, to mend by hand and `ingester send`."""

    async def work(connection: Connection) -> None:
        chosen = await _choose(connection, Filter(reasons, topic, target, since, until, replayed, ids))
        async for chunk in letters.read(connection, chosen):
            for letter in chunk:
                if to:
                    _save(letter, to)
                else:
                    line = re.sub(rb"[\r\n]+", b" ", letter.value)  # in JSON they can only be white space
                    typer.echo(_readable(line) if sys.stdout.isatty() else line)
        err.print(f"Exported {_letters(len(chosen))}.")

    _run(settings, work)


@app.command()
@with_settings(*DATABASE, "brokers", "kafka", "startup_timeout")
def replay(
    settings: Settings,
    ids: Ids = None,
    reasons: Reasons = None,
    topic: Topic = None,
    target: Target = None,
    since: Since = None,
    until: Until = None,
    again: Annotated[bool, typer.Option("--again", help="Include those that were replayed before.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would be replayed.")] = False,
) -> None:
    """Send letters back to their topics. One that fails again becomes a new letter."""

    async def work(connection: Connection) -> None:
        # Chosen once, so that letters which fail again meanwhile cannot keep the replay going.
        chosen = await _choose(connection, Filter(reasons, topic, target, since, until, None, ids))
        chosen = [letter for letter in chosen if again or not letter.replayed_at]
        failed = {}
        if chosen and not dry_run:
            with Progress(console=err, transient=True, disable=not err.is_terminal) as progress:
                task = progress.add_task("Replaying", total=len(chosen))
                failed = await replaying.replay(
                    settings, connection, chosen, lambda n: progress.advance(task, n)
                )
        done = Counter(letter.reason for letter in chosen if letter.id not in failed)
        by_reason = "".join(f"\n  {reason}: {count}" for reason, count in done.most_common())
        out.print(f"{'Would replay' if dry_run else 'Replayed'} {_letters(done.total())}.{by_reason}")
        if failed:
            id, why = next(iter(failed.items()))
            raise UserError(f"Kafka did not take {_letters(len(failed))}, still pending; {id[:8]}: {why}")

    _run(settings, work)


def _run(settings: Settings, work: Callable[[Connection], Awaitable[None]]) -> None:
    async def run() -> None:
        async with connected(settings) as connection:
            await require_current(connection)
            await work(connection)

    asyncio.run(run())


async def _choose(connection: Connection, wanted: Filter) -> list[Summary]:
    """Each id that was given must name exactly one letter."""
    found = await letters.find(connection, wanted)
    for prefix in wanted.id_prefixes or ():
        if (count := sum(letter.id.startswith(prefix) for letter in found)) != 1:
            raise UserError(f"{count or 'no'} dead letters match '{prefix}'; see `ingester dlq list`")
    return found


def _print_letter(letter: Contents) -> None:
    facts = [*letter.summary._asdict().items(), ("key", letter.key and _readable(letter.key))]
    facts += [(f"header {name}", _readable(value or b"")) for name, value in letter.headers]
    for name, fact in facts:
        if fact is not None:
            typer.echo(f"{printable(name)}: {printable(fact)}")
    typer.echo(f"\n{_readable(letter.value[:_SHOWN_BYTES])}")
    if len(letter.value) > _SHOWN_BYTES:
        typer.echo(f"... cut; `ingester dlq export {letter.summary.id[:8]}` writes all of it")


def _save(letter: Contents, folder: Path) -> None:
    path = folder / f"{letter.summary.id}.json"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        path.touch(0o600, exist_ok=False)  # it may hold secrets, and one that is there may hold a repair
        path.write_bytes(letter.value)
    except OSError as error:
        raise UserError(f"--to: cannot write {path}: {error.strerror}") from None


def _readable(data: bytes) -> str:
    return printable(data.decode(errors="backslashreplace"))


def _for_json(data: bytes | None) -> str | dict[str, str] | None:
    if data is None:
        return None
    try:
        return data.decode()
    except UnicodeDecodeError:
        return {"base64": base64.b64encode(data).decode()}


def _time(moment: datetime | None) -> str:
    return f"{moment:%Y-%m-%d %H:%M:%S}Z" if moment else ""


def _letters(count: int) -> str:
    return f"{count} letter{'s' * (count != 1)}"
