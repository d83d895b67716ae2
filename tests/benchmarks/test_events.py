import json

import pytest

from benchmarks.events import Tally, read
from benchmarks.report import Failed

RUN = {"runId": "01900000-0000-7000-8000-000000000001"}


def named(name, **more):
    return {"namespace": "n", "name": name, **more}


@pytest.fixture
def file(tmp_path):
    def write(*events):
        (tmp_path / "events.jsonl").write_text("".join(json.dumps(event) + "\n" for event in events))
        return tmp_path / "events.jsonl"

    return write


def test_keys_are_those_of_the_official_clients(file):
    parent = {"job": named("parent")}
    path = file(
        {"run": RUN, "job": named("own")},
        {"run": RUN | {"facets": {"parent": parent}}, "job": named("own")},
        {"run": RUN | {"facets": {"parent": parent | {"root": {"job": named("root")}}}}, "job": named("own")},
        {"job": named("own")},
        {"dataset": named("table")},
    )
    keys = [event.key for event in read(path, None, None)]
    assert keys == ["run:n/own", "run:n/parent", "run:n/root", "job:n/own", "dataset:n/table"]


def test_the_workload_repeats_jobs_but_no_event_and_keeps_its_parents():
    events = list(read(None, 3000, None))
    tally, bodies = Tally(), [json.loads(event.raw) for event in events]
    for event in events:
        tally.add(event)

    assert tally.expected("events") == 3000
    assert tally.expected("jobs") < tally.expected("runs") < 3000
    assert {event.integration for event in events} == {"spark", "dbt", "airflow"}
    jobs = {body["run"]["runId"]: body["job"]["name"] for body in bodies}
    parents = [parent for body in bodies if (parent := body["run"].get("facets", {}).get("parent"))]
    known = [parent for parent in parents if parent["run"]["runId"] in jobs]
    assert len(known) > 2000
    assert all(
        jobs[each["run"]["runId"]].split("_")[0] == each["job"]["name"].split("_")[0] for each in known
    )


def test_a_duplicate_is_a_message_but_no_row(file):
    start = {"eventType": "START", "run": RUN, "job": named("j"), "inputs": [named("a")]}
    tally = Tally()
    for event in read(file(start, dict(reversed(start.items())), start | {"eventType": "FAIL"}), None, None):
        tally.add(event)
    assert tally.messages == 3
    assert [tally.expected(name) for name in ("events", "runs", "run_inputs", "run_outputs")] == [2, 1, 1, 0]


def test_the_count_is_of_the_chosen_integration(file):
    kinds = enumerate(["DBT", "SPARK", "DBT", "SPARK", "SPARK"])
    path = file(*({"job": named(str(n), facets={"jobType": {"integration": kind}})} for n, kind in kinds))
    assert [event.key for event in read(path, 2, "spark")] == ["job:n/1", "job:n/3"]
    with pytest.raises(Failed, match="no events from flink"):
        read(path, 2, "flink")


@pytest.mark.parametrize("bad", [[], 7, {}, {"job": {"name": "j"}}, {"job": named("j"), "run": {"runId": 1}}])
def test_a_line_that_is_no_event_is_named(file, bad):
    with pytest.raises(Failed, match="line 2 of"):
        list(read(file({"job": named("j")}, bad), None, None))
