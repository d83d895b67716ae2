"""`ingester lineage`: what feeds a dataset or column, and what it feeds."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated

import typer

from ingester.cli import diagrams
from ingester.cli.moments import moment_option
from ingester.cli.naming import resolve
from ingester.cli.options import DATABASE, AsJson, with_settings
from ingester.cli.querying import LARGEST, query, text
from ingester.cli.terminal import err, out, print_json
from ingester.cli.tree import print_tree, shown_nodes
from ingester.queries.graph import Scope, Side, walk, walk_partly
from ingester.queries.pool import Snapshot
from ingester.queries.states import with_drops
from ingester.settings import Settings

_MERMAID_EDGES, _MERMAID_CHARACTERS = 500, 50_000  # its `maxEdges` and `maxTextSize`


class Format(StrEnum):
    TREE = "tree"
    MERMAID = "mermaid"
    DOT = "dot"
    JSON = "json"


@with_settings(*DATABASE)
def lineage(
    settings: Settings,
    name: Annotated[
        str, typer.Argument(help="Any part of a dataset's name or alias, or DATASET.COLUMN.", callback=text)
    ],
    namespace: Annotated[
        str | None, typer.Option(help="Its namespace, or a part of that.", callback=text)
    ] = None,
    column: Annotated[str | None, typer.Option(help="Follow this column of the dataset.")] = None,
    up: Annotated[bool, typer.Option("--up", help="Only what feeds it.")] = False,
    down: Annotated[bool, typer.Option("--down", help="Only what it feeds.")] = False,
    depth: Annotated[
        int | None, typer.Option(min=1, max=LARGEST, metavar="N", help="At most N steps.")
    ] = None,
    since: Annotated[datetime | None, moment_option("Follow no edge last seen before then.")] = None,
    tests: Annotated[bool, typer.Option("--tests", help="Follow TEST jobs too.")] = False,
    everything: Annotated[bool, typer.Option("--all", help="Leave nothing out of a large tree.")] = False,
    format: Annotated[Format, typer.Option(help="How to write it.")] = Format.TREE,
    as_json: AsJson = False,
    current: Annotated[bool, typer.Option("--current", help="Leave out the edges marked old.")] = False,
    as_of: Annotated[datetime | None, moment_option("Follow the edges that were current then.")] = None,
) -> None:
    """Draw what feeds a dataset or column, and what it feeds."""
    directions = [True, False] if up == down else [up]
    scope = Scope(depth, since, tests, current, as_of)
    is_excerpt = format is Format.TREE and not as_json and not everything

    async def work(snapshot: Snapshot) -> list[Side]:
        start = await resolve(snapshot, name, namespace, column)
        walked = [
            await walk_partly(snapshot, start, scope, shown_nodes, upward=upward)
            if is_excerpt
            else await walk(snapshot, start, scope, upward=upward)
            for upward in directions
        ]
        return [await with_drops(snapshot, side, as_of) for side in walked]

    sides = query(settings, work)
    if as_json or format is Format.JSON:
        print_json(diagrams.document(sides))
    elif format is Format.DOT:
        typer.echo("\n".join(diagrams.dot(sides)).encode())
    elif format is Format.MERMAID:
        typer.echo((source := "\n".join(diagrams.mermaid(sides))).encode())
        if len(diagrams.arrows(sides)) > _MERMAID_EDGES or len(source) > _MERMAID_CHARACTERS:
            err.print("This is more than Mermaid draws by default; try --depth, or --format dot.")
    else:
        for side in sides:
            if side is not sides[0]:
                out.print()
            print_tree(side, everything=everything)
