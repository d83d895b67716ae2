"""Where an event's CPU time and bytes go, stage by stage, with no Kafka.

    python -m benchmarks.stages [events.jsonl] [--count N] [--pass-events N] [--teams N]

Batches and passes have fixed sizes, so a busy machine changes the figures less than it does a worker's.
"""

import argparse
import asyncio
import tempfile
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator
from contextlib import closing, contextmanager
from itertools import count, islice
from pathlib import Path
from typing import Any
from unittest.mock import patch

from benchmarks import report
from benchmarks.database import sql
from benchmarks.events import over_days, read
from ingester import projector
from ingester.facets import parser_for
from ingester.local.postgres import Postgres
from ingester.model.events import Arrival, Event, Message
from ingester.model.merge import Changes
from ingester.observability.memory import collect_seldom
from ingester.projector.incidents import clock
from ingester.projector.statements import reading
from ingester.settings import Settings
from ingester.store.connection import Connection, connected
from ingester.store.database import Database
from ingester.store.migrations import migrate
from ingester.store.rows import batch_rows
from ingester.store.runs import run_records
from ingester.store.writer import Writer

_STEPS, _DAYS = 5, 30
_BATCH, _AT_ONCE = 1000, 32  # about as a worker takes the workload
_INCIDENTS = "Projector: incidents"


class Ledger:
    """Seconds of CPU by part. What a part within another takes counts only for the inner one."""

    def __init__(self, backends: list[int]) -> None:
        self.spent: dict[str, list[float]] = defaultdict(lambda: [0.0, 0.0])
        self._files = [Path(f"/proc/{pid}/schedstat") for pid in backends]
        self._parts, self._then = [""], self._read()

    @contextmanager
    def part(self, name: str) -> Iterator[None]:
        self._book()
        self._parts.append(name)
        try:
            yield
        finally:
            self._book()
            self._parts.pop()

    def timing(self, work: Callable[..., Awaitable[Any]], name: Callable[..., str]) -> Callable[..., Any]:
        async def timed(*arguments: Any) -> Any:
            with self.part(name(*arguments)):
                return await work(*arguments)

        return timed

    def total(self) -> list[float]:
        return [sum(each[side] for each in self.spent.values()) for side in (0, 1)]

    def _book(self) -> None:
        now = self._read()
        for side in (0, 1) if self._parts[-1] else ():
            self.spent[self._parts[-1]][side] += now[side] - self._then[side]
        self._then = now

    def _read(self) -> tuple[float, float]:
        return time.process_time(), sum(int(each.read_bytes().split()[0]) for each in self._files) / 1e9


def _part_of(stage: projector.Stage, *_: object) -> str:
    if ".incidents." in getattr(stage.run, "__module__", ""):
        return _INCIDENTS
    if stage.subject in ("change", "copy", "name", "job"):
        return "Projector: jobs, datasets, their facets and names"
    if stage.subject == "run":
        return "Projector: runs and job versions" if stage.name == "runs" else "Projector: failures"
    return "Projector: edges, writes and fields"


