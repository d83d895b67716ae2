"""The benchmark's own Kafka and Postgres, which every contender uses in turn."""

import itertools
import os
import platform
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import psutil

from benchmarks.broker import Broker
from benchmarks.database import Database
from benchmarks.report import Failed, progress
from ingester.local.kafka import VERSION, Kafka
from ingester.local.postgres import Postgres

POLL_SECONDS = 0.04
_DURABILITY = ("fsync", "synchronous_commit", "full_page_writes")
_SHOWN = ("shared_buffers", "max_wal_size")
_BROKER = {
    # Kafka's own default. Workers started together get their partitions together, with start-up behind them.
    "group.initial.rebalance.delay.ms": "3000",
    "log.segment.delete.delay.ms": "0",
    "log.initial.task.delay.ms": "0",
}


class Rig:
    def __init__(
        self, folder: Path, kafka: Kafka, postgres: Postgres, admin: Database, settings: Mapping[str, str]
    ) -> None:
        self.folder = folder
        self.kafka = kafka
        self.postgres = postgres
        self.broker = Broker(kafka.brokers)
        self.worker_settings = settings
        self._admin = admin
        self._numbers = itertools.count(1)

    def new_name(self) -> str:
        """For a topic, a group or a database. None is the start of another."""
        return f"bench{next(self._numbers):04}"

    @contextmanager
    def fresh_database(self) -> Iterator[Database]:
        """An empty one, with the disk work of earlier turns out of the way."""
        name = self.new_name()
        self._admin.execute(f"CREATE DATABASE {name} OWNER {urlsplit(self.postgres.url).username}")
        self._admin.execute("CHECKPOINT")
        os.sync()
        with closing(Database(urlsplit(self.postgres.url)._replace(path=name).geturl())) as database:
            yield database
        self._admin.execute(f"DROP DATABASE {name} WITH (FORCE)")

    def postgres_settings(self, *names: str) -> dict[str, str]:
        return {row["name"]: row["value"] for row in self._admin.rows("settings", names)}

    def compressions(self) -> list[str]:
        """Postgres's default, `pglz`, and `lz4` if it was built with it."""
        return list(self._admin.value("compressions"))

    def describe(self) -> str:
        mounts = [
            each for each in psutil.disk_partitions(True) if self.folder.is_relative_to(each.mountpoint)
        ]
        disk = max(reversed(mounts), key=lambda each: len(each.mountpoint)).fstype
        version = self.postgres_settings("server_version")["server_version"].split()[0]
        return (
            f"{len(os.sched_getaffinity(0))} cores and {psutil.virtual_memory().total / 2**30:.0f} GiB, "
            f"shared by all processes; data on {disk}. Python {platform.python_version()}, Kafka {VERSION}, "
            f"Postgres {version} with {_listed(self.postgres_settings(*_DURABILITY, *_SHOWN))}. "
            f"Worker settings: {_listed(self.worker_settings) or 'the defaults'}."
        )


@contextmanager
def start_rig(
    directory: Path | None = None,
    *,
    worker_settings: Mapping[str, str] = {},
    postgres_settings: Mapping[str, str] = {},
) -> Iterator[Rig]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="bench-", dir=directory)))
        progress(f"Starting Kafka and Postgres in {folder}")
        kafka = Kafka(folder / "kafka", properties=_BROKER, quick_start=False)
        postgres = Postgres(folder / "postgres", settings=postgres_settings)
        for server in (kafka, postgres):
            stack.callback(server.kill)
            server.launch()
        for server in (kafka, postgres):
            server.wait_until_ready()
        admin = stack.enter_context(closing(Database(postgres.admin_url)))
        rig = Rig(folder.resolve(), kafka, postgres, admin, worker_settings)
        if "off" in rig.postgres_settings(*_DURABILITY).values():
            raise Failed(f"durability stays on: none of {', '.join(_DURABILITY)} may be off")
        stack.callback(rig.broker.close)
        yield rig


def wait(condition: Callable[[], object], what: str, seconds: float, every: float = POLL_SECONDS) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise Failed(f"waited {seconds:.0f} s for {what}")
        time.sleep(every)


def _listed(settings: Mapping[str, str]) -> str:
    return ", ".join(f"`{name}={value}`" for name, value in settings.items())
