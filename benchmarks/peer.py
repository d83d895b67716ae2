"""Data.Rentgen, the closest peer, as a contender: its consumer, with its defaults."""

import json
import os
import re
import subprocess
from pathlib import Path

from benchmarks.consumers import environment, last_lines, start_consumers
from benchmarks.database import Database
from benchmarks.meter import Turn
from benchmarks.report import Failed
from benchmarks.rig import Rig
from benchmarks.topic import Topic
from ingester.local.cache import cached
from ingester.local.process import Command, run
from ingester.local.programs import find_program
from ingester.local.server import HOST, free_port

NAME = "Data.Rentgen 0.7.2"
_REQUIREMENT = "data-rentgen[consumer,server,postgres]==0.7.2"
_BATCH_READ = re.compile(rb"Got (\d+) messages \((\d+)KiB\)")


def install() -> Path:
    """The Python of its virtual environment, which is made once."""

    def fill(folder: Path, log: Path) -> None:
        pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
        python = find_program(
            "python3.12", "python=3.12", also=pyenv.glob("versions/3.12*/bin"), accept=_runs
        )
        steps: list[Command] = [
            [python, "-m", "venv", folder],
            [folder / "bin" / "python", "-m", "pip", "install", _REQUIREMENT],
        ]
        if not all(run(step, log) for step in steps):
            raise Failed(f"cannot install {NAME}; --no-peer goes without it\n{last_lines(log)}")

    return cached("data-rentgen", [_REQUIREMENT], fill) / "bin" / "python"


def turn(rig: Rig, topic: Topic, python: Path) -> Turn:
    """Lasts until it has saved the whole topic, as every contender must."""
    group = rig.new_name()
    with rig.fresh_database() as database:
        settings = {
            "DATA_RENTGEN__DATABASE__URL": database.url.replace("postgresql:", "postgresql+asyncpg:", 1),
            "DATA_RENTGEN__KAFKA__BOOTSTRAP_SERVERS": json.dumps([rig.broker.address]),
            "DATA_RENTGEN__CONSUMER__AUTO_OFFSET_RESET": "earliest",
            "DATA_RENTGEN__CONSUMER__TOPICS_LIST": json.dumps([topic.name]),
            "DATA_RENTGEN__CONSUMER__GROUP_ID": group,
        }
        setup = rig.folder / f"{group}-setup.log"
        for step in ("data_rentgen.db.migrations upgrade head", "data_rentgen.db.scripts.create_partitions"):
            if not run([python, "-m", *step.split()], setup, env=environment(settings), cwd=rig.folder):
                raise Failed(f"{step} failed\n{last_lines(setup)}")
        command: Command = [python, "-m", "data_rentgen.consumer", "--host", HOST, "--port", str(free_port())]
        with start_consumers(rig, database, group, [(command, settings)]) as consumers:
            saved = _Saved(consumers.log)

            def finished() -> bool:
                return saved.advance() and saved.events >= topic.tally.messages

            consumers.wait(finished, f"{NAME} to save every event", 300 + topic.tally.messages / 20)
            result = Turn.of(
                consumers.meter.read() - consumers.began,
                saved.events,
                raw_bytes=saved.raw_bytes,
                stored_bytes=database.value("stored_bytes"),
                peak_bytes=consumers.meter.memory(),
            )
        check_rows(database, topic, saved.events)
    return result


class _Saved:
    """Follows its log, because it commits offsets before it writes and keeps no row for an event."""

    def __init__(self, log: Path) -> None:
        self.events = self.raw_bytes = 0
        self._log = log
        self._position = 0
        self._batch = (0, 0)

    def advance(self) -> bool:
        """Whether it has saved a batch since the last call."""
        before = self.events
        with self._log.open("rb") as log:
            log.seek(self._position)
            while (line := log.readline()).endswith(b"\n"):
                self._position += len(line)
                if found := _BATCH_READ.search(line):
                    self._batch = int(found[1]), int(found[2]) * 1024
                elif b"Saved successfully" in line:
                    self.events += self._batch[0]
                    self.raw_bytes += self._batch[1]
                elif b"Failed to parse message" in line or line.startswith(b"Traceback"):
                    raise Failed(
                        f"{NAME} failed on an event. It takes only run events whose ids are UUIDv7 "
                        "of this month; --no-peer goes without it"
                    )
        return self.events > before


def check_rows(database: Database, topic: Topic, claimed: int) -> None:
    """It reads each partition from the start, and every event must have left a run or an operation."""
    stored = {run_id for (run_id,) in database.rows("peer_runs")}
    covered = sum(
        next((offset for offset, run_id in enumerate(partition) if run_id not in stored), len(partition))
        for partition in topic.run_ids
    )
    if covered < claimed:
        raise Failed(f"wrong row counts: {NAME} logged {claimed:,} events, but has rows for {covered:,}")


def _runs(python: Path) -> bool:
    """A pyenv shim is on PATH even when its version is not selected, and Debian ships venv apart."""
    return (
        subprocess.run([python, "-c", "import ensurepip"], capture_output=True, check=False).returncode == 0
    )
