"""Events in the shape of public bug reports. Each file goes in as one batch, and backwards one at a time."""

import uuid
from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path

from tests.store.cases import CHECKS, Rows, case


def at(minute, microsecond=0):
    return datetime(2025, 3, 4, 10, minute, 0, microsecond, UTC)


TIMES = "state, started_at, ended_at, event_count"
EDGES = ("job_name, direction, name", "job_edges")
BAKES = [("bake", "input", "flour"), ("bake", "output", "loaves")]


@case
async def start_after_complete(rows):
    assert await rows(TIMES, "runs") == [("COMPLETE", at(0), at(5), 2)]


@case
async def repeated_start(rows):
    assert await rows(TIMES, "runs") == [("COMPLETE", at(0), at(6), 4)]
    assert await rows("count(*)", "events") == [(4,)]
    assert await rows("name", "run_outputs") == [("loaves",)]


@case
async def sent_twice(rows):
    assert await rows(TIMES, "runs") == [("COMPLETE", at(0), at(5), 2)]
    assert (await rows("name", "run_inputs"), await rows("name", "run_outputs")) == (
        [("flour",)],
        [("loaves",)],
    )
    assert await rows("source_name, target_name", "dataset_edges") == [("flour", "loaves")]


@case
async def parent_only_on_start(rows):
    parent = uuid.UUID("0f922cc8-06ab-4ddc-9a9e-a77c0d9c6710")
    assert await rows("job_name, state, parent_run_id", "runs") == [("bake", "COMPLETE", parent)]
    assert await rows("name, parent_name", "jobs") == [("bake", "nightly")]


@case
async def no_parent_facet(rows):
    assert await rows(f"{TIMES}, parent_run_id", "runs") == [("COMPLETE", None, at(5), 1, None)]
    assert await rows(*EDGES) == BAKES


@case
async def job_event_with_event_type(rows):
    assert await rows("kind, event_type, warnings", "events") == [("job", None, [])]
    assert (await rows("name", "jobs"), await rows("*", "runs"), await rows(*EDGES)) == (
        [("bake",)],
        [],
        BAKES,
    )


@case
async def unknown_producer(rows):
    assert await rows("producer = payload ->> 'producer', warnings", "events") == [(True, [])]
    assert await rows("state, integration", "runs") == [("RUNNING", None)]


@case
async def schema_without_fields_or_types(rows):
    assert await rows(*EDGES) == BAKES
    assert await rows("name, field, type", "dataset_fields") == [("loaves", "weight", None)]
    assert await rows("*", "column_edges") == []
    assert await rows("warnings", "events") == [(["facet_shape"],)]


@case
async def wrong_shape_in_schema_facet(rows):
    assert (await rows("state", "runs"), await rows(*EDGES)) == ([("COMPLETE",)], BAKES[1:])
    assert await rows("body -> 'fields'", "dataset_facets") == [([{"check": "crust", "passed": True}],)]
    assert await rows("*", "dataset_fields") == []
    assert await rows("warnings", "events") == [(["facet_shape"],)]


@case
async def time_without_offset(rows):
    assert await rows(TIMES, "runs") == [("FAIL", at(0, 250_000), at(5, 500_000), 2)]
    assert await rows("event_type, warnings", "events") == [("FAIL", ["time_without_offset"]), ("START", [])]


@case
async def run_id_shared_by_two_jobs(rows):
    assert await rows("job_name, conflicts, event_count", "runs") == [("bake", ["job"], 2)]
    assert await rows(*EDGES) == [*BAKES, ("deliver", "input", "vans"), ("deliver", "output", "routes")]
    assert await rows("source_name, target_name", "dataset_edges") == [
        ("flour", "loaves"),
        ("vans", "routes"),
    ]


@case
async def parent_run_id_not_uuid(rows):
    parent = uuid.uuid5(
        uuid.NAMESPACE_URL, '["bakery","parent_run_id_not_uuid.nightly","nightly__2025-03-04"]'
    )
    assert await rows("parent_run_id", "runs") == [(parent,)]
    assert await rows("body #>> '{run,runId}'", "run_facets") == [("nightly__2025-03-04",)]
    assert await rows("warnings", "events") == [(["run_id_not_uuid"],)]


@case
async def nul_in_error_text(rows):
    assert await rows("state, error_message", "runs") == [("FAIL", "bad byte \ufffd in tray 4")]
    assert await rows("warnings", "events") == [(["replaced_character"],)]


async def test_every_case(store, test_data, subtests):
    """One database for all, since making one takes longer than a case does."""
    files = {path.stem: path.read_bytes().splitlines() for path in test_data.glob("cases/*.jsonl")}
    for path in Path(__file__).parent.glob("test_answers_*.py"):
        import_module(f"{__package__}.{path.stem}")
    assert files.keys() == CHECKS.keys()

    for name, check in CHECKS.items():
        with subtests.test(name):
            await store.clear()
            written = await store.write(*files[name])
            assert (written.refused, written.duplicates) == ([], 2 if name == "sent-twice" else 0)
            await check(Rows(store, name))

            await store.clear()
            for line in reversed(files[name]):
                await store.write(line)
            await check(Rows(store, name))
