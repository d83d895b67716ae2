"""`ingester gateway`, and `ingester token` to make its tokens."""

from typing import Annotated

import typer
import uvloop

from ingester.cli.options import GATEWAY, KAFKA, NEW_TOPICS, with_settings
from ingester.observability.errors import UserError
from ingester.settings import Settings, label

_CHECKS = ("validation", "max_event_bytes", "max_depth", "facet_schemas")


@with_settings("listen", *GATEWAY, *_CHECKS, *KAFKA, *NEW_TOPICS, "check_interval", "log_level")
def gateway(settings: Settings) -> None:
    """Serve OpenLineage's HTTP API, and publish its events to Kafka."""
    from ingester.http.gateway.server import Gateway

    uvloop.run(Gateway(settings).run_until_signalled())


@with_settings("gateway_tokens_file")
def token(
    settings: Settings,
    name: Annotated[str, typer.Argument(help="Whose token it is.")],
    jobs: Annotated[
        list[str], typer.Option(metavar="PATTERN", help="A job namespace; * is any text. May be repeated.")
    ],
    datasets: Annotated[list[str], typer.Option(metavar="PATTERN", help="A dataset namespace, likewise.")],
) -> None:
    """Make a token for the gateway: print it, and add its hash to the tokens file."""
    from ingester.http.tokens import add_token

    if settings.gateway_tokens_file is None:
        raise UserError(f"{label('gateway_tokens_file')} is not set")
    typer.echo(add_token(settings.gateway_tokens_file, name, jobs, datasets))
