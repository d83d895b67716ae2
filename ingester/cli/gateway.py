"""`ingester gateway`."""

import uvloop

from ingester.cli.options import GATEWAY, KAFKA, NEW_TOPICS, with_settings
from ingester.settings import Settings

_CHECKS = ("validation", "max_event_bytes", "max_depth", "facet_schemas")


@with_settings("listen", *GATEWAY, *_CHECKS, *KAFKA, *NEW_TOPICS, "check_interval", "log_level")
def gateway(settings: Settings) -> None:
    """Serve OpenLineage's HTTP API, and publish its events to Kafka."""
    from ingester.http.gateway.server import Gateway

    uvloop.run(Gateway(settings).run_until_signalled())
