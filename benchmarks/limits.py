"""Whether cost stays linear as an event, or a run, grows: `python -m benchmarks.limits`."""

import signal
import sys
import uuid
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

import msgspec

from benchmarks import report
from benchmarks.events import parse
from benchmarks.meter import noise
from benchmarks.product import drain
from benchmarks.rig import Rig, start_rig
from benchmarks.topic import Topic

Json = dict[str, Any]
Shape = Callable[[int], Iterator[Json]]

_REPEATS = 10  # distinct large events in a turn, so that a worker's first batch weighs little
_GROWTH = 4
_LINEAR = 1.5  # quadratic cost would give _GROWTH
_URL = "https://example.com/limits"


def columns(size: int) -> Iterator[Json]:
    for number in range(_REPEATS):
        names, source = [f"column_{number}_{each}" for each in range(size)], _dataset(f"in_{number}")
        facets = {
            "schema": _facet(fields=[{"name": name, "type": "string"} for name in names]),
            "columnLineage": _facet(
                fields={name: {"inputFields": [source | {"field": name}]} for name in names}
            ),
        }
        yield _event(number, 0, [source], [_dataset(f"out_{number}") | {"facets": facets}])


def inputs_and_outputs(size: int) -> Iterator[Json]:
    for number in range(_REPEATS):
        inputs, outputs = (
            [_dataset(f"{side}_{number}_{each}") for each in range(size)] for side in ("in", "out")
        )
        yield _event(number, 0, inputs, outputs)


def streaming_run(size: int) -> Iterator[Json]:
    for second in range(size):
        output = _dataset("out") | {
            "facets": {"version": _facet(datasetVersion=str(second))},
            "outputFacets": {"outputStatistics": _facet(rowCount=second)},
        }
        yield _event(0, second, [_dataset("in")], [output])


SHAPES: dict[str, tuple[Shape, int, int]] = {  # the larger size, and how often a turn has that many
    "Columns, with lineage": (columns, 10_000, _REPEATS),
    "Inputs, and as many outputs": (inputs_and_outputs, 1_000, _REPEATS),
    "Events of one run": (streaming_run, 100_000, 1),
}


def limits(rig: Rig) -> None:
    rows, targets, turns = [], [], []
    for name, (shape, largest, repeats) in SHAPES.items():
        costs = []
        for size in (largest // _GROWTH, largest):
            topic = Topic(rig, 1)
            topic.load(parse(msgspec.json.encode(event)) for event in shape(size))
            turn, _ = drain(rig, topic)
            report.progress(f"{name}, {size:,}: {turn}")
            worker, postgres = (cpu * turn.events / size / repeats for cpu in (turn.worker, turn.postgres))
            rows.append(
                [name, *(f"{each:,.0f}" for each in (size, worker, postgres, turn.peak_bytes / report.MB))]
            )
            costs.append(worker + postgres)
            turns.append(turn)
        ratio = costs[1] / costs[0]
        targets.append(
            (f"{name}: CPU for each grows at most {_LINEAR} times", f"{ratio:.2f}", ratio <= _LINEAR)
        )
    report.table(("What grows", "Size", "Worker µs each", "Postgres µs each", "Peak MB"), rows)
    report.targets(targets)
    report.paragraph(noise(turns))


def _event(run: int, second: int, inputs: list[Json], outputs: list[Json]) -> Json:
    return {
        "eventTime": (datetime(2025, 3, 4, tzinfo=UTC) + timedelta(seconds=second)).isoformat(),
        "eventType": "RUNNING",
        "producer": _URL,
        "schemaURL": _URL,
        "run": {"runId": str(uuid.UUID(int=run, version=4))},
        "job": {"namespace": "limits", "name": f"job_{run}"},
        "inputs": inputs,
        "outputs": outputs,
    }


def _dataset(name: str) -> Json:
    return {"namespace": "limits", "name": name}


def _facet(**fields: Any) -> Json:
    return {"_producer": _URL, "_schemaURL": _URL, **fields}


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers and their data go too
    try:
        with start_rig() as started:
            report.paragraph(started.describe())
            limits(started)
    except report.Failed as error:
        sys.exit(f"error: {error}")
