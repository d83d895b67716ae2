"""`ingester search`: jobs, datasets and columns by any part of a name or description."""

from enum import StrEnum
from typing import Annotated

import typer
from rich.text import Text

from ingester.cli import querying
from ingester.cli.options import DATABASE, AsJson, with_settings
from ingester.cli.terminal import err, out, print_json, printable
from ingester.cli.tree import named
from ingester.queries.graph import Node
from ingester.queries.search import search as find
from ingester.settings import Settings

_EXCERPT = 80


class Kind(StrEnum):
    DATASET = "dataset"
    JOB = "job"
    COLUMN = "column"


@with_settings(*DATABASE)
def search(
    settings: Settings,
    text: Annotated[
        str,
        typer.Argument(
            help="Words in any order and case; or DATASET.COLUMN, owner:NAME or tag:KEY.",
            callback=querying.text,
        ),
    ],
    kind: Annotated[Kind | None, typer.Option(help="Only this kind.")] = None,
    limit: Annotated[
        int, typer.Option(min=1, max=querying.LARGEST - 1, metavar="N", help="How many of the best to list.")
    ] = 20,
    as_json: AsJson = False,
) -> None:
    """Find datasets, jobs and columns by any part of a name, description, owner or tag."""
    found = querying.query(settings, lambda snapshot: find(snapshot, text, limit + 1, kind))
    best = found[:limit]
    if as_json:
        print_json([each._asdict() for each in best])
    elif not best:
        out.print("Nothing matches.")
    else:
        for each in best:  # not a table, which would break the names that people copy
            name = named(Node(each.namespace, each.name, each.field))
            out.print(Text.assemble((f"{each.kind:9}", "cyan"), name), soft_wrap=True)
            if each.description:
                out.print(
                    f"{'':11}{printable(_excerpt(each.description, text))}", style="dim", soft_wrap=True
                )
    if len(found) > limit:
        err.print("There are more; see --limit and --kind.")


def _excerpt(description: str, text: str) -> str:
    """The part around the match, on one line."""
    description = " ".join(description.split())
    if len(description) <= _EXCERPT:
        return description
    start = max(0, min(description.lower().find(text.lower()) - _EXCERPT // 4, len(description) - _EXCERPT))
    end = start + _EXCERPT
    return f"{'...' * (start > 0)}{description[start:end]}{'...' * (end < len(description))}"