async def measure(url: str, values: Iterator[bytes], pass_events: int, step: int) -> None:
    settings = Settings(database_url=url)
    parser, offsets = parser_for(settings), count()
    with (
        closing(Database(settings, keeps_plans=True)) as writing,
        closing(projector.database(settings)) as projecting,
    ):

        async def store(batch: list[bytes]) -> None:
            with ledger.part("Parsing"):
                parsed = [
                    (value, event)
                    for start in range(0, len(batch), _AT_ONCE)
                    for some in [batch[start : start + _AT_ONCE]]
                    for value, events in zip(some, parser.parse_each(some), strict=True)
                    for event in events
                    if isinstance(event, Event)
                ]
            arrivals = [Arrival(event, Message("events", 0, next(offsets), None, v)) for v, event in parsed]
            with ledger.part("Merging, and making rows"):
                rows = batch_rows(changes := Changes(arrivals))
            with ledger.part("Writing the batch"):
                await Writer(writing).write(arrivals, changes, rows=rows)
            with ledger.part("Reading its runs back"):
                async for _ in run_records(writing, [event for _, event in parsed]):
                    pass

        async def take(events: Iterator[bytes]) -> tuple[int, int, int]:
            """Returns how many they were, and the bytes that the batches and the passes logged."""
            taken = by_batches = by_passes = 0
            while portion := list(islice(events, pass_events)):
                before = await connection.fetchval(sql("wal_bytes"))
                for start in range(0, len(portion), _BATCH):
                    await store(portion[start : start + _BATCH])
                between = await connection.fetchval(sql("wal_bytes"))
                with ledger.part("Projector: the queue, and staleness"):
                    await projecting.call(projector.project)
                    while await projecting.call(reading.read_some):
                        pass
                taken, by_batches = taken + len(portion), by_batches + between - before
                by_passes += await connection.fetchval(sql("wal_bytes")) - between
            with ledger.part("Projector: the queue, and staleness"):
                await projecting.call(projector.drain)
            return taken, by_batches, by_passes

        async with connected(settings) as connection:
            await migrate(connection)
            ledger = Ledger([await each.call(_backend) for each in (writing, projecting)])
            collect_seldom()
            with (
                patch.object(projector, "_run", ledger.timing(projector._run, _part_of)),
                patch.object(clock, "tick", ledger.timing(clock.tick, lambda _: _INCIDENTS)),
                patch("ingester.projector.queue.RUNS_A_PASS", max(pass_events, 8000)),
            ):
                sizes = dict(map(tuple, await connection.fetch(sql("layer_bytes"))))
                steps, totals = [], [ledger.total()]
                while (taken := await take(islice(values, step)))[0]:
                    steps.append(taken)
                    totals.append(ledger.total())
            grown = [(name, now - sizes[name]) for name, now in await connection.fetch(sql("layer_bytes"))]

    events, *logged = map(sum, zip(*steps, strict=True))
    spent = ledger.spent | {"All": totals[-1]}
    report.paragraph(f"{events:,} events, in passes of {pass_events:,}.")
    report.table(
        ("Part", "Python µs", "Postgres µs"),
        ([name, *(f"{each * 1e6 / events:.0f}" for each in sides)] for name, sides in spent.items()),
    )
    report.table(
        ("Step", "Python µs", "Postgres µs"),
        (
            [str(n + 1), *(f"{(totals[n + 1][side] - totals[n][side]) * 1e6 / size:.0f}" for side in (0, 1))]
            for n, (size, _, _) in enumerate(steps)
        ),
    )
    written = [*grown, *zip(("WAL of batches", "WAL of passes"), logged, strict=True)]
    report.table(("Bytes", "For an event"), ([name, f"{size / events:,.0f}"] for name, size in written))
    share = sum(spent[_INCIDENTS]) / sum(spent["All"])
    report.targets([("Incidents take under 5% of the CPU time", f"{share:.1%}", share < 0.05)])


async def _backend(connection: Connection) -> int:
    return connection.get_server_pid()


if __name__ == "__main__":
    arguments = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add = arguments.add_argument
    add("file", nargs="?", type=Path, help="events as JSON Lines (default: the workload)")
    add("--count", type=int, default=60_000, help="(default: %(default)s)")
    add("--pass-events", type=int, default=6000, help="(default: %(default)s, as at the top rate)")
    add("--teams", type=int, help=f"only so many of the workload's, over {_DAYS} days: a deep history")
    options = arguments.parse_args()
    if min(options.count, options.pass_events, 1 if options.teams is None else options.teams) < 1:
        arguments.error("each number must be above 0")
    if options.teams:
        sent = over_days(options.count, _DAYS, options.teams)
    else:
        sent = read(options.file, options.count, None)
    with (
        tempfile.TemporaryDirectory(prefix="bench-") as folder,
        Postgres(Path(folder) / "postgres") as postgres,
    ):
        each_step = max(options.pass_events, options.count // _STEPS)
        asyncio.run(measure(postgres.url, (each.raw for each in sent), options.pass_events, each_step))
