"""Bar plots and time lines. Positions are percentages, so they take any width without scaling text."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple, Self

from ingester.queries.datasets import Write

_WIDEST, _THINNEST = 12, 0.6
_UNCOUNTED = 40  # the height of a write that gave no count


class Bar(NamedTuple):
    x: float
    width: float
    height: float


class Plot(NamedTuple):
    top: float  # the value at the upper edge
    bars: list[Bar]  # one for each value


def bar_plot(values: Sequence[float]) -> Plot | None:
    """From zero, in the order given. Nothing, unless there are two values to compare."""
    if len(values) < 2:
        return None
    top = max(1e-3, *values)
    slot = 100 / len(values)
    width = min(0.72 * slot, _WIDEST)
    bars = [
        Bar((place + 0.5) * slot - width / 2, width, max(1.5, 100 * value / top))
        for place, value in enumerate(values)
    ]
    return Plot(max(values), bars)


class Span(NamedTuple):
    x: float
    width: float


class TimeLine(NamedTuple):
    start: datetime
    end: datetime

    @classmethod
    def over(cls, times: Sequence[datetime | None]) -> Self:
        known = [time for time in times if time]
        return cls(min(known), max(known))

    @property
    def length(self) -> timedelta:
        return self.end - self.start

    def span(self, start: datetime, end: datetime | None) -> Span:
        """A run with no end reaches the edge."""
        span = self.length or timedelta(seconds=1)
        left, right = sorted(100 * ((time - self.start) / span) for time in (start, end or self.end))
        return Span(min(left, 100 - _THINNEST), max(_THINNEST, right - left))

    def place(self, time: datetime) -> float:
        return 100 * ((time - self.start) / self.length) if self.length else 50


class Stroke(NamedTuple):
    write: Write
    at: datetime
    x: float
    height: float


class WritePlot(NamedTuple):
    line: TimeLine
    top: int | None  # rows at the upper edge, if any write has a count
    strokes: list[Stroke]
    due: float | None
    now: float | None  # unless it is too far off to show


def write_plot(writes: Sequence[Write], due: datetime | None, now: datetime) -> WritePlot | None:
    """Each write where it ended, as high as its rows. Nothing, unless there are two times to compare."""
    times = [each.ended_at or each.last_event_at or each.began_at for each in writes]
    if not times or len(times) + bool(due) < 2:
        return None
    line = TimeLine.over([*times, due])
    shows_now = due is not None and now >= line.start and now - line.end <= line.length
    line = TimeLine.over([*line, now]) if shows_now else line
    top = max((each.row_count for each in writes if each.row_count is not None), default=None)

    def height(rows: int | None) -> float:
        return _UNCOUNTED if rows is None else max(2, 100 * rows / max(1, top or 1))

    strokes = [
        Stroke(w, at, line.place(at), height(w.row_count)) for w, at in zip(writes, times, strict=True)
    ]
    strokes.sort(key=lambda each: each.at)
    return WritePlot(
        line, top, strokes, line.place(due) if due else None, line.place(now) if shows_now else None
    )
