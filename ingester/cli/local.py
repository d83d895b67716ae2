"""`ingester local`: a real Kafka and Postgres in the background."""

import logging
import shlex

import typer

from ingester.cli.terminal import printable
from ingester.local.files import default_home

app = typer.Typer(
    help="Run a real Kafka and Postgres in the background, kept under INGESTER_HOME.", no_args_is_help=True
)


@app.command()
def up() -> None:
    """Start Kafka and Postgres on loopback, fetching what is missing. Ports and data last between runs."""
    from ingester.local.servers import LocalServers

    show_server_progress()
    with LocalServers(default_home()) as servers:
        servers.keep()
        typer.echo(f"Kafka is up on port {servers.kafka.port} and Postgres on port {servers.postgres.port}.")
        typer.echo('Point this shell at them with: eval "$(ingester local env)"')


@app.command()
def down() -> None:
    """Stop what `up` or `demo --keep` started. The data stays."""
    from ingester.local.page import Page
    from ingester.local.servers import servers_in

    home = default_home()
    kafka, postgres = servers_in(home)
    stopped = [server.name for server in (Page(postgres), kafka, postgres) if server.stop_detached()]
    listed = " and ".join(filter(None, [", ".join(stopped[:-1]), *stopped[-1:]]))
    typer.echo(f"Stopped {listed}; the data stays in {printable(home)}." if stopped else "Nothing to stop.")


@app.command()
def env() -> None:
    """Print the `export` lines that point a shell at the running servers."""
    from ingester.local.servers import running_environment

    for name, value in running_environment(default_home()).items():
        typer.echo(f"export {name}={shlex.quote(value)}")


def show_server_progress() -> None:
    """What is being fetched and started goes to stderr, as plain lines."""
    progress = logging.getLogger("ingester.local")
    progress.handlers, progress.propagate = [logging.StreamHandler()], False
    progress.setLevel(logging.INFO)
