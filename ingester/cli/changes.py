"""`ingester changes`: the columns and edges that appeared or went."""

from datetime import datetime
from typing import Annotated

import typer

from ingester.cli import wording
from ingester.cli.moments import moment_option
from ingester.cli.options import DATABASE, AsJson, with_settings
from ingester.cli.querying import query
from ingester.cli.terminal import counted, err
from ingester.cli.wording import bold, dim, heading, line, when
from ingester.queries.changes import ColumnChange, EdgeChange, edge_changes, harmful_first
from ingester.queries.failures import latest_event_at
from ingester.queries.pool import Snapshot
from ingester.settings import Settings

_NEW_SHOWN = 5


@with_settings(*DATABASE)
def changes(
    settings: Settings,
    since: Annotated[datetime, moment_option("How far back to look.")] = "7d",  # type: ignore[assignment]
    limit: Annotated[int, typer.Option(min=1, max=10_000, metavar="N", help="At most N of each kind.")] = 100,
    everything: Annotated[bool, typer.Option("--all", help="List the edges of every new dataset.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the columns and edges that appeared or went, and what still reads a removed column."""

    async def work(snapshot: Snapshot) -> tuple[list[ColumnChange], list[EdgeChange], datetime | None]:
        return (
            await harmful_first(snapshot, since, limit + 1, limit),
            await edge_changes(snapshot, since, limit + 1),
            await latest_event_at(snapshot),
        )

    columns, edges, latest = query(settings, work)
    changed, first = ([each for each in edges if each.is_first == kind] for kind in (False, True))
    if as_json:
        wording.print_as_json({"columns": columns[:limit], "edges": changed[:limit] + first[:limit]})
    elif columns or edges:
        line(0, f"Changes since {when(since)} UTC.")
        print_changes(columns[:limit], changed[:limit])
        _print_new(first[:limit], None if everything else _NEW_SHOWN)
    else:
        line(0, f"No column or edge has changed since {when(since)} UTC.")
    if max(len(columns), len(changed), len(first)) > limit:
        err.print("There are more; see --limit and --since.")
    if not columns and not edges and (hint := wording.empty_window("changes", since, latest)):
        err.print(hint, soft_wrap=True)


def print_changes(columns: list[ColumnChange], edges: list[EdgeChange]) -> None:
    if columns:
        heading("Columns that changed")
    for column in columns:
        line(
            1,
            f"{column.change:8}",
            bold(f"{column.name}.{column.field}"),
            types(column),
            dim(when(column.changed_at)),
            dim(column.namespace),
        )
        if column.job_name:
            line(6, dim(made_by(column)))
        for reader in column.still_read_by:
            target = ".".join(filter(None, [reader.name, reader.field]))
            how = "still read by" if reader.depth == 1 else "and then by"
            line(6, f"{how:13} {target}", reader.job_name and dim(f"job {reader.job_name}"))
        if column.has_more_readers:
            line(6, dim("and more; see --limit"))
    if edges:
        heading("Edges that changed")
    for edge in edges:
        _print_edge(edge)


def types(column: ColumnChange) -> str:
    return " -> ".join(filter(None, [column.old_type, column.new_type]))


def made_by(column: ColumnChange) -> str:
    return f"by {column.job_name}, run {column.run_id}" if column.job_name else ""


def _print_edge(edge: EdgeChange) -> None:
    time = f"last seen {when(edge.last_seen)}" if edge.change == "went" else when(edge.first_seen)
    old = "(not current)" if edge.change == "appeared" and not edge.is_current else None
    where = " -> ".join(dict.fromkeys([edge.source_namespace, edge.target_namespace]))
    line(1, f"{edge.change:8}", f"{edge.source_name} -> {edge.target_name}", old, dim(time), dim(where))


def _print_new(edges: list[EdgeChange], most: int | None) -> None:
    """A first load makes every edge new, which would bury the rest."""
    if edges:
        heading("First edges of new datasets")
    for edge in edges[:most]:
        _print_edge(edge)
    if most and len(edges) > most:
        line(1, dim(f"and {counted(len(edges) - most, 'more edge')}; see --all"))
