"""`ingester token`."""

from typing import Annotated

import typer

from ingester.cli.options import with_settings
from ingester.cli.several import several_after
from ingester.observability.errors import UserError
from ingester.settings import Settings, label

Command = several_after("--read")


@with_settings("gateway_tokens_file", "serve_tokens_file")
def token(
    settings: Settings,
    name: Annotated[str, typer.Argument(help="Whose token it is.")],
    jobs: Annotated[
        list[str] | None,
        typer.Option(metavar="PATTERN", help="A job namespace to write; * is any text. May be repeated."),
    ] = None,
    datasets: Annotated[
        list[str] | None, typer.Option(metavar="PATTERN", help="A dataset namespace to write, likewise.")
    ] = None,
    read: Annotated[
        list[str] | None,
        typer.Option(metavar="PATTERN...", help="Job and dataset namespaces to read, in place of writing."),
    ] = None,
) -> None:
    """Make a token: print it, and add its hash to a tokens file.

    With --jobs and --datasets it writes through the gateway, and goes into the gateway's file. With --read
    it reads from `serve`, and goes into that one's file, or into the gateway's if only that is set.
    """
    from ingester.http.tokens import add_token

    if read and (jobs or datasets):
        raise typer.BadParameter("a token either reads or writes: give --read, or --jobs and --datasets")
    if not (read or (jobs and datasets)):
        raise typer.BadParameter("give both --jobs and --datasets, to write, or --read")
    wanted = "serve_tokens_file" if read else "gateway_tokens_file"
    setting = wanted if getattr(settings, wanted) else "gateway_tokens_file"
    if (path := getattr(settings, setting)) is None:
        raise UserError(f"{label(wanted)} is not set")
    typer.echo(add_token(path, name, jobs or (), datasets or (), read=read or (), setting=setting))
    if setting != wanted:
        typer.echo(f"Added to the gateway's file; name that in {label(wanted)} too.", err=True)
