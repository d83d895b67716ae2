"""Small events without end, the same for the same seed: shuffled, partly repeated, and 1% of them bad.

Every so many runs, a new site begins, whose jobs and datasets are its own. So the reference model, whose time
grows with the cube of a history, can take one small site at a time.
"""

import itertools
import json
import random
import re
import uuid
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from tests.support.events import dataset, dataset_event, encode, facet, job_event, run_event

JOBS, DATASETS, RUNS = 4, 12, 20  # of a site
OLD_JOB, PRUNED_BEFORE = "long_ago", datetime(2010, 1, 1, tzinfo=UTC)
DUPLICATES, BAD = 0.1, 0.01
_SHUFFLED_TOGETHER = 2000
_RARELY = 0.05
_NAMESPACE = re.compile(r'"namespace": "\w+')
_MORNING = datetime(2025, 3, 4, tzinfo=UTC)


class Sent(NamedTuple):
    key: bytes
    value: bytes
    identity: bytes | None  # the same for an event and its duplicates; None for a bad message
    site: int | None = None  # None for what a prune removes


def messages(seed):
    """Keys are random, so one run's events land in several partitions, and all workers share every job."""
    rng = random.Random(seed)
    events, earlier = _events(rng), []
    while True:
        fresh = list(itertools.islice(events, _SHUFFLED_TOGETHER))
        repeated = rng.sample(earlier + fresh, int(len(fresh) * DUPLICATES))
        window = [(encode(each), encode(each), site) for site, each in fresh]
        window += [
            (json.dumps(each, sort_keys=True, indent=1).encode(), encode(each), site)
            for site, each in repeated
        ]
        window += [
            (_spoil(rng, each), None, None)
            for _, each in rng.sample(fresh, round(len(window) * BAD / (1 - BAD)))
        ]
        rng.shuffle(window)
        for each in window:
            yield Sent(b"%d" % rng.randrange(10_000), *each)
        earlier = fresh


def old_messages(seed):
    """For a prune to remove. They share their facets' bodies with events that stay."""
    rng = random.Random(f"old {seed}")
    while True:
        run = str(uuid.UUID(int=rng.getrandbits(128), version=4))
        facets = {"progress": facet(step=rng.randrange(20))}
        value = encode(run_event("COMPLETE", run, "2001-01-01T00:00:00Z", OLD_JOB, run_facets=facets))
        yield Sent(run.encode(), value, value)


def _events(rng):
    for site in itertools.count():
        for event in _site(rng):
            yield site, json.loads(_NAMESPACE.sub(rf"\g<0>-{site}", json.dumps(event)))


def _site(rng):
    parents = [(str(uuid.UUID(int=0)), "job_0")]
    for number in range(RUNS):
        began = number // 10 + rng.randrange(60)  # whole seconds, so that many events tie
        job = rng.randrange(JOBS)
        if number % 20 == 0:
            yield dataset_event(_table(rng, rng.randrange(DATASETS), deleted=True), _time(began))
            yield job_event(f"job_{job}", _time(began), job_facets=_job_facets(rng, job), **_uses(rng, job))
        run = str(uuid.UUID(int=rng.getrandbits(128), version=4))
        yield from _run(rng, run, job, began, rng.choice(parents))
        parents = [*parents[-50:], (run, f"job_{job}")]


def _run(rng, run, job, began, parent):
    types = [
        "START",
        *["RUNNING"] * rng.choice([0, 0, 1, 2, 8]),
        rng.choice(["COMPLETE"] * 6 + ["FAIL", "ABORT"]),
    ]
    if rng.random() < 0.05:
        types.append(rng.choice(["FAIL", "START", "OTHER"]))
    for step, type in enumerate(types):
        facets = {"progress": facet(step=step)}
        if type == "START":
            facets["parent"] = facet(run={"runId": parent[0]}, job={"namespace": "bakery", "name": parent[1]})
        if type == "FAIL":
            facets["errorMessage"] = facet(message=f"burnt at step {step}", programmingLanguage="python")
        name = f"job_{job if rng.random() < 0.99 else rng.randrange(JOBS)}"
        more = {} if type == "RUNNING" else {"job_facets": _job_facets(rng, job), **_uses(rng, job)}
        yield run_event(type, run, _time(began + step // 2), name, run_facets=facets, **more)


def _job_facets(rng, job):
    facets = {"sql": facet(query=f"SELECT {job}, {rng.randrange(3)}"), "jobType": facet(integration="OVEN")}
    if rng.random() < _RARELY:
        facets |= _labels(rng) | {"sourceCodeLocation": facet(type="git", url=f"https://example.com/{job}")}
    return facets


def _labels(rng):
    return {
        "ownership": facet(owners=[{"name": f"team_{rng.randrange(5)}"}]),
        "tags": facet(tags=[{"key": "tier", "value": str(rng.randrange(3))}]),
    }


def _uses(rng, job):
    inputs = [_table(rng, (job * 7 + rng.randrange(4)) % DATASETS) for _ in range(rng.randint(0, 2))]
    output = _table(rng, (job * 11 + rng.randrange(2)) % DATASETS)
    origins = [{"namespace": "warehouse", "name": each["name"], "field": "column_0"} for each in inputs]
    output["facets"] |= {
        "columnLineage": facet(fields={f"column_{rng.randrange(2)}": {"inputFields": origins}}),
        "version": facet(datasetVersion=str(rng.randrange(1000))),
    }
    output["outputFacets"] = {"outputStatistics": facet(rowCount=rng.randrange(1000))}
    if rng.random() < _RARELY:
        alias = {"namespace": "lake", "name": output["name"], "type": "TABLE"}
        output["facets"] |= _labels(rng) | {
            "symlinks": facet(identifiers=[alias]),
            "lifecycleStateChange": facet(lifecycleStateChange=rng.choice(["CREATE", "DROP"])),
        }
        for each in inputs:
            each["inputFacets"] = {
                "dataQualityAssertions": facet(
                    assertions=[{"assertion": "fresh", "success": rng.random() < 0.9}]
                ),
                "dataQualityMetrics": facet(
                    rowCount=9, columnMetrics={"column_0": {"nullCount": rng.randrange(9)}}
                ),
            }
    return {"inputs": inputs, "outputs": [output]}


def _table(rng, number, deleted=False):
    columns = [{"name": f"column_{each}", "type": "text"} for each in range(rng.randint(2, 4))]
    schema = facet(_deleted=True) if deleted and rng.random() < 0.3 else facet(fields=columns)
    return dataset(f"table_{number}", facets={"schema": schema})


def _time(seconds):
    return (_MORNING + timedelta(seconds=seconds)).isoformat()


def _spoil(rng, event):
    return rng.choice(
        [
            b"\xff" + rng.randbytes(40),
            encode(event)[:-9],
            encode(event | {"eventTime": "teatime"}),
            encode(event | {"job": {"namespace": "bakery"}}),
            encode(run_event("BURNT", rng.getrandbits(60))),
            encode(event)[:-1] + b', "weight": 1e999999}',  # valid, but more than Postgres can hold
        ]
    )
