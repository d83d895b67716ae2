"""`ingester serve`."""

import uvloop

from ingester.cli.options import DATABASE, SERVE, with_settings
from ingester.settings import Settings


@with_settings("listen", *SERVE, *DATABASE, "check_interval", "log_level")
def serve(settings: Settings) -> None:
    """Serve the lineage over HTTP, read-only. Needs only Postgres, and a replica will do."""
    from ingester.http.serve import run_until_signalled

    uvloop.run(run_until_signalled(settings))
