"""A consumer group as seen from outside: who is in it, and moving it back. Every call blocks."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from confluent_kafka import ConsumerGroupTopicPartitions, KafkaError, KafkaException, TopicPartition
from confluent_kafka.admin import OffsetSpec

from ingester.kafka.admin import TIMEOUT, Admin, Progress
from ingester.kafka.committed import as_offset
from ingester.model.positions import Position
from ingester.observability.errors import UserError

_HAS_MEMBERS = (KafkaError.UNKNOWN_MEMBER_ID, KafkaError.REBALANCE_IN_PROGRESS, KafkaError.NON_EMPTY_GROUP)


class Member(NamedTuple):
    id: str
    host: str
    partitions: list[tuple[str, int]]


class Membership(NamedTuple):
    members: list[Member]
    rebalancing: bool


class Move(NamedTuple):
    topic: str
    partition: int
    committed: int
    to: int
    cut_short: bool  # retention has deleted what came just before `to`


def membership(admin: Admin, group: str) -> Membership:
    """Call it just after `Admin.progress`, which waits for the coordinator; see `committed` for why."""
    try:
        found = admin.client.describe_consumer_groups([group], request_timeout=TIMEOUT)[group].result()
    except KafkaException as error:
        if error.args[0].code() == KafkaError.GROUP_ID_NOT_FOUND:
            return Membership([], False)
        raise
    members = [
        Member(
            each.member_id,
            each.host.removeprefix("/"),
            sorted((owned.topic, owned.partition) for owned in each.assignment.topic_partitions),
        )
        for each in found.members
    ]
    return Membership(sorted(members), "REBALANC" in found.state.name)


def plan_rewind(admin: Admin, progress: Sequence[Progress], to: datetime | None) -> list[Move]:
    """None is the earliest. No partition moves forward, which would skip events."""
    targets = {(each.topic, each.partition): each.start for each in progress}
    if to is not None:
        since = OffsetSpec.for_timestamp(
            max(0, int(to.timestamp() * 1000))
        )  # negative ones mean other things
        answers = admin.offsets([TopicPartition(*each) for each in targets], since)
        targets = {(each.topic, each.partition): answer.result().offset for each, answer in answers.items()}
    return [
        Move(each.topic, each.partition, each.committed, target, 0 < each.start == target)
        for each in progress
        # Kafka answers -1 where nothing is that recent.
        if each.committed is not None
        and 0 <= (target := targets[each.topic, each.partition]) < each.committed
    ]


def rewind(admin: Admin, group: str, moves: Sequence[Move]) -> None:
    """The broker itself refuses if a worker has joined meanwhile."""
    offsets = []
    for key, commit in admin.commits(group, [each[:2] for each in moves], TIMEOUT).items():
        to = next(each.to for each in moves if each[:2] == key)
        # Still marked as ours, so that workers go further back if the database lacks more.
        offsets.append(
            as_offset(*key, Position(commit.position.topic_id, to))
            if commit and commit.is_ours
            else TopicPartition(*key, to)
        )
    request = [ConsumerGroupTopicPartitions(group, offsets)]
    try:
        result = admin.client.alter_consumer_group_offsets(request, request_timeout=TIMEOUT)[group].result()
        errors = [each.error for each in result.topic_partitions if each.error]
    except KafkaException as error:
        errors = [error.args[0]]
    if errors:
        why = "a worker has joined it" if errors[0].code() in _HAS_MEMBERS else errors[0].str()
        raise UserError(f"Kafka did not move group {group}: {why}")
