"""Where the tests' servers come from: started here, shared through a home folder, or in containers."""

import asyncio
import os
import secrets
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import asyncpg
import pytest

from ingester.local.cache import Unavailable
from ingester.local.kafka import Kafka
from ingester.local.postgres import Postgres
from ingester.local.servers import servers_in

NOT_DURABLE = {"fsync": "off", "full_page_writes": "off"}


@contextmanager
def skip_if_unavailable(kind=Unavailable):
    """Skips a test whose server or library cannot be fetched. CI must run everything, so there it fails."""
    try:
        yield
    except kind as error:
        if os.environ.get("CI") == "true":
            raise
        pytest.skip(str(error))


@contextmanager
def kafka_for_tests(directory):
    if _use_containers():
        from testcontainers.kafka import KafkaContainer

        container = KafkaContainer().with_kraft().with_env("KAFKA_AUTO_CREATE_TOPICS_ENABLE", "false")
        with container.with_env("KAFKA_MESSAGE_MAX_BYTES", str(40 * 2**20)):
            yield SimpleNamespace(brokers=container.get_bootstrap_server())
    elif home := os.environ.get("INGESTER_TEST_HOME"):
        yield _already_running(servers_in(Path(home))[0])
    else:
        with skip_if_unavailable():
            kafka = Kafka(directory).start()
        try:
            yield kafka
        finally:
            kafka.kill()


@contextmanager
def postgres_for_tests(directory):
    if _use_containers():
        from testcontainers.postgres import PostgresContainer

        with PostgresContainer("postgres:17", password=secrets.token_hex(), driver=None) as container:
            admin_url = container.get_connection_url()
            query(
                admin_url, f"CREATE ROLE ingester LOGIN CREATEDB CREATEROLE PASSWORD '{container.password}'"
            )
            url = admin_url.replace(f"//{container.username}:", "//ingester:")
            yield SimpleNamespace(url=url, admin_url=admin_url)
    elif home := os.environ.get("INGESTER_TEST_HOME"):
        yield _already_running(servers_in(Path(home))[1])
    else:
        with Postgres(directory, settings=NOT_DURABLE) as postgres:
            yield postgres


@contextmanager
def fresh_database(postgres, template="template1"):
    """The URL of a new database that the ordinary role owns, dropped afterwards."""
    name = f"test_{secrets.token_hex(6)}"
    query(postgres.url, f"CREATE DATABASE {name} TEMPLATE {template}")
    try:
        yield urlsplit(postgres.url)._replace(path=name).geturl()
    finally:
        query(postgres.admin_url, f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")


def query(url, statement, *arguments):
    """The rows of one statement, on a connection of its own. Works inside and outside an event loop."""

    async def fetch():
        connection = await asyncpg.connect(url)
        try:
            return await connection.fetch(statement, *arguments)
        finally:
            await connection.close()

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, fetch()).result()


def client_program(postgres, name):
    """`psql`, `pg_dump` and the like, of the server's own version where that is at hand."""
    return postgres.bin / name if hasattr(postgres, "bin") else name


def _already_running(server):
    if not server.running:
        pytest.fail(
            f"INGESTER_TEST_HOME has no running {server.name}; see `ingester local up`", pytrace=False
        )
    return server


def _use_containers():
    """Once they are asked for, nothing else will do: a run that passes must be the one that was meant."""
    choice = os.environ.get("INGESTER_TEST_CONTAINERS") or "0"
    if choice not in ("0", "1"):
        pytest.fail("INGESTER_TEST_CONTAINERS must be 1 or 0", pytrace=False)
    if choice == "0":
        return False
    if os.environ.get("INGESTER_TEST_HOME"):
        pytest.fail("INGESTER_TEST_CONTAINERS and INGESTER_TEST_HOME do not go together", pytrace=False)
    import docker  # comes with testcontainers

    try:
        return docker.from_env().ping()
    except (docker.errors.DockerException, OSError) as error:
        pytest.fail(f"INGESTER_TEST_CONTAINERS is set, but no Docker engine answers: {error}", pytrace=False)
