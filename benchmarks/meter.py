"""Time, CPU and memory, read from outside the processes that use them."""

import re
import statistics
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass
from pathlib import Path

import psutil

from benchmarks.database import Database
from benchmarks.report import MB
from benchmarks.rig import Rig

COLUMNS = (
    *("Events", "Events/s", "Slowest to fastest", "Worker µs", "Postgres µs", "Broker µs"),
    *("Peak MB", "Stored bytes", "Stored / raw", "WAL bytes"),
)


@dataclass(frozen=True)
class Usage:
    """Seconds: on the clock, then of CPU."""

    seconds: float
    worker: float
    postgres: float
    broker: float
    others: float  # the rest of the machine, this program included

    def __sub__(self, earlier: "Usage") -> "Usage":
        return Usage(*(now - then for now, then in zip(astuple(self), astuple(earlier), strict=True)))


@dataclass(frozen=True)
class Turn:
    """What one contender did in one go. CPU is in microseconds for each event."""

    events: float
    rate: float
    worker: float
    postgres: float
    broker: float
    total: float
    other_cores: float
    peak_bytes: float
    stored_per_event: float
    stored_to_raw: float
    wal_per_event: float = 0
    run_seconds: float = 0  # to read one run with its facets
    scan_seconds: float = 0  # and one facet of every run

    @classmethod
    def of(
        cls, used: Usage, events: int, *, raw_bytes: int = 0, stored_bytes: int = 0, peak_bytes: int = 0
    ) -> "Turn":
        worker, postgres, broker = (cpu * 1e6 / events for cpu in (used.worker, used.postgres, used.broker))
        return cls(
            events=events,
            rate=events / used.seconds,
            worker=worker,
            postgres=postgres,
            broker=broker,
            total=worker + postgres + broker,
            other_cores=max(0, used.others / used.seconds),
            peak_bytes=peak_bytes,
            stored_per_event=stored_bytes / events,
            stored_to_raw=stored_bytes / raw_bytes if raw_bytes else 0,
        )

    @classmethod
    def median(cls, turns: Iterable["Turn"]) -> "Turn":
        """Of each figure on its own."""
        return cls(*map(statistics.median, zip(*map(astuple, turns), strict=True)))

    def __str__(self) -> str:
        memory = f"{self.peak_bytes / MB:,.0f} MB; " if self.peak_bytes else ""
        return (
            f"{self.rate:,.0f} events/s; µs of CPU per event: worker {self.worker:,.0f}, "
            f"Postgres {self.postgres:,.0f}, broker {self.broker:,.0f}; "
            f"{memory}other processes took {self.other_cores:.2f} cores"
        )


def summary(turns: Sequence[Turn]) -> list[str]:
    """One contender's figures, under `COLUMNS`."""
    median, rates = Turn.median(turns), [turn.rate for turn in turns]
    return [
        f"{median.events:,.0f}",
        f"{median.rate:,.0f}",
        f"{min(rates):,.0f} to {max(rates):,.0f}",
        *(f"{cpu:,.0f}" for cpu in (median.worker, median.postgres, median.broker)),
        f"{median.peak_bytes / MB:,.0f}" if median.peak_bytes else "",
        f"{median.stored_per_event:,.0f}",
        f"{median.stored_to_raw:.2f}",
        f"{median.wal_per_event:,.0f}" if median.wal_per_event else "",
    ]


def noise(turns: Iterable[Turn]) -> str:
    most = max(turn.other_cores for turn in turns)
    warning = " **That is too busy a machine for these figures to be published.**" if most > 0.25 else ""
    return f"Other processes, the benchmark's own included, took at most {most:.2f} cores in a turn.{warning}"


class Meter:
    def __init__(self, rig: Rig, database: Database, workers: Sequence[int]) -> None:
        assert rig.postgres.pid and rig.kafka.pid
        self._postgres, self._kafka = rig.postgres.pid, rig.kafka.pid
        self._observer = database.connection.get_server_pid()
        self._workers = workers

    def read(self) -> Usage:
        now, machine = time.monotonic(), psutil.cpu_times()
        worker = sum(map(cpu_seconds, self._workers))
        postgres = cpu_seconds(self._postgres) - cpu_seconds(self._observer)
        broker = cpu_seconds(self._kafka)
        busy = machine.user + machine.nice + machine.system + machine.steal
        return Usage(now, worker, postgres, broker, busy - worker - postgres - broker)

    def memory(self, field: str = "VmHWM") -> int:
        """Resident bytes of the largest worker, with its children: the peak, or with `VmRSS` the present."""
        return max(sum(resident_bytes(each.pid, field) for each in _family(pid)) for pid in self._workers)


def cpu_seconds(pid: int) -> float:
    """Of a process and its descendants, living or not: Linux credits a reaped child's time to its parent."""
    while True:
        family = _family(pid)
        with suppress(psutil.NoSuchProcess):
            # If one is reaped meanwhile, its time may be missed, so we begin again.
            total = sum(sum(process.cpu_times()[:4]) for process in family)
            if all(process.is_running() for process in family):
                return float(total)


def _family(pid: int) -> list[psutil.Process]:
    process = psutil.Process(pid)
    return [process, *process.children(recursive=True)]


def resident_bytes(pid: int, field: str) -> int:
    with suppress(FileNotFoundError, ProcessLookupError):
        if found := re.search(rf"{field}:\s+(\d+) kB", Path(f"/proc/{pid}/status").read_text()):
            return int(found[1]) * 1024
    return 0
