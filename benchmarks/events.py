"""Reads events as a stream, and works out the rows they must become without the ingester's code."""

import itertools
import sys
import uuid
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import msgspec

from benchmarks.report import Failed
from benchmarks.workload import INTEGRATIONS, TEAMS, generate


@dataclass(frozen=True, slots=True)
class Event:
    raw: bytes
    key: str  # as the official clients choose it
    run_id: uuid.UUID | None
    integration: str
    rows: list[tuple[str, int]]  # a count in sql/counts.sql, and the hash of a row that adds one to it


class Tally:
    """What a correct run has stored, once it has read these events."""

    def __init__(self) -> None:
        self.messages = 0
        self.raw_bytes = 0
        self._rows: dict[str, set[int]] = defaultdict(set)

    def add(self, event: Event) -> None:
        self.messages += 1
        self.raw_bytes += len(event.raw)
        for name, row in event.rows:
            self._rows[name].add(row)

    def expected(self, name: str) -> int:
        return len(self._rows[name])


def read(path: Path | None, count: int | None, only: str | None) -> Iterator[Event]:
    """The first `count` events of the integration `only` in a JSON Lines file, stdin (`-`) or our own."""
    events = _parse_all(path)
    if only:
        if path is None and only.lower() not in INTEGRATIONS:
            raise Failed(f"the platform's events are from {', '.join(INTEGRATIONS)}; give a file for others")
        events = (event for event in events if event.integration == only.lower())
    if (first := next(events, None)) is None:
        raise Failed(f"{path} has no events" + (f" from {only}" if only else ""))
    return itertools.islice(itertools.chain([first], events), count)


def over_days(count: int, days: int, teams: int = TEAMS) -> Iterator[Event]:
    """The workload, in equal parts on each of the last days."""
    today = datetime.now(UTC)
    for day in range(days):
        share = count * (day + 1) // days - count * day // days
        yield from map(parse, itertools.islice(generate(today - timedelta(days=days - day), teams), share))


def parse(raw: bytes) -> Event:
    event = msgspec.json.decode(raw)
    identity = hash(msgspec.json.encode(event, order="sorted"))
    rows = [("events", identity)]
    if not event.get("job"):
        dataset = _name(event["dataset"])
        return Event(raw, "dataset:{}/{}".format(*dataset), None, "", [*rows, ("datasets", hash(dataset))])

    job, run = _name(event["job"]), event.get("run")
    run_id = uuid.UUID(run["runId"]) if run else None
    rows += [("jobs", hash(job)), ("job_and_run_events", identity)]
    for side in ("inputs", "outputs"):
        for dataset in map(_name, event.get(side) or ()):
            rows.append(("datasets", hash(dataset)))
            if run:
                rows.append((f"run_{side}", hash((run_id, job, dataset))))
    key = "job:{}/{}".format(*job)
    if run:
        facets = _facets(run)
        rows += [("runs", hash(run_id)), ("events_merged_into_runs", identity)]
        rows += [("run_facets", hash((run_id, name))) for name in facets]
        parent = facets.get("parent", {})
        key = "run:{}/{}".format(*_name((parent.get("root") or parent).get("job") or event["job"]))
    integration = _facets(event["job"]).get("jobType", {}).get("integration") or ""
    return Event(raw, key, run_id, integration.lower(), rows)


def _parse_all(path: Path | None) -> Iterator[Event]:
    for number, line in enumerate(_lines(path), 1):
        if raw := line.strip():
            try:
                yield parse(raw)
            except (msgspec.DecodeError, ValueError, KeyError, TypeError, AttributeError) as error:
                raise Failed(
                    f"line {number} of {path} is not one well-formed event ({type(error).__name__})"
                ) from error


def _lines(path: Path | None) -> Iterator[bytes]:
    if path is None:
        yield from generate()
    elif str(path) == "-":
        yield from sys.stdin.buffer
    else:
        try:
            with path.open("rb") as file:
                yield from file
        except OSError as error:
            raise Failed(f"cannot read {path}: {error.strerror}") from error


def _name(owner: dict[str, Any]) -> tuple[str, str]:
    return owner["namespace"], owner["name"]


def _facets(owner: dict[str, Any]) -> dict[str, Any]:
    return {name: facet for name, facet in (owner.get("facets") or {}).items() if facet is not None}
