"""Cursors."""

import random
from datetime import UTC, datetime

import pytest

from ingester.http.api.v2 import jobs
from ingester.http.api.v2.paging import page, place
from tests.http.support import served
from tests.http.v2.support import address, get, lists, pages
from tests.support.events import at, run_event, run_id

BAKE = {"namespace": "bakery", "name": "bake"}


async def test_pages_add_up_to_the_list(client):
    for endpoint, values in lists("cursor"):
        path, query = address(endpoint, values)
        (whole,) = await pages(client, path, **query, limit=100)
        parts = await pages(client, path, **query, limit=1)
        assert len(parts) == len(whole["items"]) > 1, path
        assert [item for each in parts for item in each["items"]] == whole["items"]


async def test_new_runs_shift_no_page_and_the_end_of_reach_is_told(store, database_url, monkeypatch):
    await store.write(*(run_event(run=number, time=at(number // 20)) for number in range(50)))
    async with served(database_url) as client:
        first = await get(client, "job/runs", **BAKE, limit=7)
        await store.write(*(run_event(run=number, time=at(9)) for number in range(50, 55)))
        found, last = first["items"], first
        while last["next"]:
            last = await get(client, "job/runs", **BAKE, limit=7, cursor=last["next"])
            found += last["items"]
        assert sorted(each["run_id"] for each in found) == [run_id(number) for number in range(50)]
        assert not last["truncated"]

        monkeypatch.setattr(jobs, "_RUNS", 15)
        short = await pages(client, "job/runs", **BAKE, limit=7)
        assert [(len(each["items"]), each["truncated"]) for each in short] == [
            (7, False),
            (7, False),
            (1, True),
        ]


@pytest.mark.parametrize("stem", ["", "long" * 1000], ids=["short names", "long names"])
async def test_a_query_may_break_ties_as_it_likes(stem):
    items = [(datetime(2025, 1, 1 + number // 30, tzinfo=UTC), f"{stem}{number}") for number in range(100)]
    chance, found, after = random.Random(1), [], None

    async def latest(most):
        return sorted(items, key=lambda each: (each[0], chance.random()), reverse=True)[:most]

    while True:
        result = await page(latest, lambda each: place(*each), after, 7, 1000)
        found += result.items
        if not result.next:
            break
        assert len(result.next) < 500
        after = place(*found[-1])
    assert sorted(found) == sorted(items)
