"""Marquez and `ingester serve`, each on a database of its own, and the way that events get into them."""

import asyncio
import json
import os
import secrets
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

import asyncpg

from benchmarks.report import Failed
from ingester.kafka.admin import Admin
from ingester.settings import Settings

_INGESTER = (sys.executable, "-m", "ingester")
_STARTUP = 300  # seconds


def database_url(name: str) -> str:
    """On the server that INGESTER_DATABASE_URL names."""
    return urlsplit(os.environ["INGESTER_DATABASE_URL"])._replace(path=f"/{name}").geturl()


def recreate(name: str, template: str = "template1") -> str:
    drop(name)
    _execute(f'CREATE DATABASE "{name}" TEMPLATE "{template}"')
    return database_url(name)


def drop(name: str) -> None:
    _execute(f'DROP DATABASE IF EXISTS "{name}"')


def analyse(url: str) -> None:
    _execute("VACUUM ANALYZE", url)


@contextmanager
def marquez(cache: Path, url: str) -> Iterator[str]:
    """Its address, once it answers."""
    database, port = urlsplit(url), free_port()
    http = {"type": "http", "bindHost": "127.0.0.1"}
    config = {
        "server": {
            "applicationConnectors": [http | {"port": port, "httpCompliance": "RFC7230_LEGACY"}],
            "adminConnectors": [http | {"port": free_port()}],
            "requestLog": {"appenders": []},
        },
        "db": {
            "driverClass": "org.postgresql.Driver",
            "url": f"jdbc:postgresql://{database.hostname}:{database.port or 5432}{database.path}",
            "user": unquote(database.username or ""),
            "password": unquote(database.password or ""),
        },
        "migrateOnStartup": True,
        "search": {"enabled": False},
        "logging": {"level": "WARN"},
    }
    file = cache / "server" / f"marquez-{port}.yml"
    file.touch(0o600)
    file.write_text(json.dumps(config))
    command = ["java", "-Xmx1g", "-cp", "classes:lib/*", "marquez.MarquezApp", "server", file.name]
    try:
        with (
            (cache / "marquez.log").open("w") as log,
            _running(command, port, "/api/v1/namespaces", cwd=file.parent, stdout=log, stderr=log) as address,
        ):
            yield address
    finally:
        file.unlink()


@contextmanager
def ours(url: str) -> Iterator[str]:
    port = free_port()
    command = [*_INGESTER, "serve", "--listen", f"127.0.0.1:{port}", "--log-level", "warning"]
    with _running(command, port, "/readyz", env=os.environ | {"INGESTER_DATABASE_URL": url}) as address:
        yield address


def deliver(events: Path, url: str, forward_to: str | None = None, *, in_order: bool = False) -> None:
    """Through Kafka, to the database; or through our forwarder, which keeps only its dead letters there."""
    prefix = f"marquez-{secrets.token_hex(4)}"
    settings = {"PREFIX": prefix, "DATABASE_URL": url, "LISTEN": "127.0.0.1:0", "TOPIC_PARTITIONS": "1"}
    if forward_to:
        target = {"url": forward_to, "concurrency": 1 if in_order else 8, "timeout": 120}
        settings |= {"TOPOLOGY": "forward", "TARGETS": json.dumps({"marquez": target})}
    environment = os.environ | {f"INGESTER_{name}": value for name, value in settings.items()}
    try:
        subprocess.run([*_INGESTER, "send", str(events)], env=environment, check=False, stdout=sys.stderr)
        subprocess.run([*_INGESTER, "run", "--until-idle"], env=environment, check=True, stdout=sys.stderr)
    finally:
        client = Admin(Settings(brokers=os.environ["INGESTER_BROKERS"])).client
        if topics := [name for name in client.list_topics(timeout=30).topics if name.startswith(prefix)]:
            for deletion in client.delete_topics(topics).values():
                deletion.result()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def _running(command: Sequence[str], port: int, probe: str, **options) -> Iterator[str]:
    address, deadline = f"http://127.0.0.1:{port}", time.monotonic() + _STARTUP
    with subprocess.Popen(command, **options) as process:
        try:
            while not _answers(address + probe):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise Failed(f"{command[0]} did not start")
                time.sleep(0.2)
            yield address
        finally:
            process.kill()


def _answers(url: str) -> bool:
    with suppress(OSError), urllib.request.urlopen(url, timeout=10):
        return True
    return False


def _execute(statement: str, url: str | None = None) -> None:
    async def execute() -> None:
        connection = await asyncpg.connect(url or os.environ["INGESTER_DATABASE_URL"])
        try:
            await connection.execute(statement)
        finally:
            await connection.close()

    asyncio.run(execute())
