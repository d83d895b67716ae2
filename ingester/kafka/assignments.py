"""The partitions that this worker owns, its place in each, and the offsets that it commits."""

import time
from collections.abc import Iterable
from enum import Enum, auto
from typing import NamedTuple

from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition

from ingester.kafka.committed import as_commit, as_offset
from ingester.model.positions import Log, Position, Span

_COMMIT_AGAIN_AFTER = 0.5


class State(Enum):
    READING = auto()
    LOCATING = auto()


class Located(NamedTuple):
    """Where to read on."""

    leader_epoch: int | None
    jump: Span | None  # None: from where reading stopped
    read_before: int


class Assignment:
    """One spell of owning a partition. If the partition is taken away and comes back, that is another.

    The source's thread moves it. The event loop only sets `finished`, `behind`, `changed`, `seen` and
    `has_transactions`, and turns the state LOCATING into a `Located`.
    """

    def __init__(self, topic: str, partition: int, seen: Log | None = None) -> None:
        self.topic = topic
        self.partition = partition
        self.state: State | Located = State.LOCATING
        self.revoked = False
        self.jumps = 0  # what was read before a jump says nothing of where we are after it

        self.topic_id = ""
        self.offset = -1
        self.epoch: int | None = None
        self.leader_epoch: int | None = None  # the log was checked under this leader
        self.went_back = False  # the client met an offset that it had passed
        self.met_epoch: int | None = None  # of the message that led to the last check
        self.met_end_at = -1  # where the broker last had no more for us
        self.read_before = 0  # the group has had what lies before this, though it may be reading it again
        self.has_transactions = False

        self.finished: tuple[int, Position] | None = None  # after so many jumps, all before it is durable
        self.behind: int | None = None  # after so many jumps, the database was found to have lost writes
        self.changed = False  # the partition has another leader, or its topic another id
        self.seen = seen  # the log at the last look before any such change
        self.stored: Position | None = None  # in the client, for its next commit
        self.committed: Position | None = None

    def __str__(self) -> str:
        return f"{self.topic}[{self.partition}]"

    @property
    def position(self) -> Position:
        return Position(self.topic_id, self.offset, self.epoch)

    @property
    def durable(self) -> Position | None:
        finished = self.finished
        return finished[1] if finished and finished[0] == self.jumps else None

    @property
    def is_settled(self) -> bool:
        """All that was read is finished, and the group's offset is not ahead of it."""
        is_finished = self.state is State.READING and self.durable == self.position
        return is_finished and self.behind != self.jumps and not self.is_back_at(self.position)

    def is_back_at(self, position: Position) -> bool:
        """Whether committing it would take the group back, which librdkafka never does by itself."""
        committed = self.committed
        return committed is not None and (
            position.offset < committed.offset or committed.topic_id not in ("", position.topic_id)
        )

    def expects(self, epoch: int | None) -> bool:
        """Whether a message of this leader epoch belongs to the log that was checked."""
        return epoch in (None, self.met_epoch) or (
            (self.epoch or 0) <= epoch and (self.leader_epoch is None or epoch <= self.leader_epoch)
        )


class Assignments:
    def __init__(self) -> None:
        self.owned: dict[tuple[str, int], Assignment] = {}
        # A long outage revokes every partition, and so does the deletion of their topic.
        self._last_seen: dict[tuple[str, int], Log | None] = {}
        self._went_back_at = 0.0

    def all(self) -> list[Assignment]:
        """For any thread."""
        return list(self.owned.values())

    def add(self, partitions: Iterable[TopicPartition]) -> None:
        for key in [(each.topic, each.partition) for each in partitions]:
            self.owned[key] = Assignment(*key, self._last_seen.get(key))

    def remove(self, partitions: Iterable[TopicPartition]) -> None:
        for key in [(each.topic, each.partition) for each in partitions]:
            if assignment := self.owned.pop(key, None):
                assignment.revoked, self._last_seen[key] = True, assignment.seen

    def store_offsets(self, member: Consumer) -> None:
        """Marks what is durable for librdkafka's next commit."""
        moved = {each: to for each in self.all() if (to := each.durable) and to is not each.stored}
        try:
            if moved:
                member.store_offsets(offsets=[as_offset(e.topic, e.partition, to) for e, to in moved.items()])
            for each, to in moved.items():
                each.stored = to
            self._commit_backwards(member)
        except KafkaException as error:
            if error.args[0].code() != KafkaError._STATE:  # a revocation that we have yet to hear of
                raise

    def on_commit(self, error: KafkaError | None, partitions: list[TopicPartition]) -> None:
        for each in () if error else partitions:
            assignment = self.owned.get((each.topic, each.partition))
            if assignment and not each.error and (commit := as_commit(each)):
                assignment.committed = commit.position

    def _commit_backwards(self, member: Consumer) -> None:
        if time.monotonic() - self._went_back_at < _COMMIT_AGAIN_AFTER:
            return
        if offsets := [
            as_offset(each.topic, each.partition, each.stored)
            for each in self.all()
            if each.stored and each.is_back_at(each.stored)
        ]:
            self._went_back_at = time.monotonic()
            member.commit(offsets=offsets, asynchronous=True)
