"""`job_runs`, `run_tree` and `provenance`."""

from uuid import UUID

from tests.store.relations.build import ask, child_of, copy, links, table
from tests.support.events import at, run_event, run_id


def ids(*numbers):
    return [UUID(run_id(number)) for number in numbers]


def under(parent, run, type="COMPLETE"):
    return run_event(type, run, at(run), f"job{run}", run_facets={"parent": child_of(parent)})


def versioned(name, version):
    return table(name, version={"datasetVersion": str(version)})


async def test_a_jobs_latest_runs_come_newest_first(store):
    await store.write(
        *[run_event("START", 50 - n, at(n)) for n in range(25)], run_event(job="other", time=at(99))
    )
    assert await ask(store, "SELECT run_id FROM lineage.job_runs('bakery', 'bake')") == ids(*range(26, 46))
    latest = await ask(store, "SELECT latest_run_id, latest_run_state FROM lineage.jobs WHERE name = 'bake'")
    assert latest == [(*ids(26), "START")]


async def test_the_tree_is_the_same_from_any_run_in_it(store):
    await store.write(run_event(job="job1"), under(1, 2), under(1, 3), under(2, 4, "FAIL"), run_event(run=5))
    for run in range(1, 5):
        assert await ask(store, "SELECT depth, job_name, state FROM lineage.run_tree($1)", run_id(run)) == [
            (0, "job1", "COMPLETE"),
            (1, "job2", "COMPLETE"),
            (2, "job4", "FAIL"),
            (1, "job3", "COMPLETE"),
        ]


async def test_a_silent_parent_still_joins_its_children_and_a_ring_of_parents_ends(store):
    await store.write(under(9, 1), under(9, 2), under(5, 4), under(4, 5), under(5, 3))
    tree = "SELECT run_id FROM lineage.run_tree($1)"
    assert await ask(store, tree, run_id(2)) == ids(1, 2)
    assert await ask(store, tree, run_id(3)) == ids(4, 5, 3)
    assert await ask(store, tree, run_id(77)) == []


async def test_a_daily_run_that_reads_24_versions_finds_their_24_writers(store):
    hourly = [copy("", [versioned("a", hour)], hour, hour) for hour in range(30)]
    await store.write(*hourly, copy([versioned("a", hour) for hour in range(24)], "b", 99, 40))
    found = await ask(store, "SELECT run_id, versions FROM lineage.provenance($1)", run_id(99))
    assert found == [(*ids(hour), [str(hour)]) for hour in range(24)]


async def test_without_versions_it_is_the_last_successful_write_before_the_read_and_so_on_back(store):
    await store.write(
        copy("", "a", 1, 1),
        copy("a", [table("/b", symlinks=links("TABLE", "b"))], 2, 2),
        copy("", "a", 3, 3),
        copy("a", "b", 4, 4, "FAIL"),
        copy("b", "b", 5, 5),
        copy("", "b", 6, 6),
    )
    found = await ask(
        store, "SELECT depth, run_id, name, read_by_run_id FROM lineage.provenance($1)", run_id(5)
    )
    assert found == [(1, *ids(2), "b", *ids(5)), (2, *ids(1), "a", *ids(2))]


async def test_a_write_of_another_version_is_not_what_was_read(store):
    await store.write(
        copy("", [versioned("a", 2)], 1),
        copy("", "b", 2),
        copy([versioned("a", 1), versioned("b", 1)], "", 3, 1),
    )
    assert await ask(store, "SELECT run_id FROM lineage.provenance($1)", run_id(3)) == ids(2)


async def test_runs_that_read_each_others_versions_end(store):
    a, b = versioned("a", 1), versioned("b", 1)
    await store.write(copy([a], [b], 1), copy([b], [a], 2))
    assert await ask(store, "SELECT run_id FROM lineage.provenance($1)", run_id(1)) == ids(2, 1)
