"""`ingester impact`: what a change would break."""

import asyncio
from enum import StrEnum
from itertools import product
from typing import Annotated

import typer

from ingester.cli import impact_lists
from ingester.cli.naming import list_candidates
from ingester.cli.options import API, DATABASE, AsJson, with_settings
from ingester.cli.querying import query, text
from ingester.cli.wording import print_as_json
from ingester.http.client import client
from ingester.observability.errors import UserError
from ingester.queries.impact_report import Report, merged, report
from ingester.queries.pool import Snapshot
from ingester.queries.resolve import Unresolved
from ingester.settings import Settings


class Format(StrEnum):
    TEXT = "text"
    MARKDOWN = "markdown"
    JSON = "json"


def _texts(values: list[str] | None) -> list[str]:
    """An empty one is most often a variable that was not set."""
    if not all(map(text, values or ())):
        raise typer.BadParameter("must not be empty")
    return values or []


@with_settings(*DATABASE, *API)
def impact(
    settings: Settings,
    names: Annotated[
        list[str],
        typer.Argument(
            metavar="NAME...",
            help="A dataset's whole name or its last parts, or DATASET.COLUMN.",
            callback=_texts,
        ),
    ],
    namespace: Annotated[
        str | None, typer.Option(help="Their namespace, or a part of that.", callback=text)
    ] = None,
    column: Annotated[
        list[str] | None, typer.Option(help="Only this column of each changes. Repeatable.", callback=_texts)
    ] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Exit 1 if anything is, or may be, affected.")
    ] = False,
    format: Annotated[Format, typer.Option(help="How to write it.")] = Format.TEXT,
    as_json: AsJson = False,
) -> None:
    """List the columns, datasets, dashboards and jobs that a change would break, with their owners."""
    columns: list[str | None] = [*(column or ())] or [None]
    asked = list(dict.fromkeys(product(names, columns)))

    async def from_postgres(snapshot: Snapshot) -> list[Report]:
        try:
            return [await report(snapshot, name, namespace, field) for name, field in asked]
        except Unresolved as error:
            list_candidates(error)
            raise

    async def from_serve() -> list[Report]:
        async with client(settings) as serve:
            return [
                await serve.get(
                    Report, "api/v2/impact", {"name": name, "namespace": namespace, "field": field}
                )
                for name, field in asked
            ]

    found = merged(asyncio.run(from_serve()) if settings.api_url else query(settings, from_postgres))
    if as_json or format is Format.JSON:
        print_as_json(found)
    elif format is Format.MARKDOWN:
        typer.echo("\n".join(impact_lists.markdown(found)).encode())
    else:
        impact_lists.print_text(found)
    if check and found.is_affected:
        raise typer.Exit(1)
    if check and found.is_limited:
        raise UserError("--check cannot pass while some namespaces are hidden; give it the right to read '*'")
