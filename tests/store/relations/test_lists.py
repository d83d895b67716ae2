"""The lists that servers page through."""

import pytest

from tests.store.relations.build import ask
from tests.support.events import at, run_event


@pytest.mark.parametrize("repeats", [1, 200, 1500])
async def test_the_latest_jobs_are_found_however_many_events_the_busiest_has(store, repeats):
    quiet = [run_event("START", n, at(n // 2), f"job{n}") for n in range(200)]
    await store.write(*quiet, *[run_event("START", 1000 + n, at(200), "busy") for n in range(repeats)])
    everything = await ask(store, "SELECT name FROM lineage.list_jobs(NULL, NULL)")
    assert (len(everything), everything[0], set(everything[1:3])) == (201, "busy", {"job198", "job199"})
    for most, skip in ((1, 0), (2, 0), (5, 10), (100, 150)):
        page = await ask(store, "SELECT name FROM lineage.list_jobs(NULL, $1, $2)", most, skip)
        assert page == everything[skip : skip + most]
