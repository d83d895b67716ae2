"""One more run costs little when the statistics say nothing of a long history, or that there is none."""

import pytest

from tests.store.relations.build import child_of, copy, mention, table
from tests.support.events import at, dataset, facet, job_event

HISTORY = 300
SPARK = {"job_facets": {"jobType": facet(integration="SPARK", jobType="SQL_JOB")}}
STREAM = {"job_facets": {"jobType": facet(processingType="STREAMING")}}


def counted(name):
    written = table(name, schema={"fields": [{"name": "x", "type": "int"}]})
    return written | {"outputFacets": {"outputStatistics": facet(rowCount=5)}}


def changed(name, change, **fields):
    return table(name, lifecycleStateChange={"lifecycleStateChange": change, **fields})


# Each gives the events of turn `n`, with `own` at the end of the names.
def write(n, own):
    return [copy(["a"], [counted(f"t{own}")], n, n, job=f"bake{own}")]


def create(n, own):
    return [copy("", [changed(f"t{own}", "CREATE")], n, n, job=f"bake{own}")]


def fail(n, own):
    return [copy("", [f"t{own}"], n, n, "FAIL" if n % 2 else "COMPLETE", job=f"bake{own}")]


def swap(n, own):
    renamed = changed(f"t{own}", "RENAME", previousIdentifier=mention(f"s{own}"))
    return [
        copy("a", [counted(f"s{own}")], 2 * n, 2 * n, job=f"bake{own}"),
        copy("", [renamed], 2 * n + 1, 2 * n + 1, job=f"swap{own}"),
    ]


def declare(n, own):
    return [job_event(f"view{own}", at(n), inputs=[dataset("ab"[n % 2])], outputs=[dataset(f"v{own}")])]


def deploy(n, own):
    outputs = ["tu"[n % 2] + own]
    steps = enumerate(["START", "COMPLETE"], 2 * n)
    return [copy("a", outputs, n, minute, type, job=f"stream{own}", **STREAM) for minute, type in steps]


def wrap(n, own):
    statements = [(1, "atomic_replace_table_as_select", (0, 3)), (2, "append_data", (1, 2))]
    within = {"run_facets": {"parent": child_of(3 * n)}, **SPARK}
    return [
        copy("a", [f"t{own}"], 3 * n + run, 4 * n + minute, type, job=f"app.{job}.t{own}", **within)
        for run, job, minutes in statements
        for minute, type in zip(minutes, ["START", "COMPLETE"], strict=True)
    ]


async def tables_read_at_length(store, events):
    await store.write_facts(*events)
    counts = await store.rows_read_catching_up()
    # A rhythm is learned from 200 writes, and each swap of a table leaves a schema to go through.
    del counts["writes"], counts["carried_schemas"]
    assert counts["job_version_runs"] > 0
    return {name: rows for name, rows in counts.items() if rows >= HISTORY / 2}


@pytest.mark.parametrize("among_a_crowd", [False, True])
@pytest.mark.parametrize("turn", [write, create, fail, swap, declare, deploy, wrap])
async def test_a_job_does_not_cost_its_history(store, turn, among_a_crowd):
    if among_a_crowd:  # of jobs that ran once
        await store.write(*(event for n in range(1000, 1000 + HISTORY) for event in turn(n, str(n))))
        await store.connection.execute("ANALYZE")
    await store.write(*(event for n in range(1, HISTORY + 1) for event in turn(n, "")))
    assert await tables_read_at_length(store, turn(HISTORY + 1, "")) == {}


@pytest.mark.parametrize("has_statistics", [False, True])
@pytest.mark.parametrize("turn", [write, swap])
async def test_a_new_table_does_not_cost_the_others(store, turn, has_statistics):
    await store.write(*(event for n in range(1, HISTORY + 1) for event in turn(n, str(n))))
    if has_statistics:
        await store.connection.execute("ANALYZE")
    assert await tables_read_at_length(store, turn(HISTORY + 1, "new")) == {}
