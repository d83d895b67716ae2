"""One incident of each kind, through all that an operator can do."""

from uuid import UUID

import pytest

from ingester.operations import delete
from ingester.store.connection import connected
from tests.annotations.support import annotate, hide
from tests.incidents.support import DAY, changes, hear, live, open_ones
from tests.operations.test_prune import run_prune
from tests.operations.test_rebuild import run_rebuild
from tests.store.relations.build import ask, mention, table
from tests.support.events import dataset, facet

KINDS = ["column_removed", "late", "failed", "stuck", "test_failed", "volume"]  # in order of their names
WHOLE = "incident_id, kind, name, opened_at, message"


def broken(clock):
    def typed(*columns):
        return [table("c", schema={"fields": [{"name": each, "type": "int"} for each in columns]})]

    def counted(rows):
        return [dataset("v", outputFacets={"outputStatistics": facet(rowCount=rows)})]

    lineage = {"fields": {"x": {"inputFields": [mention("c", field="x")]}}}
    results = facet(assertions=[{"assertion": "unique", "success": False}])
    return [
        clock.event("", typed("x", "y"), 3 * DAY, job="load"),
        clock.event("c", [table("d", columnLineage=lineage)], 2 * DAY, job="report"),
        clock.event("", typed("y"), DAY, job="load"),
        *clock.regular("a", "l", 200),
        *clock.run("a", "f", 2 * DAY),
        *(each for ago in (DAY, 100) for each in clock.run("a", "f", ago, "FAIL")),
        *clock.regular("a", "s", 260),
        clock.event("a", "s", 202, "START"),
        *(
            clock.event([dataset("t", inputFacets={"dataQualityAssertions": results})], "", ago, job="check")
            for ago in (DAY, 100)
        ),
        *(clock.event("", counted(9000), 200 + n**3, job="count") for n in range(10)),
        clock.event("", counted(0), 100, job="count"),
        clock.event("cdlfstv", "z", 5),  # so that all of them stay
    ]


@pytest.fixture
async def before(store, clock):
    await live(store, *broken(clock))
    assert await open_ones(store, "kind") == KINDS
    await store.connection.execute("DELETE FROM store.incident_changes")
    return await open_ones(store, WHOLE)


async def test_a_prune_and_a_rebuild_change_none_and_tell_nobody(store, clock, before):
    await run_rebuild(store)
    await hear(store)
    assert await open_ones(store, WHOLE) == before

    await run_prune(store, clock.ago(150))
    await run_rebuild(store)
    await hear(store)
    assert await open_ones(store, WHOLE) == before
    assert await changes(store) == []


async def test_a_replay_into_an_empty_database_gives_the_same(store, clock, before):
    events = await ask(store, "SELECT payload FROM lineage.events ORDER BY event_id")
    await store.clear()
    for start in range(0, len(events), 9):
        await store.write(*events[start : start + 9])
    await hear(store)
    assert await open_ones(store, WHOLE) == before


async def test_what_is_hidden_has_none_and_is_not_said_to_be_fixed(store, before):
    await annotate(store, hide("[cltv]") + hide("make_[fs]", "job"))
    await hear(store)
    assert await open_ones(store) == [("late", "s")]  # whatever holds it up
    assert "closed" not in dict(await changes(store)).values()

    await annotate(store, "")
    await hear(store)
    assert await open_ones(store, WHOLE) == before


async def test_a_delete_of_all_events_leaves_none_open_or_closed(store, clock, before):
    await live(store, *clock.run("a", "l", 2), *clock.run("a", "s", 2))
    async with connected(store.settings) as connection:
        ids = [UUID(str(each)) for each in await ask(store, "SELECT event_id FROM lineage.events")]
        await delete.delete(connection, ids, store.settings)
    assert await ask(store, "SELECT kind FROM store.incidents") == []
