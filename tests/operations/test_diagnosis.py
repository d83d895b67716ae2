from datetime import UTC, datetime

import pytest

from ingester.kafka.admin import Progress
from ingester.kafka.groups import Member, Membership
from ingester.operations.status.diagnosis import diagnose
from ingester.operations.status.survey import DatabaseFacts, Sample
from ingester.settings import Settings
from ingester.store.letters import ReasonCount
from ingester.store.migrations import LATEST

SETTINGS = Settings(topics=("t",), batch_events=10)
HEALTHY = DatabaseFacts(LATEST, 1, False, [])


def report(before, now, workers=([0], [1]), database=HEALTHY, *, rebalancing=False, start=0):
    """Each look has a (committed, end) for each partition, and they are two seconds apart."""
    members = [Member(f"id{n}", f"host{n}", [("t", p) for p in owned]) for n, owned in enumerate(workers)]
    looks = [
        {
            "g": Sample(
                at,
                [Progress("t", p, start, *each) for p, each in enumerate(look)],
                Membership(members, rebalancing),
            )
        }
        for at, look in ((0, before), (2, now))
    ]
    return diagnose(SETTINGS, *looks, database)


def test_the_figures():
    found = report([(None, 100), (10, 200)], [(40, 110), (70, 210)])

    (group,) = found.groups
    assert (group.lag, group.consumed_per_second, group.produced_per_second) == (210, 50, 10)
    assert (group.catch_up_seconds, group.skew) == (5.2, 1.31)
    assert [each.lag for each in group.workers] == [70, 140]
    assert found.problems == found.warnings == []


IDLE = [(5, 5), (5, 5)]


@pytest.mark.parametrize(
    ("found", "words"),
    [
        (report(IDLE, IDLE, workers=[]), "no worker is running in group g"),
        (report([(1, 9), (1, 9)], [(9, 9), (1, 9)]), "on host1 committed nothing in 2.0 s, with 8 messages"),
        (report([(5, 5), (1, 5)], [(5, 5), (1, 5)], workers=[[0]]), "no worker of group g reads t[1]"),
        (report([(0, 9), (9, 9)], [(1, 9), (9, 9)], start=4), "Kafka deleted 3 offsets of t[0]"),
        (report(IDLE, IDLE, database=HEALTHY._replace(schema_version=0)), "run `ingester migrate`"),
        (report(IDLE, IDLE, database=HEALTHY._replace(schema_version=LATEST + 1)), "upgrade the ingester"),
        (report(IDLE, IDLE, database=HEALTHY._replace(read_only=True)), "read-only"),
        (report([], [], workers=[[]], rebalancing=True), "topic t does not exist"),
    ],
)
def test_a_problem_is_named(found, words):
    (problem,) = found.problems
    assert words in problem


@pytest.mark.parametrize(
    ("found", "words"),
    [
        (report([(0, 90), (0, 90)], [(5, 100), (5, 100)]), "falling behind"),
        (report([(1, 9), (1, 9)], [(1, 9), (1, 9)], rebalancing=True), "rebalancing"),
        (report([(90, 90), (10, 10)], [(90, 90), (10, 10)]), "t[0] holds 90% of the messages"),
        (report(IDLE, IDLE, workers=[[0], [1], []]), "1 can get no work"),
        (
            report(
                IDLE,
                IDLE,
                database=HEALTHY._replace(recent_dead_letters=[ReasonCount("x", 2, 0, datetime.now(UTC))]),
            ),
            "2 dead letters",
        ),
    ],
)
def test_a_warning_is_named(found, words):
    (warning,) = found.warnings
    assert words in warning
    assert not found.problems


def test_no_alarm_for_a_message_that_just_came_or_a_worker_busy_with_another_partition():
    assert not report(IDLE, [(5, 6), (5, 5)]).problems
    assert not report([(1, 9), (1, 9)], [(5, 9), (1, 9)], workers=[[0, 1]]).problems
