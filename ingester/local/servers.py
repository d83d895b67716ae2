"""Kafka and Postgres together, under one home folder."""

import logging
import signal
import sys
import tempfile
import threading
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from ingester.local.builtin_broker import BuiltinBroker
from ingester.local.kafka import Kafka, KafkaUnavailable
from ingester.local.postgres import Postgres
from ingester.local.server import Server
from ingester.observability.errors import UserError

log = logging.getLogger(__name__)


class LocalServers:
    """A context manager that starts both, and at its end stops what it started, unless told to `keep`.

    Servers that were kept in `home` earlier are used as they are. With no `home`, a temporary one is made
    and removed. With `fallback`, the built-in broker stands in for a Kafka that cannot be fetched, and
    `fallback_reason` says why.
    """

    kafka: Kafka
    postgres: Postgres
    brokers: str

    def __init__(self, home: Path | None = None, *, fallback: bool = False) -> None:
        self.home = home
        self.fallback_reason: str | None = None
        self._fallback = fallback

    @property
    def database_url(self) -> str:
        return self.postgres.url

    @property
    def environment(self) -> dict[str, str]:
        return {"INGESTER_BROKERS": self.brokers, "INGESTER_DATABASE_URL": self.database_url}

    def __enter__(self) -> Self:
        with ExitStack() as cleanup:
            _exit_on_termination(cleanup)
            home = self.home or Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="ingester-")))
            self.kafka, self.postgres = servers_in(home)
            starting: list[Server] = []
            server: Server
            for server in (self.kafka, self.postgres):  # Kafka boots while Postgres is created
                if server.detached:
                    continue
                log.info("Starting %s", server.name)
                cleanup.callback(server.kill)
                try:
                    server.launch()
                    starting.append(server)
                except KafkaUnavailable as error:
                    if not self._fallback:
                        raise
                    self.fallback_reason = str(error)
            for server in starting:
                server.wait_until_ready()
            if self.home:  # temporary data is not worth the wait for a clean shutdown
                for server in starting:
                    cleanup.callback(server.stop)
            broker = cleanup.enter_context(BuiltinBroker()) if self.fallback_reason else self.kafka
            self.brokers = broker.brokers
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def keep(self) -> None:
        """Leaves the servers running until `ingester local down`. The built-in broker cannot be kept."""
        if self.home is None:
            raise ValueError("servers in a temporary home cannot be kept")
        self.kafka.detach()
        self.postgres.detach()


def servers_in(home: Path) -> tuple[Kafka, Postgres]:
    """The pair that lives in this home, running or not."""
    return Kafka(home / "kafka"), Postgres(home / "postgres")


def running_environment(home: Path) -> dict[str, str]:
    """The settings that point a worker at the servers running in this home."""
    kafka, postgres = servers_in(home)
    if down := [server.name for server in (kafka, postgres) if not server.running]:
        raise UserError(f"no local {' or '.join(down)} is running in {home}; run `ingester local up`")
    return {"INGESTER_BROKERS": kafka.brokers, "INGESTER_DATABASE_URL": postgres.url}


def _exit_on_termination(cleanup: ExitStack) -> None:
    """Turns SIGTERM and SIGHUP into an ordinary exit, so a temporary home is removed too."""
    if threading.current_thread() is threading.main_thread():
        for each in (signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(each) == signal.SIG_DFL:
                signal.signal(each, lambda number, _: sys.exit(128 + number))
                cleanup.callback(signal.signal, each, signal.SIG_DFL)
