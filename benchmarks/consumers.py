"""A contender's processes in their consumer group: started, watched and timed the same way for all."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmarks.database import Database
from benchmarks.meter import Meter
from benchmarks.report import Failed
from benchmarks.rig import POLL_SECONDS, Rig, wait
from ingester.local.process import Child, Command

Launch = tuple[Command, Mapping[str, str]]


class Consumers:
    def __init__(
        self, rig: Rig, database: Database, group: str, children: list[Child], log: Path, members: int
    ) -> None:
        self.log = log
        self.meter = Meter(rig, database, [child.pid for child in children])
        self._children = children
        self.wait(lambda: rig.broker.members_at_work(group) == members, "partitions", 120, 0.01)
        self.began = self.meter.read()

    def wait(
        self, condition: Callable[[], object], what: str, seconds: float, every: float = POLL_SECONDS
    ) -> None:
        def met() -> object:
            self.check_alive()
            return condition()

        wait(met, what, seconds, every)

    def check_alive(self) -> None:
        for child in self._children:
            if not child.alive:
                raise Failed(f"a worker ended with status {child.wait()}")


@contextmanager
def start_consumers(
    rig: Rig, database: Database, group: str, launches: Sequence[Launch], processes: int = 1
) -> Iterator[Consumers]:
    """Enters when start-up is over: the broker has given each its partitions, and no event has been read."""
    log = rig.folder / f"{group}.log"
    with ExitStack() as stack:
        children = []
        for command, settings in launches:
            children.append(Child(command, log, env=environment(settings), cwd=rig.folder))
            stack.callback(children[-1].end)
        try:
            yield Consumers(rig, database, group, children, log, len(children) * processes)
        except Failed as error:
            raise Failed(f"{error}\n{last_lines(log)}") from error


def environment(settings: Mapping[str, str]) -> dict[str, str]:
    """No setting of the caller's shell may change a contender, or point it at other servers."""
    theirs = ("INGESTER_", "DATA_RENTGEN_", "PG")
    return {name: value for name, value in os.environ.items() if not name.startswith(theirs)} | {**settings}


def last_lines(log: Path) -> str:
    """For an error message, since the log goes when the benchmark ends."""
    lines = log.read_text(errors="replace").splitlines()[-15:]
    return "\n".join(
        ["The log ends:", *("  " + "".join(filter(str.isprintable, line))[:300] for line in lines)]
    )
