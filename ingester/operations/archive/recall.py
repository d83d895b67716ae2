"""Finds archived runs, and merges their events in a transaction that is rolled back.

Only Postgres knows how to merge. Nothing is committed, or an old failure would stand again whose fix is gone.
"""

import logging
from collections import defaultdict
from collections.abc import AsyncIterator, Collection, Iterator, Mapping
from contextlib import AbstractContextManager, asynccontextmanager
from typing import Any

import pyarrow as pa

from ingester.archive.catalog import Archive
from ingester.archive.table import Days
from ingester.facets.stored import Unreadable
from ingester.model.events import SKIPPED, Arrival
from ingester.model.merge import Changes
from ingester.operations.archive.spool import Spool, spool
from ingester.operations.stored_events import StoredEvents
from ingester.rules import outcomes
from ingester.store import call, sql
from ingester.store.connection import Connection
from ingester.store.rows import as_sent, batch_rows

log = logging.getLogger(__name__)

Row = dict[str, Any]

# What a run's row takes from other runs or from its job, which may be gone from Postgres when it comes back.
_CONCLUDED = ("started_at", "outcome", "parent_ended", "retried_by_run_id", "failed_descendants")
_OF_THE_JOB = ("integration", "job_type")
_BATCH = 500  # events
RUNS = 250  # in one trial


def find_runs(archive: Archive, ids: Collection[str]) -> dict[str, Row]:
    columns = ["run_id", "first_event_at", "last_event_at", "event_count", *_CONCLUDED, *_OF_THE_JOB]
    found = archive["runs"].find_runs(ids, columns)
    return {row["run_id"]: row for rows in found for row in rows.to_pylist()}


def days_of(runs: Mapping[str, Row]) -> set[Days]:
    """Every row that the archive has of a run lies within these."""
    return {(each["first_event_at"].date(), each["last_event_at"].date()) for each in runs.values()}


def in_portions(runs: Mapping[str, Row]) -> Iterator[dict[str, Row]]:
    ordered = sorted(runs.items(), key=lambda each: each[1]["first_event_at"])
    return (dict(ordered[start : start + RUNS]) for start in range(0, len(ordered), RUNS))


def event_ids(archive: Archive, runs: Mapping[str, Row]) -> dict[str, set[str]]:
    found: dict[str, set[str]] = defaultdict(set)
    events = archive["events"]
    for _, rows in events.find(events.files(days_of(runs)), "run_id", runs, ["run_id", "event_id"]):
        for run, event in zip(*rows.to_pydict().values(), strict=True):
            found[run].add(event)
    return found


@asynccontextmanager
async def trial(connection: Connection, ids: list[str]) -> AsyncIterator[dict[str, int]]:
    """Gives the number of events that Postgres has of each run. A batch that names one of them waits."""
    transaction = connection.transaction(isolation="read_committed")
    await transaction.start()
    try:
        await connection.execute(
            "SELECT store.begin_write(); SET LOCAL jit = off; "
            "SET LOCAL idle_in_transaction_session_timeout = '1min'"
        )
        yield {row[0]: row[1] for row in await connection.fetch(sql("archive/hold"), ids)}
    finally:
        if not connection.is_closed():
            await transaction.rollback()


def fetched(archive: Archive, days: set[Days], ids: Collection[str]) -> AbstractContextManager[Spool]:
    """The archived events of these runs. Fetch them before the trial."""
    events = archive["events"]
    return spool(rows for _, rows in events.find(events.files(days), "run_id", ids))


async def recall(connection: Connection, events: Spool) -> set[str]:
    """Call it in a trial. Stores the events, and returns the runs of those that it could not."""
    stored, failed = StoredEvents(connection), set()
    for _, found in events:
        for rows in found.to_batches(_BATCH):
            arrivals = []
            for row in rows.to_pylist():
                if each := arrival(stored, row):
                    arrivals.append(each)
                else:
                    failed.add(row["run_id"])
            batch = batch_rows(Changes(arrivals))
            await connection.execute(f"SELECT FROM {call('write_batch', batch)}", *as_sent(batch))
    return failed


def arrival(stored: StoredEvents, row: Row) -> Arrival | None:
    origin = row["received_at"].isoformat(), row["kafka_topic"], row["kafka_partition"], row["kafka_offset"]
    try:
        return stored.arrival((row["event_id"], None, *origin, row["warnings"], row["payload"].encode()))
    except Unreadable as error:
        log.warning("Cannot read archived event %s again (%s); it stays as it is", row["event_id"], error)
        return None


async def outcomes_of(connection: Connection, ids: list[str]) -> dict[str, str]:
    """By their own events, since the projector sees nothing of a trial."""
    by_run: dict[tuple[str, bool], dict[bytes, list[tuple[int, str]]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for id, has_one_attempt, job, at, type in await connection.fetch(sql("archive/attempts"), ids):
        by_run[id, has_one_attempt][job].append((at, type))
    found, blank = {}, outcomes.Run(b"", b"", None, 0, 0, None, "OTHER")
    for (id, has_one_attempt), by_job in by_run.items():
        together = [[event for own in by_job.values() for event in own]]
        parts = by_job.values() if outcomes.is_shared(by_job) else together
        judged = [outcomes.last_attempt(blank, each, has_one_attempt) for each in parts]
        found[id] = outcomes.summed_up(blank, judged).outcome
    return found


def completed(
    rows: pa.Table, earlier: Mapping[str, Row], judged: Mapping[str, str], *, has_lost_events: bool = False
) -> pa.Table:
    """Takes new rows of `runs`, and fills in what only their earlier rows know."""
    if not earlier and not judged:
        return rows
    runs = rows.to_pylist()
    for run in runs:
        run["outcome"] = judged.get(run["run_id"], run["outcome"])
        if old := earlier.get(run["run_id"]):
            _complete(run, old, has_lost_events)
    return pa.Table.from_pylist(runs, rows.schema)


def _complete(run: Row, old: Row, has_lost_events: bool) -> None:
    if (run["outcome"], old["outcome"]) == ("COMPLETE", SKIPPED):
        run["outcome"] = SKIPPED
    if not has_lost_events:
        is_overruled = run["outcome"] not in outcomes.ENDED and old["outcome"] in outcomes.ENDED
        if is_overruled and run["last_event_at"] <= old["last_event_at"]:  # by its parent
            run["outcome"] = old["outcome"]
        run["started_at"] = min(filter(None, (run["started_at"], old["started_at"])), default=None)
        if run["started_at"] and run["ended_at"]:
            run["duration"] = (run["ended_at"] - run["started_at"]).total_seconds()
    run["parent_ended"] = bool(run["parent_run_id"]) and (run["parent_ended"] or old["parent_ended"])
    run["failed_descendants"] = max(run["failed_descendants"], old["failed_descendants"])
    retried_by = run["retried_by_run_id"] or old["retried_by_run_id"]
    run["retried_by_run_id"] = retried_by if run["outcome"] in outcomes.FAILED else None
    for name in _OF_THE_JOB:
        run[name] = run[name] or old[name]
