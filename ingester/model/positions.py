"""Places in a Kafka partition, and where to read on when Kafka or Postgres has gone back in time."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from msgspec import Struct


class Position(Struct, frozen=True):
    """An offset alone names no place: a topic that is made anew, or a truncated log, uses it again."""

    topic_id: str  # empty where the brokers have none
    offset: int  # of the next message
    epoch: int | None = None  # the leader epoch of the message before it

    def precedes(self, other: "Position") -> bool:
        """Within one topic id. `store.precedes` says the same."""
        if self.epoch is None or other.epoch is None or self.epoch == other.epoch:
            return self.offset < other.offset
        return self.epoch < other.epoch


class Gap(Struct, frozen=True):
    """Offsets that Kafka no longer has, and that the group did not read."""

    reason: Literal["expired", "compacted", "topic_recreated", "truncated"]
    topic_id: str
    first_offset: int
    end_offset: int | None = None  # None: nobody can tell how many there were, if any
    partition: int | None = None  # if not its span's: one that the topic no longer has


class Span(Struct):
    """What one batch covers of one partition. Each starts where the one before it ended."""

    topic: str
    partition: int
    start: Position
    end: Position
    gaps: tuple[Gap, ...] = ()
    is_first: bool = False  # the database has no position for the partition yet


class Log(NamedTuple):
    """A partition as its leader has it now."""

    topic_id: str
    start: int
    end: int
    epoch: int | None
    partitions: int = 0  # of its topic, where the brokers have topic ids


class Commit(NamedTuple):
    """A group's offset in Kafka."""

    position: Position
    is_ours: bool  # if not, a person has set it, or a release that stored no positions


def find(stored: Sequence[Position], topic_id: str) -> Position | None:
    return next((each for each in stored if each.topic_id == topic_id), None)


def database_is_behind(reached: Position, stored: Sequence[Position]) -> bool:
    """Whether it has lost writes, given that all before `reached` was written to it."""
    here = find(stored, reached.topic_id)
    return here is None or here.precedes(reached)


def former_topic(log: Log, commit: Commit | None, stored: Sequence[Position]) -> Position | None:
    """Where the group stood in an earlier topic of this name, if it has yet to begin this one."""
    known = [*([commit.position] if commit else []), *([] if find(stored, log.topic_id) else stored)]
    former = [each for each in known if each.topic_id not in ("", log.topic_id)]
    if not former or not log.topic_id:
        return None
    return find(stored, former[0].topic_id) or former[0]  # what the database lacks is lost too


def vanished(log: Log, former_id: str, stored: Mapping[int, Sequence[Position]]) -> list[Gap]:
    """For the partitions of an earlier topic that this one lacks, and that so have no reader."""
    return [
        Gap("topic_recreated", former_id, position.offset, partition=partition)
        for partition, positions in sorted(stored.items())
        if partition >= log.partitions and (position := find(positions, former_id))
    ]


def is_older_than(log: Log, stored: Mapping[int, Sequence[Position]]) -> bool:
    """Whether the group has read an earlier topic of this name, and so is owed all of this one."""
    return any(each.topic_id not in ("", log.topic_id) for all in stored.values() for each in all)
