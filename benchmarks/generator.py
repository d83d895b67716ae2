"""Made-up events, for when no file is given: scheduled Spark pipelines that each run many times.

As in production, jobs and datasets repeat with their facets, and runs do not.
"""

import itertools
import random
import time
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import msgspec

Json = dict[str, Any]

_PIPELINES = 100
_STEPS = 3
_OVERLAPPING = 50
_PRODUCER = "https://example.com/lineage-ingester/benchmarks"
_TYPES = ("string", "long", "double", "timestamp", "boolean")


def generate() -> Iterator[bytes]:
    """Without end. The same every time, but for the clock in run ids and event times."""
    rng = random.Random(1)
    running: list[Iterator[Json]] = [iter(())] * _OVERLAPPING
    while True:
        slot = rng.randrange(_OVERLAPPING)
        if (event := next(running[slot], None)) is None:
            running[slot] = _execution(rng.randrange(_PIPELINES), rng)
        else:
            yield msgspec.json.encode(event)


def marker(run_id: uuid.UUID) -> bytes:
    """The smallest run event. Its row shows that everything before it in its partition is stored."""
    return msgspec.json.encode(
        _event("COMPLETE", {"runId": run_id}, {"namespace": "benchmark", "name": "marker"})
    )


def new_run_id(rng: random.Random) -> uuid.UUID:
    """Version 7, as the official clients send and the peer demands."""
    millis = time.time_ns() // 1_000_000
    return uuid.UUID(int=millis << 80 | 7 << 76 | rng.getrandbits(12) << 64 | 2 << 62 | rng.getrandbits(62))


def _execution(pipeline: int, rng: random.Random) -> Iterator[Json]:
    application: Json = {"runId": new_run_id(rng)}
    name = {"namespace": "spark", "name": f"pipeline_{pipeline}"}
    job = {**name, "facets": {"jobType": _job_type("APPLICATION")}}
    parent = _facet(run=application, job=name)
    yield _event("START", application, job)
    for step in range(_STEPS):
        sources = [_dataset(f"raw.source_{(pipeline + step) % 40}"), _dataset(f"p{pipeline}.stage_{step}")]
        target = _dataset(f"p{pipeline}.stage_{step + 1}")
        target["facets"]["columnLineage"] = _column_lineage(target, sources)
        columns = ", ".join(_columns(target))
        sql = f"INSERT INTO {target['name']} SELECT {columns} FROM {sources[0]['name']} NATURAL JOIN "
        step_job = {
            "namespace": "spark",
            "name": f"pipeline_{pipeline}.step_{step}",
            "facets": {"jobType": _job_type("SQL_JOB"), "sql": _facet(query=sql + sources[1]["name"])},
        }
        settings = _facet(values={f"setting.{n}": f"{rng.getrandbits(48):x}" for n in range(8)})
        run = {"runId": new_run_id(rng), "facets": {"parent": parent, "example_settings": settings}}
        yield _event("START", run, step_job, inputs=sources, outputs=[target])
        yield _event("RUNNING", run, step_job)
        rows = rng.randrange(10**6)
        target["outputFacets"] = {"outputStatistics": _facet(rowCount=rows, size=rows * 90)}
        yield _event("COMPLETE", run, step_job, inputs=sources, outputs=[target])
    yield _event("COMPLETE", application, job)


def _event(event_type: str, run: Json, job: Json, **datasets: list[Json]) -> Json:
    return {
        "eventType": event_type,
        "eventTime": datetime.now(UTC),
        "producer": _PRODUCER,
        "schemaURL": "https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/RunEvent",
        "run": run,
        "job": job,
        **datasets,
    }


def _facet(**fields: Any) -> Json:
    return {"_producer": _PRODUCER, "_schemaURL": f"{_PRODUCER}/facet.json", **fields}


def _job_type(job_type: str) -> Json:
    return _facet(integration="SPARK", jobType=job_type, processingType="BATCH")


def _dataset(name: str) -> Json:
    width = 8 + sum(name.encode()) % 16
    fields = [{"name": f"column_{n}", "type": _TYPES[n % len(_TYPES)]} for n in range(width)]
    return {"namespace": "hive://warehouse:9083", "name": name, "facets": {"schema": _facet(fields=fields)}}


def _columns(dataset: Json) -> list[str]:
    return [field["name"] for field in dataset["facets"]["schema"]["fields"]]


def _column_lineage(target: Json, sources: list[Json]) -> Json:
    origins = itertools.cycle(
        {"namespace": source["namespace"], "name": source["name"], "field": column}
        for source in sources
        for column in _columns(source)
    )
    return _facet(fields={column: {"inputFields": [next(origins)]} for column in _columns(target)})
