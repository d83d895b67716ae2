"""`ingester annotations`: what a site adds to, and hides from, what its producers send."""

import asyncio
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

import typer
from rich.text import Text

from ingester.cli.options import DATABASE, AsJson, with_settings
from ingester.cli.querying import query
from ingester.cli.terminal import counted, err, out, print_json, printable
from ingester.model.annotations import Entry
from ingester.operations import annotations
from ingester.operations.site_files import read_site_file
from ingester.parsing.annotations import parse_annotations
from ingester.projector.annotations.replacing import Change, Report
from ingester.queries.annotations import entries_in_force
from ingester.settings import Settings
from ingester.store.connection import connected
from ingester.store.migrations import require_current

app = typer.Typer(help="Add owners, tags and edges, and hide what is wrong.", no_args_is_help=True)

_SHOWN = 50


@app.command()
@with_settings(*DATABASE)
def apply(
    settings: Settings,
    file: Annotated[Path, typer.Argument(help="A TOML file of annotations. An empty one undoes them.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only print what would change.")] = False,
    as_json: AsJson = False,
) -> None:
    """Put these annotations in place of the earlier ones, for all history. Workers keep running meanwhile."""
    entries = read_site_file(file, parse_annotations)

    async def work() -> Report:
        async with connected(settings) as connection:
            await require_current(connection)
            with err.status("Annotating"):
                return await annotations.apply(connection, entries, dry_run=dry_run)

    report = asyncio.run(work())
    warnings, edges = list(_warnings(entries, report)), list(_edge_changes(report.old_edges, entries))
    for each in warnings:
        err.print(printable(f"warning: {each}"), soft_wrap=True)
    if as_json:
        print_json(
            {
                "dry_run": dry_run,
                "entries": [_document(each) | {"matches": report.matches[each[:2]]} for each in entries],
                "changes": [each._asdict() for each in report.changes],
                "edges": [{"change": change} | each.settings() for change, each in edges],
                "warnings": warnings,
            }
        )
        return
    for change in sorted(report.changes, key=lambda each: "hidden" not in each.keys)[:_SHOWN]:
        _print_change(change)
    for word, edge in edges[:_SHOWN]:
        ends = " → ".join(printable(end[1]) for end in (edge.source, edge.target) if end)
        out.print(Text.assemble((f"{word:9}", "cyan"), f"edge {ends}"), soft_wrap=True)
    if max(len(report.changes), len(edges)) > _SHOWN:
        err.print("There are more; --json lists them all.")
    counts = Counter(each.kind for each in report.changes) + Counter(edge=len(edges))
    summary = ", ".join(counted(count, kind) for kind, count in counts.items()) or "nothing"
    subject = "1 entry" if len(entries) == 1 else f"{len(entries):,} entries"
    verb = "would be" if dry_run else "is" if len(entries) == 1 else "are"
    out.print(f"{subject} {verb} in force: {summary} changed.", soft_wrap=True)


@app.command()
@with_settings(*DATABASE)
def show(settings: Settings, as_json: AsJson = False) -> None:
    """Print the annotations in force, as a file that `apply` reads."""
    entries = query(settings, entries_in_force)
    if as_json:
        print_json(list(map(_document, entries)))
    elif entries:
        typer.echo("\n".join(each.toml() for each in entries).encode(), nl=False)
    else:
        typer.echo("# No annotations are in force.")


def _document(entry: Entry) -> dict[str, object]:
    return {"kind": entry.kind, "position": entry.position, **entry.settings()}


def _warnings(entries: Sequence[Entry], report: Report) -> Iterator[str]:
    for each in entries:
        if not report.matches[each[:2]]:
            hint = "no job joins the two directly" if each.kind == "edge" else "it must match whole names"
            yield f"{each} matches nothing yet; {hint}"
    for position, namespace, name in report.unknown:
        yield f"{Entry('edge', position)}: no event has named {name} in {namespace}"


def _edge_changes(old: Sequence[Entry], new: Sequence[Entry]) -> Iterator[tuple[str, Entry]]:
    was, now = (
        {(*each.source, *each.target): each for each in side if each.source and each.target}
        for side in (old, new)
    )
    for key, each in now.items():
        if key not in was or bool(was[key].hidden) != bool(each.hidden):
            yield "hidden" if each.hidden else "added", each
    yield from (("shown" if each.hidden else "removed", each) for key, each in was.items() if key not in now)


def _print_change(change: Change) -> None:
    word = "changed" if "hidden" not in change.keys else "hidden" if change.is_hidden else "shown"
    keys = ", ".join(each for each in change.keys if each != "hidden")
    parts = f"{change.kind} {printable(change.name)}", (f"  {printable(change.namespace)}", "dim")
    out.print(Text.assemble((f"{word:9}", "cyan"), *parts, keys and f"  {keys}"), soft_wrap=True)
