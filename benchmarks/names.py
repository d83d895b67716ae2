"""What naming costs: `python -m benchmarks.names`. Events go through the worker's writer, with no Kafka."""

import argparse
import asyncio
import json
import tempfile
import time
import uuid
from collections.abc import Callable
from contextlib import AsyncExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks import report
from ingester import projector
from ingester.facets import parser_for
from ingester.local.postgres import Postgres
from ingester.model.events import Arrival, Event, Message
from ingester.model.merge import Changes
from ingester.operations import names
from ingester.parsing.name_rules import parse_rules
from ingester.parsing.parser import Parser
from ingester.settings import Settings
from ingester.store.connection import Connection, connected
from ingester.store.database import Database
from ingester.store.migrations import migrate
from ingester.store.writer import Writer

Json = dict[str, Any]

_BATCH = 1000  # datasets
_APPLY_SECONDS = 60
_VIEWS = ("datasets", "dataset_fields", "dataset_edges")
_SCHEMA = {"fields": [{"name": "id", "type": "int"}]}


def _dataset(name: str, link: tuple[str, str, str] | None = None, namespace: str = "s3://lake") -> Json:
    identifiers = [dict(zip(("namespace", "name", "type"), link, strict=True))] if link else None
    return {
        "namespace": namespace,
        "name": name,
        "facets": {"schema": _SCHEMA} | ({"symlinks": {"identifiers": identifiers}} if link else {}),
    }


# How the nth dataset is named, and whether they are all one.
_SHAPES: dict[str, tuple[Callable[[int], Json], bool]] = {
    "Separate paths": (lambda n: _dataset(f"plain/t{n}"), False),
    "Separate paths, each with a TABLE symlink": (
        lambda n: _dataset(f"linked/t{n}", ("hive://meta", f"linked.t{n}", "TABLE")),
        False,
    ),
    "`key=value` folders of one path": (lambda n: _dataset(f"parted/hour={n}"), True),
    "Paths with a TABLE symlink to one table": (
        lambda n: _dataset(f"joined/{n}", ("hive://meta", "db.joined", "TABLE")),
        True,
    ),
    "`key=value` folders, each with that symlink": (
        lambda n: _dataset(f"both/hour={n}", ("hive://meta", "db.both", "TABLE")),
        True,
    ),
}
_RULES = {
    "A rule that matches nothing": "dataset = [{name = 'none_(\\d{8})', to_name = '\\1'}]",
    "A rule that renames every dataset": "dataset = [{name = '(.*)', to_name = 'moved/\\1'}]",
    "An empty file, which undoes that": "",
}


async def measure(url: str, paths: int) -> None:
    settings = Settings(database_url=url)
    async with connected(settings) as connection, AsyncExitStack() as stack:
        await migrate(connection)
        writing = stack.enter_context(closing(Database(settings)))
        projecting = stack.enter_context(closing(projector.database(settings)))
        write = partial(write_each, Writer(writing), projecting, parser_for(settings))
        count = "SELECT count(DISTINCT (canonical_namespace, canonical_name)) FROM lineage.datasets"
        rows: list[tuple[str, ...]] = []
        expected = 1  # the source
        for title, (make, is_one) in _SHAPES.items():
            starts = range(0, paths, _BATCH)
            times = [await write([*map(make, range(n, min(paths, n + _BATCH)))]) for n in starts]
            expected += 1 if is_one else paths
            if (found := await connection.fetchval(count)) != expected:
                raise report.Failed(f"{title}: {found:,} canonical names, not {expected:,}")
            quarter = max(1, len(times) // 4)
            rows.append((title, *(f"{1000 * min(part):.0f}" for part in (times[:quarter], times[-quarter:]))))
        report.table(
            (f"{paths:,} new names; ms for a batch", "Best of the first quarter", "Of the last"), rows
        )

        await connection.execute("ANALYZE")
        rows = []
        for title, (make, _) in _SHAPES.items():
            folder = make(0)["name"].partition("/")[0]
            rows.append((title, *[f"{await _select(connection, each, folder):.2f}" for each in _VIEWS]))
        report.table((f"Seconds to select {paths:,} names from", *(f"`{each}`" for each in _VIEWS)), rows)

        targets = []
        for title, text in _RULES.items():
            began = time.perf_counter()
            await names.apply(connection, parse_rules(text))
            took = time.perf_counter() - began
            if await connection.fetchval(count) != expected:
                raise report.Failed(f"{title}: datasets merged or split")
            target = f"{title}: {len(_SHAPES) * paths:,} datasets within {_APPLY_SECONDS} s"
            targets.append((target, f"{took:.1f} s", took < _APPLY_SECONDS))
        report.targets(targets)


async def _select(connection: Connection, view: str, folder: str) -> float:
    name = "target_name" if view.endswith("edges") else "name"
    began = time.perf_counter()
    if not await connection.fetch(f"SELECT * FROM lineage.{view} WHERE {name} LIKE $1", f"{folder}/%"):
        raise report.Failed(f"{view} has no row for {folder}")
    return time.perf_counter() - began


async def write_each(writer: Writer, projecting: Database, parser: Parser, datasets: list[Json]) -> float:
    """Each is written by a run of its own."""
    arrivals = []
    for dataset in datasets:
        run = {
            "eventTime": "2025-01-01T00:00:00Z",
            "eventType": "COMPLETE",
            "run": {"runId": str(uuid.uuid4())},
        }
        sent = run | {"inputs": [{"namespace": "kafka://bus", "name": "source"}], "outputs": [dataset]}
        value = json.dumps(sent | {"job": {"namespace": "scheduler", "name": "write"}}).encode()
        (event,) = parser.parse(value)
        if not isinstance(event, Event):
            raise report.Failed(f"a generated event was refused: {event}")
        arrivals.append(Arrival(event, Message("events", 0, 0, None, value)))
    changes = Changes(arrivals)
    began = time.perf_counter()
    await writer.write(arrivals, changes)
    await projecting.call(projector.drain)
    return time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.names", description=__doc__)
    parser.add_argument("--paths", type=int, default=20_000, help="names of each of the five shapes")
    paths = parser.parse_args().paths
    with (
        tempfile.TemporaryDirectory(prefix="bench-") as folder,
        Postgres(Path(folder) / "postgres") as postgres,
    ):
        asyncio.run(measure(postgres.url, paths))


if __name__ == "__main__":
    main()
