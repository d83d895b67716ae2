"""`volume`: a write's row count is far outside its history."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from ingester.rules.basics import HOUR, Id, Time, id_of
from ingester.rules.incidents import DAY, WEEK, Incident, distinct

RECENT = 16  # writes, which give the usual range
HISTORY = 1200  # writes, in which to look for the like of one outside it: over a week of the quickest rhythm
_FEWEST = 7  # writes, before which nothing is usual, and after which a new size is
_SMALL = 10  # rows, added to each count so that 1 against 8 is no surprise
_FAR = 4  # times


class Write(NamedTuple):
    at: Time
    run_id: Id
    row_count: int


class _Usual(NamedTuple):
    low: float
    typical: int
    high: float

    def holds(self, count: int) -> bool:
        return self.low <= count <= self.high


def is_any_odd(counts: Sequence[int], start: int) -> bool:
    """Whether one from this place on needs its history looked at. It takes the `RECENT` before that."""
    if not counts or max(counts) + _SMALL <= _FAR * (min(counts) + _SMALL):
        return False
    return any(not _usual(counts, at).holds(counts[at]) for at in range(max(start, _FEWEST), len(counts)))


def incidents(node: Id, writes: Sequence[Write], start: int) -> Iterator[Incident]:
    """Those that open from this place on, which must not lie inside one."""
    counts = [each.row_count for each in writes]
    at = max(start, _FEWEST)
    while at < len(writes):
        usual = _usual(counts, at)
        if usual.holds(counts[at]) or _has_precedent(writes[max(0, at - HISTORY) : at], writes[at], usual):
            at += 1
            continue
        ends = (n for n in range(at + 1, len(writes)) if usual.holds(counts[n]) or n - at + 1 == _FEWEST)
        end = next(ends, len(writes))
        first, last = writes[at], writes[end - 1]
        is_open = end == len(writes)
        yield Incident(
            id=id_of("volume", node, first.run_id),
            kind="volume",
            subject_id=node,
            job_id=None,
            node_id=node,
            run_id=last.run_id,
            began_at=first.at,
            opened_at=first.at,
            closed_at=None if is_open else writes[end].at,
            summary=f"A write had {last.row_count:,} rows, where about {usual.typical:,} are usual",
            detail=None,
            origins=[node] if is_open else [],
            rests_on=distinct(each.run_id for each in writes[max(0, at - RECENT) :]) if is_open else [],
        )
        at = end + 1


def _usual(counts: Sequence[int], at: int) -> _Usual:
    """Tukey's outer fences, by ratio. Nothing at all is unusual wherever there are always many."""
    recent = sorted(counts[max(0, at - RECENT) : at])
    low, high = (recent[place] + _SMALL for place in (len(recent) // 4, -1 - len(recent) // 4))
    reach = _FAR * (high / low) ** 2
    least = low / reach - _SMALL
    return _Usual(
        max(least, 1) if low > 10 * _SMALL else least, recent[len(recent) // 2], high * reach - _SMALL
    )


def _has_precedent(history: Sequence[Write], write: Write, usual: _Usual) -> bool:
    """The like came a day or a week before, or keeps coming."""

    def is_alike(other: Write) -> bool:
        ratio = (other.row_count + _SMALL) / (write.row_count + _SMALL)
        return ratio <= 2 if write.row_count < usual.low else ratio >= 1 / 2

    for lag in (DAY, WEEK):
        first, last = (bisect_left(history, (write.at - lag + each,)) for each in (-2 * HOUR, 2 * HOUR))
        if last < len(history) and any(map(is_alike, history[first:last])):
            return True
    return sum(alike for alike, _ in groupby(history, is_alike)) >= max(2, len(history) / 100)
