"""What keeps a pass short."""

import pytest

from ingester import projector
from tests import platform
from tests.projector.scratch import assert_as_from_scratch
from tests.store.relations.build import ask, copy
from tests.support.events import facet


async def test_no_statement_is_prepared_twice(store):
    events, kept = list(platform.events()), []
    for part in (events[::2], events[1::2]):
        await store.write_facts(*part)
        await store.projecting.call(projector.drain)
        rows = await store.projecting.call(lambda c: c.fetch("SELECT name FROM pg_prepared_statements"))
        kept.append({name for (name,) in rows})
    assert len(kept[0]) > 200
    assert kept[0] <= kept[1]


@pytest.mark.parametrize(("runs", "left"), [(500, 0), (2300, 2300)])
async def test_only_a_short_history_moves_in_the_pass_that_finds_its_new_name(store, runs, left):
    path = {"namespace": "s3://lake", "name": "orders"}
    await store.write(*(copy("a", [path], run) for run in range(2, runs + 2)))
    table = {"namespace": "hive://metastore:9083", "name": "shop.orders", "type": "TABLE"}
    await store.write_facts(copy([path | {"facets": {"symlinks": facet(identifiers=[table])}}], "b", 1, 1))
    await store.projecting.call(projector.project)

    assert await store.value("SELECT coalesce(sum(cardinality(run_ids)), 0) FROM store.queue") == left
    await store.catch_up()
    targets = await ask(store, "SELECT target_canonical_name FROM lineage.dataset_edges ORDER BY 1")
    assert targets == ["b", "shop.orders"]
    await assert_as_from_scratch(store)
