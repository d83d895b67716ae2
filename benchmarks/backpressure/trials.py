"""One worker with the default settings at each backlog."""

import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field

from confluent_kafka import ConsumerGroupTopicPartitions

from benchmarks.backpressure.backlogs import OUTAGE, PARTITIONS, Backlog, load
from benchmarks.consumers import Consumers, start_consumers
from benchmarks.database import Database
from benchmarks.report import Failed, progress
from benchmarks.rig import Rig
from ingester.local.server import HOST, free_port

_POLL_INTERVAL = 20  # seconds, in place of Kafka's five minutes
_INTERVALS_AWAY = 4
_RESUMED = 0.02  # of the backlog
_PATIENCE = 3600


@dataclass
class Result:
    title: str
    events: int
    size: int
    on_disk: int
    peak: int
    checks: list[tuple[str, str, bool]] = field(default_factory=list)


def ingest(rig: Rig, backlog: Backlog, scale: float) -> Result:
    topic = rig.new_name()
    rig.broker.create_topic(topic, PARTITIONS)
    count, size, on_disk = load(rig, topic, backlog, scale)
    with rig.fresh_database() as database, _worker(rig, database, topic) as worker:
        worker.wait(lambda: _committed(rig, topic) == count, "the backlog to be ingested", _PATIENCE, 1)
        peak = worker.meter.memory()
        if (stored := database.value("stored_events")) != count:
            raise Failed(f"{stored:,} of {count:,} events were stored")
    rig.broker.delete_topics(topic)
    return Result(backlog.title, count, size, on_disk, peak)


def outlast_an_outage(rig: Rig, scale: float) -> Result:
    """It restarts Postgres under the rig, so it must come last."""
    topic = rig.new_name()
    rig.broker.create_topic(topic, PARTITIONS)
    timeouts = {
        "INGESTER_KAFKA_MAX_POLL_INTERVAL_MS": str(_POLL_INTERVAL * 1000),
        "INGESTER_KAFKA_SESSION_TIMEOUT_MS": str(_POLL_INTERVAL * 500),
    }
    with closing(Database(rig.postgres.url)) as database, _worker(rig, database, topic, **timeouts) as worker:
        members, logged = _members(rig, topic), len(worker.log.read_text())
        rig.postgres.kill()
        began = time.monotonic()
        count, size, on_disk = load(rig, topic, OUTAGE, scale)
        progress("Loaded; Postgres stays away")
        end = time.monotonic() + _INTERVALS_AWAY * _POLL_INTERVAL
        worker.wait(lambda: time.monotonic() > end, "the outage to end", _PATIENCE, 1)
        away, peak = time.monotonic() - began, worker.meter.memory()
        stayed, early = _members(rig, topic) == members, _committed(rig, topic)
        lines = worker.log.read_text()[logged:].splitlines()

        rig.postgres.start()
        back = time.monotonic()
        worker.wait(lambda: _committed(rig, topic) > early, "the worker to resume", _PATIENCE, 0.2)
        resumed = time.monotonic() - back
        worker.wait(lambda: _committed(rig, topic) >= count * _RESUMED, "it to carry on", _PATIENCE, 1)
    says_why = any("postgres is unavailable" in line for line in lines)
    checks = [
        ("Commits no offset meanwhile", f"{early} committed", early == 0),
        ("Stays in its group", f"{away:.0f} s away, with a poll interval of {_POLL_INTERVAL} s", stayed),
        (
            "Logs the cause, in at most 5 lines a minute",
            f"{len(lines)} lines",
            says_why and len(lines) <= away / 12,
        ),
        ("Resumes by itself", f"first offset committed after {resumed:.0f} s", True),
    ]
    return Result(OUTAGE.title, count, size, on_disk, peak, checks)


@contextmanager
def _worker(rig: Rig, database: Database, topic: str, **more: str) -> Iterator[Consumers]:
    """Its group and prefix are the topic's name."""
    settings = {
        **rig.worker_settings,
        "INGESTER_BROKERS": rig.broker.address,
        "INGESTER_DATABASE_URL": database.url,
        "INGESTER_PREFIX": topic,
        "INGESTER_TOPICS": topic,
        "INGESTER_LISTEN": f"{HOST}:{free_port()}",
    }
    launch = ([sys.executable, "-m", "ingester", "run"], settings | more)
    with start_consumers(rig, database, topic, [launch]) as worker:
        yield worker


def _committed(rig: Rig, group: str) -> int:
    found = rig.broker.admin.list_consumer_group_offsets([ConsumerGroupTopicPartitions(group)])[
        group
    ].result()
    return sum(max(each.offset, 0) for each in found.topic_partitions)


def _members(rig: Rig, group: str) -> list[str]:
    return [
        each.member_id for each in rig.broker.admin.describe_consumer_groups([group])[group].result().members
    ]
