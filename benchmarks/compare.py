"""This ingester, the peer and the yardstick, taking turns at the same events."""

from collections.abc import Callable, Iterable
from functools import partial

from benchmarks import peer, report
from benchmarks.events import Event
from benchmarks.meter import Turn, noise
from benchmarks.product import drain
from benchmarks.report import MB
from benchmarks.rig import Rig
from benchmarks.topic import Topic
from benchmarks.yardstick import Yardstick

_DEFAULT, _SINK_ONLY = "ingester, `default`", "ingester, `sink-only`"
# The ingester asks for lz4, so the yardstick is shown with it too.
_COPIES = {"pglz": "bare `COPY`", "lz4": "bare `COPY` with lz4"}
_HEADER = (
    *("Contender", "Events", "Events/s", "Slowest to fastest", "Worker µs", "Postgres µs", "Broker µs"),
    *("Peak MB", "Stored bytes", "Stored / raw"),
)


def compare(
    rig: Rig, events: Iterable[Event], *, rounds: int, partitions: int, peer_seconds: float | None
) -> None:
    topic, yardstick = Topic(rig, partitions), Yardstick(rig)
    contenders: dict[str, Callable[[], Turn]] = {
        _DEFAULT: lambda: drain(rig, topic, "default")[0],
        _SINK_ONLY: lambda: drain(rig, topic, "sink-only")[0],
    }
    if peer_seconds:
        python = peer.install()
        contenders[peer.NAME] = lambda: peer.turn(rig, topic, python, peer_seconds)
    for compression in rig.compressions():
        if compression in _COPIES:
            contenders[_COPIES[compression]] = partial(yardstick.turn, compression)
    topic.load(yardstick.record(events))

    turns: dict[str, list[Turn]] = {name: [] for name in contenders}
    for number in range(1, rounds + 1):
        for name, take_turn in contenders.items():
            turns[name].append(take_turn())
            report.progress(f"Round {number} of {rounds}, {name}: {turns[name][-1]}")

    report.paragraph(f"{topic.describe()} Median of {rounds}; CPU and stored bytes are per event.")
    report.table(_HEADER, (_row(name, each) for name, each in turns.items()))
    if peer_seconds:
        report.paragraph(f"{peer.NAME} keeps neither events nor custom facets, and so stores less.")
    report.targets(_targets({name: Turn.median(each) for name, each in turns.items()}))
    report.paragraph(noise(turn for each in turns.values() for turn in each))


def _row(name: str, turns: list[Turn]) -> list[str]:
    median, rates = Turn.median(turns), [turn.rate for turn in turns]
    return [
        name,
        f"{median.events:,.0f}",
        f"{median.rate:,.0f}",
        f"{min(rates):,.0f} to {max(rates):,.0f}",
        *(f"{cpu:,.0f}" for cpu in (median.worker, median.postgres, median.broker)),
        f"{median.peak_bytes / MB:,.0f}" if median.peak_bytes else "",
        f"{median.stored_per_event:,.0f}",
        f"{median.stored_to_raw:.2f}",
    ]


def _targets(medians: dict[str, Turn]) -> Iterable[tuple[str, str, bool]]:
    default = medians[_DEFAULT]
    if peer.NAME in medians:
        ratio = default.rate / medians[peer.NAME].rate
        yield "`default` at least 10 times the peer's rate", f"{ratio:.2f}", ratio >= 10
    for copy in filter(medians.__contains__, _COPIES.values()):
        ratio = medians[_SINK_ONLY].rate / medians[copy].rate
        yield f"`sink-only` at least 0.45 of the rate of {copy}", f"{ratio:.3f}", ratio >= 0.45
    yield (
        "Stored bytes under 0.7 of the raw JSON",
        f"{default.stored_to_raw:.3f}",
        default.stored_to_raw < 0.7,
    )
