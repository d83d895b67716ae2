"""`ingester serve` in the background, on a local Postgres."""

import http.client
import os
import signal
import sys
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from ingester.local.postgres import Postgres
from ingester.local.server import HOST, Server, free_port


class Page(Server):
    name = "page server"
    stop_signal = signal.SIGTERM
    kill_signal = signal.SIGKILL

    def __init__(self, postgres: Postgres) -> None:
        super().__init__(postgres.directory.with_name("page"))
        self._postgres = postgres

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self.port}/"

    def keep_running(self) -> None:
        """Until `stop_detached`. One that runs already is replaced, since it may be of an older release."""
        self.stop_detached()
        self.start().detach()

    def _new_identity(self) -> dict[str, Any]:
        return {"port": free_port()}

    def _launch(self, lock: int) -> None:
        # Whatever the shell sets is about some other deployment.
        environment = {
            name: value for name, value in os.environ.items() if not name.startswith(("INGESTER_", "PG"))
        }
        environment |= {"INGESTER_DATABASE_URL": self._postgres.url, "INGESTER_LISTEN": f"{HOST}:{self.port}"}
        root = Path(__file__).parents[2]  # `-m` looks there first, and so finds this very copy
        self._spawn([sys.executable, "-m", "ingester", "serve"], cwd=root, env=environment, pass_fds=[lock])

    def _is_ready(self) -> bool:
        connection = http.client.HTTPConnection(HOST, self.port, timeout=5)
        with suppress(OSError, http.client.HTTPException), closing(connection):
            connection.request("GET", "/readyz")
            return connection.getresponse().status == 200
        return False
