"""What a person sees when a worker is set up wrongly."""

import socket
from urllib.parse import urlsplit

from ingester.store.migrations import LATEST


def one_line_error(result):
    """The one line that is not a log record."""
    assert (result.returncode, result.stdout) == (1, "")
    (line,) = [line for line in result.stderr.splitlines() if not line.startswith('{"time"')]
    assert "Traceback" not in result.stderr
    return line


def test_a_wrong_broker_address(rig):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        result = rig.command(
            "run", brokers=f"127.0.0.1:{not_listening.getsockname()[1]}", startup_timeout=0.5
        )

    assert one_line_error(result).startswith("error: INGESTER_BROKERS (--brokers): cannot reach Kafka: ")
    assert "Connection refused" in result.stderr


def test_a_wrong_password(rig):
    result = rig.command(
        "run", database_url=rig.database_url.replace(urlsplit(rig.database_url).password, "s3cret")
    )

    assert one_line_error(result) == (
        "error: INGESTER_DATABASE_URL (--database-url): Postgres refused the user or the password"
    )
    assert "s3cret" not in result.stderr


def test_a_mistyped_setting(rig):
    result = rig.command("run", databse_url="postgresql://me:s3cret@127.0.0.1/db")

    assert (
        result.stderr == "error: unknown setting INGESTER_DATABSE_URL; did you mean INGESTER_DATABASE_URL?\n"
    )
    assert result.returncode == 1


def test_migrate_then_a_worker_refuses_a_newer_database(rig):
    assert rig.command("migrate").stdout.endswith(f"The schema is at version {LATEST}.\n")
    rig.query("INSERT INTO store.migrations VALUES (999, 'later')")

    assert "version 999, newer than this release" in one_line_error(rig.command("run"))
