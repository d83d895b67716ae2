"""This ingester, the peer and the yardstick, taking turns at the same events."""

from collections.abc import Callable, Iterable
from functools import partial
from statistics import median

from benchmarks import peer, report
from benchmarks.events import Event
from benchmarks.meter import COLUMNS, Turn, noise, summary
from benchmarks.product import drain
from benchmarks.rig import Rig
from benchmarks.topic import Topic
from benchmarks.yardstick import Yardstick

_DEFAULT, _SINK_ONLY = "ingester, `default`", "ingester, `sink-only`"
# The ingester asks for lz4, so the yardstick is shown with it too.
_COPIES = {"pglz": "bare `COPY`", "lz4": "bare `COPY` with lz4"}


def compare(rig: Rig, events: Iterable[Event], *, rounds: int, partitions: int, with_peer: bool) -> None:
    topic, yardstick = Topic(rig, partitions), Yardstick(rig)
    contenders: dict[str, Callable[[], Turn]] = {
        _DEFAULT: lambda: drain(rig, topic, "default")[0],
        _SINK_ONLY: lambda: drain(rig, topic, "sink-only")[0],
    }
    if with_peer:
        python = peer.install()
        contenders[peer.NAME] = lambda: peer.turn(rig, topic, python)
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
    report.table(("Contender", *COLUMNS), ([name, *summary(each)] for name, each in turns.items()))
    if with_peer:
        report.paragraph(f"{peer.NAME} keeps neither events nor custom facets, and so stores less.")
    report.table(("Rate, as a ratio", "`default`", "`sink-only`"), _ratios(turns))
    report.paragraph(noise(turn for each in turns.values() for turn in each))


def _ratios(turns: dict[str, list[Turn]]) -> Iterable[list[str]]:
    for other in (peer.NAME, *_COPIES.values()):
        if other in turns:
            pairs = [zip(turns[ours], turns[other], strict=True) for ours in (_DEFAULT, _SINK_ONLY)]
            yield [f"against {other}", *(f"{median(a.rate / b.rate for a, b in each):.2f}" for each in pairs)]
