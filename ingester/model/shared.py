"""The rows that runs share, and how two of them become one. Each is a twin of a table in `shared_tables.sql`.

Every field is a minimum, a maximum or a union, so merging is idempotent and order does not matter. Ids are
16 bytes here, and times are microseconds since 2000, as Postgres has them.
"""

from collections.abc import Container
from typing import NamedTuple, Self

import msgspec

from ingester.model.times import microseconds

TIME_AND_RANK, SORT_KEY_LENGTH = 28, 60  # characters of a sort key

Pruned = Container[str]  # those of a row's `sort_keys` whose events have been
_Span = tuple[int, int] | tuple[None, None]
_row = tuple.__new__  # a third of the time of a constructor, for rows that are merged all day


class Named(NamedTuple):
    """A job or a dataset."""

    id: bytes
    first_seen: int | None
    last_seen: int | None
    facets: dict[str, str]  # for each: the sort key of the latest event that had it, then its id
    parent: list[str] | None  # of a job: a sort key, then the parent's namespace and name if known

    def merged(self, other: Self) -> "Named":
        id, first, last, own, parent = self
        facets = other.facets.copy()
        for name, mine in own.items():
            if mine > facets.get(name, ""):
                facets[name] = mine
        if not parent or (other.parent and other.parent > parent):
            parent = other.parent
        first, last = _union(first, last, other.first_seen, other.last_seen)
        return _row(Named, (id, first, last, facets, parent))

    def left_over(self, horizon: int, pruned: Pruned) -> "Named":
        """The part that pruned events may have given. No event from `horizon` on has been pruned."""
        facets = {name: latest for name, latest in self.facets.items() if latest in pruned}
        parent = self.parent if self.parent and self.parent[0] in pruned else None
        first, last = _before(self[1:3], horizon)
        return Named(self.id, first, last, facets, parent)

    def sort_keys(self) -> list[str]:
        return [*self.facets.values(), *(self.parent or [])[:1]]


class JobEdge(NamedTuple):
    job_id: bytes
    is_output: bool
    dataset_id: bytes
    first_seen: int
    last_seen: int

    def merged(self, other: Self) -> "JobEdge":
        return _row(JobEdge, self[:3] + _union(self[3], self[4], other[3], other[4]))

    def left_over(self, horizon: int, _: Pruned) -> "JobEdge | None":
        first, last = _before(self[3:], horizon)
        return None if first is None else JobEdge._make([*self[:3], first, last])

    def sort_keys(self) -> list[str]:
        return []


class History(NamedTuple):
    """When a facet with one content was sent."""

    id: bytes
    dataset_id: bytes
    job_id: bytes
    content_id: bytes
    first_seen: int
    last_seen: int
    facet: str | None
    detail: str | None = None  # JSON
    first_read: int | None = None  # these three are for schemas
    last_read: int | None = None
    is_written: bool = False
    event_id: bytes | None = None  # one that has the content

    def merged(self, other: Self) -> "History":
        is_later = (self.last_seen, self.event_id or b"") > (other.last_seen, other.event_id or b"")
        return _row(
            History,
            self[:4]
            + _union(self.first_seen, self.last_seen, other.first_seen, other.last_seen)
            + (other.facet, self.detail or other.detail)
            + _union(self.first_read, self.last_read, other.first_read, other.last_read)
            + (self.is_written or other.is_written, self.event_id if is_later else other.event_id),
        )

    def left_over(self, horizon: int, _: Pruned) -> "History | None":
        first, last = _before(self[4:6], horizon)
        read = _before(self[8:10], horizon)
        return (
            None
            if first is None
            else History._make([*self[:4], first, last, *self[6:8], *read, self[10], None])
        )

    def sort_keys(self) -> list[str]:
        return []


class TestResult(NamedTuple):
    dataset_id: bytes
    test_id: bytes
    due_at: int
    sort_key: str
    run_id: bytes | None
    result: str | None  # JSON

    def merged(self, other: Self) -> "TestResult":
        return other if other.sort_key > self.sort_key else self

    def left_over(self, _: int, pruned: Pruned) -> "TestResult | None":
        return self if self.sort_keys()[0] in pruned else None

    def sort_keys(self) -> list[str]:
        return [self.sort_key[-SORT_KEY_LENGTH:]]


class Shared(NamedTuple):
    """What one batch says of each. A release that changes these rows must raise `RULES_VERSION`."""

    jobs: list[Named]
    datasets: list[Named]
    job_edges: list[JobEdge]
    history: list[History]
    tests: list[TestResult]


encode = msgspec.msgpack.Encoder().encode
decode = msgspec.msgpack.Decoder(Shared).decode


def time_of(sort_key: str) -> int:
    return microseconds(sort_key[:27])


def event_of(sort_key: str) -> bytes:
    return bytes.fromhex(sort_key[TIME_AND_RANK:SORT_KEY_LENGTH])


def _union(
    first: int | None, last: int | None, other_first: int | None, other_last: int | None
) -> tuple[int | None, int | None]:
    if first is None or last is None:
        return other_first, other_last
    if other_first is None or other_last is None:
        return first, last
    return first if first < other_first else other_first, last if last > other_last else other_last


def _before(span: tuple[int | None, ...], horizon: int) -> _Span:
    first, last = span
    if first is None or last is None or first >= horizon:
        return None, None
    return first, last if last < horizon else first
