"""Decides where each partition is read from: when it is assigned, and whenever something is in doubt.

The group's offset is held against the position that the database stored with its last batch, and the
earlier of the two against the log that Kafka has now.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress

from confluent_kafka import KafkaException

from ingester.kafka.admin import Admin
from ingester.kafka.assignments import Assignment, Assignments, Located, State
from ingester.kafka.truncation import first_lost, last_shared
from ingester.model.positions import (
    Commit,
    Gap,
    Log,
    Position,
    Span,
    database_is_behind,
    find,
    former_topic,
    is_older_than,
    vanished,
)
from ingester.observability import metrics
from ingester.observability.outage import Outage
from ingester.settings import Settings

log = logging.getLogger(__name__)

# For each partition, a position under each id that its topic has had, the latest first.
Stored = Mapping[tuple[str, int], Sequence[Position]]
ReadStored = Callable[[], Awaitable[Stored]]

_TIMEOUT = 5.0


class Locator:
    """A forwarder goes by its group's offsets, and asks the database only when Kafka has lost those."""

    def __init__(
        self,
        settings: Settings,
        admin: Admin,
        group: str,
        assignments: Assignments,
        read_stored: ReadStored | None,
    ) -> None:
        self.wanted = asyncio.Event()
        self._settings = settings
        self._admin = admin
        self._group = group
        self._assignments = assignments
        self._read_stored = read_stored
        self._follows_database = read_stored is not None and "sink" in settings.agents
        self._outage = Outage("kafka")

    async def run(self) -> None:
        """Runs until it is cancelled."""
        try:
            while True:
                self.wanted.clear()
                if waiting := [each for each in self._assignments.all() if each.state is State.LOCATING]:
                    await self._locate(waiting)
                    continue
                self._outage.over()
                try:
                    async with asyncio.timeout(self._settings.check_interval):
                        await self.wanted.wait()
                except TimeoutError:
                    await self._look_at_the_database()
        finally:
            self._outage.over()

    async def watch_logs(self) -> None:
        """A new topic's messages look like the old one's. Apart from `run`, which waits for Postgres."""
        while True:
            await asyncio.sleep(self._settings.check_interval)
            reading = [each for each in self._assignments.all() if each.state is State.READING]
            with suppress(KafkaException):  # the monitor reports an outage
                logs = await asyncio.to_thread(self._admin.logs, list(map(_key, reading)), _TIMEOUT)
                for each in reading:
                    if isinstance(now := logs[_key(each)], Log):
                        each.changed = (now.topic_id, now.epoch) != (each.topic_id, each.leader_epoch)
                        if each.seen and (now.topic_id, now.epoch) == (each.seen.topic_id, each.seen.epoch):
                            each.seen = now

    async def _look_at_the_database(self) -> None:
        """An idle worker makes no write to be refused."""
        reading = {each: each.jumps for each in self._assignments.all() if each.state is State.READING}
        durable = {each: each.durable for each in reading}
        if self._follows_database and reading:
            stored = await self._stored()
            for each, position in durable.items():
                if position and database_is_behind(position, stored.get(_key(each), ())):
                    each.behind = reading[each]

    async def _stored(self) -> Stored:
        return await self._read_stored() if self._read_stored else {}

    async def _locate(self, waiting: list[Assignment]) -> None:
        keys, failure = list(map(_key, waiting)), None
        try:
            new = [_key(each) for each in waiting if not each.jumps]
            commits = await asyncio.to_thread(self._admin.commits, self._group, new, _TIMEOUT)
            # Each is read after the one before, or it might seem to be behind that.
            stored = await self._stored() if self._follows_database else None
            logs = await asyncio.to_thread(self._admin.logs, keys, _TIMEOUT)
        except KafkaException as error:
            await self._outage.back_off(self._admin.explain(error))
            return
        for each, key in zip(waiting, keys, strict=True):
            commit = Commit(each.position, is_ours=True) if each.jumps else commits[key]
            try:
                if isinstance(now := logs[key], KafkaException):
                    raise now
                if stored is None and (commit is None or former_topic(now, commit, ())):
                    stored = await self._stored()
                of_topic = {
                    number: all for (name, number), all in (stored or {}).items() if name == each.topic
                }
                located = await self._place(each, now, commit, of_topic)
            except KafkaException as error:  # the other partitions need not wait for this one
                failure = f"cannot read {each}: {self._admin.explain(error)}"
                continue
            if not each.jumps and commit:
                each.committed = commit.position
            each.seen, each.state = now, located
        if failure:
            await self._outage.back_off(failure)

    async def _place(
        self,
        assignment: Assignment,
        now: Log,
        commit: Commit | None,
        of_topic: Mapping[int, Sequence[Position]],
    ) -> Located:
        stored = of_topic.get(assignment.partition, ())
        here, gaps = find(stored, now.topic_id), []
        beginning = Position(now.topic_id, 0)
        # Batches in flight are ahead of the database, so in between only a refused write tells on it.
        is_due = not assignment.jumps or assignment.behind == assignment.jumps
        if former := former_topic(now, commit, stored if is_due else ()):
            gaps.append(Gap("topic_recreated", former.topic_id, former.offset))
            gaps += vanished(now, former.topic_id, of_topic) if assignment.partition == 0 else []
        if commit is None or (former and commit.position.topic_id == former.topic_id):
            is_owed = former or here or is_older_than(now, of_topic)
            start = wanted = beginning if is_owed else Position(now.topic_id, now.start)
            if wanted.offset:
                log.warning(
                    "Group %s has no offset in %s, which begins at %d; it may have missed what came before",
                    *(self._group, assignment, wanted.offset),
                )
        elif not commit.is_ours or commit.position.topic_id != now.topic_id:
            start = wanted = Position(now.topic_id, commit.position.offset)
            if here and here.precedes(wanted):
                start = here
                log.warning(
                    "Group %s was moved from offset %d to %d of %s from outside; going on from there",
                    *(self._group, here.offset, wanted.offset, assignment),
                )
        elif self._follows_database and is_due and database_is_behind(commit.position, stored):
            start = wanted = here or beginning
            if wanted.offset != commit.position.offset:
                metrics.REREADS.labels("database_went_back").inc()
                log.warning(
                    "The database has %s up to offset %d, but group %s had reached %d; reading it again",
                    *(assignment, wanted.offset, self._group, commit.position.offset),
                )
        else:
            start = wanted = commit.position

        unread = here.offset if here and wanted.precedes(here) else wanted.offset
        if wanted.offset < now.start:
            end = Position(now.topic_id, now.start)
            gaps += [Gap("expired", now.topic_id, unread, now.start)] if unread < now.start else []
        elif (end := await self._last_shared(assignment, wanted, now)) != wanted:
            gaps.append(Gap("truncated", now.topic_id, unread))
        elif (  # a group that was rewound, or lost its last commits, had read further than it says
            here
            and not assignment.jumps
            and here != wanted
            and wanted.offset <= here.offset
            and (fork := await self._last_shared(assignment, here, now)) != here
        ):
            gaps.append(Gap("truncated", now.topic_id, here.offset))
            end = fork if fork.offset < wanted.offset else wanted
        elif (lost := await self._first_lost(assignment, wanted, now)) is not None:
            gaps.append(Gap("truncated", now.topic_id, lost))
        for gap in gaps:
            _report(assignment, gap, end)
        read_before = 0 if any(gap.reason == "truncated" for gap in gaps) else unread
        if not is_due and not gaps and end == assignment.position:
            return Located(now.epoch, None, max(read_before, assignment.read_before))
        is_first = here is None and (is_due or former is not None)
        jump = Span(assignment.topic, assignment.partition, start, end, tuple(gaps), is_first)
        return Located(now.epoch, jump, read_before)

    async def _last_shared(self, assignment: Assignment, position: Position, now: Log) -> Position:
        if assignment.went_back and not now.topic_id:  # with no ids, nothing else tells of a new topic
            return Position(now.topic_id, now.start)
        return await asyncio.to_thread(
            last_shared, self._settings, self._group, *_key(assignment), position, now
        )

    async def _first_lost(self, assignment: Assignment, position: Position, now: Log) -> int | None:
        if not assignment.seen:
            return None
        return await asyncio.to_thread(
            first_lost, self._settings, self._group, *_key(assignment), position.offset, assignment.seen, now
        )


def _report(assignment: Assignment, gap: Gap, resumed: Position) -> None:
    if gap.end_offset is not None:
        metrics.EXPIRED.inc(count := gap.end_offset - gap.first_offset)
        log.error(
            "Kafka deleted %d offsets of %s, from %d on, before they were read; raise its retention",
            *(count, assignment, gap.first_offset),
        )
        return
    if gap.partition is not None:
        log.error(
            "%s was created again without partition %d. Anything that it held from offset %d on is lost",
            *(assignment.topic, gap.partition, gap.first_offset),
        )
        return
    metrics.REREADS.labels(gap.reason).inc()
    log.error(
        "%s was %s; reading it from offset %d. Anything that it held from offset %d on is lost",
        assignment,
        "truncated" if gap.reason == "truncated" else "deleted and created again",
        resumed.offset,
        gap.first_offset,
    )


def _key(assignment: Assignment) -> tuple[str, int]:
    return assignment.topic, assignment.partition
