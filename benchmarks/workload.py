"""The events that are used when no file is given: the platform's recordings, replayed without end.

Each of many teams has its own copy of the platform's jobs and datasets, and runs them again and again.
A team's facets differ from every other team's, and a run's from every other execution's.

    python -m benchmarks.workload COUNT > events.jsonl
"""

import argparse
import gzip
import random
import re
import sys
import time
import uuid
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec

Json = dict[str, Any]

INTEGRATIONS = ("spark", "dbt", "airflow")
_RECORDING = Path(__file__).parents[1] / "tests" / "platform" / "events.jsonl.gz"
TEAMS = 50
_OVERLAPPING = 2  # executions for each team
_SAME_FOR_ALL = {"jobType", "processing_engine", "dbt_version", "storage", "tags"}
_UUID = re.compile(rb"([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})")
_TEAM, _EXECUTION, _TIME = "<team>", "<execution>", "<time>"

_Template = list[bytes]  # text and UUIDs, in turns


def generate(day: datetime | None = None, teams: int = TEAMS) -> Iterator[bytes]:
    """The same every time, but for the clock in run ids and event times. With a `day`, times begin there."""
    rng, recordings = random.Random(day.toordinal() if day else 1), _recordings()
    ago = datetime.now(UTC) - day if day else timedelta()
    running: list[Iterator[bytes]] = [iter(())] * _OVERLAPPING * teams
    while True:
        slot = rng.randrange(len(running))
        if (event := next(running[slot], None)) is None:
            running[slot] = _execution(rng.choice(recordings), rng.randrange(teams), rng, ago)
        else:
            yield event


def marker(run_id: uuid.UUID) -> bytes:
    """The smallest run event. Its row shows that everything before it in its partition is stored."""
    return msgspec.json.encode(
        {
            "eventType": "COMPLETE",
            "eventTime": datetime.now(UTC),
            "producer": "https://example.com/lineage-ingester/benchmarks",
            "schemaURL": "https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/RunEvent",
            "run": {"runId": run_id},
            "job": {"namespace": "benchmark", "name": "marker"},
        }
    )


def new_run_id(rng: random.Random) -> uuid.UUID:
    """Version 7, as the official clients send and the peer demands."""
    millis = time.time_ns() // 1_000_000
    return uuid.UUID(int=millis << 80 | 7 << 76 | rng.getrandbits(12) << 64 | 2 << 62 | rng.getrandbits(62))


def _execution(recording: list[_Template], team: int, rng: random.Random, ago: timedelta) -> Iterator[bytes]:
    new_ids: dict[bytes, bytes] = defaultdict(lambda: str(new_run_id(rng)).encode())
    blanks = {_TEAM: f"team{team}", _EXECUTION: f"{rng.getrandbits(48):x}"}
    for template in recording:
        pieces = template.copy()
        pieces[1::2] = [new_ids[old] for old in template[1::2]]
        event = b"".join(pieces)
        for blank, text in (blanks | {_TIME: (datetime.now(UTC) - ago).isoformat()}).items():
            event = event.replace(blank.encode(), text.encode())
        yield event


def _recordings() -> list[list[_Template]]:
    """The events of each run that has no parent, with those of all runs below it."""
    events = [msgspec.json.decode(line) for line in gzip.decompress(_RECORDING.read_bytes()).splitlines()]
    parents = {
        event["run"]["runId"]: parent["run"]["runId"]
        for event in events
        if (parent := event["run"].get("facets", {}).get("parent"))
    }
    trees: dict[str, list[_Template]] = defaultdict(list)
    for event in events:
        root = event["run"]["runId"]
        while parents.get(root, root) != root:
            root = parents[root]
        trees[root].append(_template(event))
    return list(trees.values())


def _template(event: Json) -> _Template:
    event["eventTime"] = _TIME
    _rename(event)
    _vary(event["run"].get("facets"), _EXECUTION)
    _vary(event["job"].get("facets"), _TEAM)
    for dataset in event.get("inputs", []) + event.get("outputs", []):
        _vary(dataset.get("facets"), _TEAM)
        _vary(dataset.get("inputFacets"), _EXECUTION)
        _vary(dataset.get("outputFacets"), _EXECUTION)
    return _UUID.split(msgspec.json.encode(event))


def _rename(value: Any) -> None:
    """Every job and dataset, wherever it is named. Spark's `app.step` stays below its `app`."""
    if isinstance(value, dict):
        if "namespace" in value and isinstance(name := value.get("name"), str):
            value["name"] = f"/{_TEAM}{name}" if name.startswith("/") else f"{_TEAM}_{name}"
        value = list(value.values())
    if isinstance(value, list):
        for each in value:
            _rename(each)


def _vary(facets: Json | None, blank: str) -> None:
    """Or the ingester, which stores a facet once however often it is sent, would have too little to do."""
    for name, facet in (facets or {}).items():
        if name not in _SAME_FOR_ALL:
            facet["copy"] = blank


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Prints the workload's first events, as JSON Lines.")
    parser.add_argument("count", type=int)
    sys.stdout.buffer.writelines(event + b"\n" for event in islice(generate(), parser.parse_args().count))
