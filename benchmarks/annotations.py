"""What annotations cost: `python -m benchmarks.annotations`. Events go through the writer, with no Kafka."""

import argparse
import asyncio
import tempfile
import time
from contextlib import closing
from pathlib import Path

from benchmarks import report
from benchmarks.meter import cpu_seconds
from benchmarks.names import write_each
from ingester import projector
from ingester.facets import parser_for
from ingester.local.postgres import Postgres
from ingester.operations import annotations
from ingester.parsing.annotations import parse_annotations
from ingester.settings import Settings
from ingester.store.connection import connected
from ingester.store.database import Database
from ingester.store.migrations import migrate
from ingester.store.writer import Writer

_BATCH, _SCHEMAS = 1000, 1000
_SECONDS = 30
_COUNTS = (
    """SELECT (SELECT count(*) FROM lineage.dataset_owners), (SELECT count(*) FROM lineage.dataset_edges)"""
)


def _files(datasets: int) -> dict[str, tuple[str, int, int]]:
    """Each follows the one before, and has the number of owners and edges that it must leave."""
    owned = "".join(
        f"[[dataset]]\nname = 's{n}\\..*'\nowners = 'team{n}'\n"
        f"tags = {{ tier = '{n % 3}' }}\ndescription = 'Of {n}'\n"
        for n in range(_SCHEMAS)
    )
    expected = "[[dataset]]\nexpect_every = '1d'\n"
    hidden = "[[dataset]]\nname = 's\\d*0\\..*'\nhidden = true\n"
    edges = "".join(
        f"[[edge]]\nsource = {{ namespace = 'wh', name = 's{n}.t{n}' }}\n"
        f"target = {{ namespace = 'bi', name = 'd{n}' }}\n"
        for n in range(_SCHEMAS)
    )
    return {
        "1,000 entries give every dataset an owner, a tag and a description": (owned, datasets, datasets),
        "The same file again": (owned, datasets, datasets),
        "`expect_every` for every dataset": (owned + expected, datasets, datasets),
        "1,000 edges to new dashboards": (owned + edges, datasets, datasets + _SCHEMAS),
        "A tenth of the datasets hidden": (owned + hidden, datasets, datasets - datasets // 10),
        "An empty file, which undoes all": ("", 0, datasets),
    }


def _cpu(backend: int) -> float:
    return time.process_time() + cpu_seconds(backend)


async def measure(url: str, datasets: int) -> None:
    settings = Settings(database_url=url)
    async with connected(settings) as connection:
        await migrate(connection)
        with closing(Database(settings)) as writing, closing(projector.database(settings)) as projecting:
            for start in range(0, datasets, _BATCH):
                batch = [
                    {"namespace": "wh", "name": f"s{n % _SCHEMAS}.t{n}"} for n in range(start, start + _BATCH)
                ]
                await write_each(Writer(writing), projecting, parser_for(settings), batch)
        await connection.execute("ANALYZE")
        targets = []
        for title, (text, *expected) in _files(datasets).items():
            began, used = time.perf_counter(), _cpu(connection.get_server_pid())
            await annotations.apply(connection, parse_annotations(text))
            took = time.perf_counter() - began
            used = _cpu(connection.get_server_pid()) - used
            if (found := [*(await connection.fetch(_COUNTS))[0]]) != expected:
                raise report.Failed(f"{title}: {found} owners and edges, not {expected}")
            figures = f"{took:.1f} s, with {used:.1f} s of CPU"
            report.progress(f"{title}: {figures}")
            targets.append((f"{title}: within {_SECONDS} s", figures, took < _SECONDS))
        report.targets(targets)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.annotations", description=__doc__)
    parser.add_argument("--thousands", type=int, default=100, help="of datasets, each written by one run")
    with (
        tempfile.TemporaryDirectory(prefix="bench-") as folder,
        Postgres(Path(folder) / "postgres") as postgres,
    ):
        asyncio.run(measure(postgres.url, _BATCH * parser.parse_args().thousands))


if __name__ == "__main__":
    main()
