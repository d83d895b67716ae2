"""What it costs when several workers write to the same jobs and datasets."""

from collections.abc import Iterable

from benchmarks import report
from benchmarks.events import Event
from benchmarks.meter import Turn, noise
from benchmarks.product import drain
from benchmarks.report import MB, Failed
from benchmarks.rig import Rig
from benchmarks.topic import Topic

_COUNTS = (1, 2, 4)
_HEADER = (
    *("Workers", "Events/s", "Worker µs", "Postgres µs", "Broker µs", "All µs"),
    *("Peak MB of one", "Deadlocks"),
)


def workers(rig: Rig, events: Iterable[Event], *, rounds: int, partitions: int) -> None:
    if partitions < max(_COUNTS):
        raise Failed(f"{max(_COUNTS)} workers need at least as many partitions")
    # Keyed by root job, each worker would have its jobs to itself.
    topic = Topic(rig, partitions, by_run=True)
    topic.load(events)
    turns: dict[int, list[Turn]] = {count: [] for count in _COUNTS}
    deadlocks = dict.fromkeys(_COUNTS, 0)
    for number in range(1, rounds + 1):
        for count in _COUNTS:
            turn, found = drain(rig, topic, workers=count)
            turns[count].append(turn)
            deadlocks[count] += found
            report.progress(f"Round {number} of {rounds}, {count} at once: {turn}; {found} deadlocks")

    medians = {count: Turn.median(each) for count, each in turns.items()}
    report.paragraph(f"{topic.describe()} Median of {rounds}; CPU is per event; deadlocks are of all rounds.")
    report.table(_HEADER, (_row(count, medians[count], deadlocks[count]) for count in _COUNTS))
    all_deadlocks = sum(deadlocks.values())
    costs = (_cost(count, medians[count], medians[1]) for count in _COUNTS[1:])
    report.targets([("No deadlock", str(all_deadlocks), not all_deadlocks), *costs])
    report.paragraph(noise(turn for each in turns.values() for turn in each))


def _row(count: int, turn: Turn, deadlocks: int) -> list[str]:
    cpu = (turn.worker, turn.postgres, turn.broker, turn.total)
    return [f"{figure:,.0f}" for figure in (count, turn.rate, *cpu, turn.peak_bytes / MB, deadlocks)]


def _cost(count: int, several: Turn, one: Turn) -> tuple[str, str, bool]:
    """Without the broker too: it is still warming up in the first turn, which flatters the later ones."""
    whole = several.total / one.total
    ours = (several.worker + several.postgres) / (one.worker + one.postgres)
    target = f"{count} workers: CPU per event within 1.25 of one worker's"
    return target, f"{whole:.3f}; {ours:.3f} without the broker", max(whole, ours) <= 1.25
