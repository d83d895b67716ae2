"""A later release upgrades the database under today's workers."""

import asyncio

import asyncpg
import pytest

from ingester import projector
from ingester.observability.errors import UserError
from ingester.operations import rebuild
from ingester.store.migrations import migrate, require_current
from ingester.store.schema import CATALOG_VERSION, LATEST, RULES_VERSION
from tests.annotations.support import annotate, edge, hide
from tests.store.platform import schema
from tests.store.relations.build import ask
from tests.support.events import dataset, facet, run_event
from tests.support.waiting import eventually
from tests.upgrade.releases import Release
from tests.upgrade.support import on


@pytest.fixture
def next_release(tmp_path):
    """It adds a column, and reads schemas and tests in another way, which gives both new ids."""
    release = Release.copy_of_this(tmp_path)
    (tmp_path / f"schemas/migrations/{LATEST + 1:04}_next.sql").write_text(
        "ALTER TABLE store.runs ADD note text"
    )
    release.edit("ingester/store/schema.py", f"RULES_VERSION = {RULES_VERSION}", "RULES_VERSION = 99")
    release.edit("ingester/facets/datasets.py", "yield path,", "yield path.upper(),")
    release.edit("ingester/facets/quality.py", "digest(canonical(test))", "digest(canonical([test]))")
    return release


def bake(number):
    tests = facet(assertions=[{"assertion": "not_null", "name": "weighed", "success": True}])
    facets = {"schema": schema(f"field{number}"), "dataQualityAssertions": tests}
    return run_event(run=number, outputs=[dataset(f"loaves{number}", facets=facets)])


async def test_they_stop_and_what_they_wrote_is_derived_by_the_new_rules(store, database_url, next_release):
    await store.write(bake(0), bake(1))
    owned = "[[dataset]]\nname = 'loaves[12]'\nowners = 'ann'\n"
    await annotate(store, owned + hide("loaves0") + edge("loaves1", "sales", namespace="bi"))
    await store.write_facts(bake(2))

    said = await asyncio.to_thread(next_release.run, "migrate", database_url=database_url)

    assert f"The schema is at version {LATEST + 1}" in said
    for attempt in (store.write_facts(bake(3)), store.projecting.call(projector.project)):
        with pytest.raises(asyncpg.PostgresError, match="upgrade the ingester"):
            await attempt
    for check in (migrate, require_current):
        with pytest.raises(UserError, match="newer than this release"):
            await on(database_url, check)
    assert await rebuild.pending(store.connection) is None
    fields = await store.value("SELECT array_agg(field) FROM lineage.dataset_fields")
    assert sorted(fields) == ["FIELD0", "FIELD1", "FIELD2"]
    for relation in ("lineage.runs", "lineage.quality_assertions", "store.facet_history", "store.fields"):
        assert await store.value(f"SELECT count(*) FROM {relation}") == 3, relation
    assert await ask(store, "SELECT name FROM lineage.dataset_owners ORDER BY 1") == ["loaves1", "loaves2"]
    assert await ask(store, "SELECT name FROM lineage.datasets WHERE is_hidden") == ["loaves0"]
    assert await ask(store, "SELECT name FROM lineage.downstream('warehouse', 'loaves1')") == ["sales"]


async def test_a_changed_rule_makes_the_catalog_again_and_reads_no_event(store, database_url, tmp_path):
    release = Release.copy_of_this(tmp_path)
    release.edit("ingester/store/schema.py", f"CATALOG_VERSION = {CATALOG_VERSION}", "CATALOG_VERSION = 99")
    release.edit("ingester/projector/datasets.py", "written.get(node, ())", "()")
    await store.write(bake(0))
    written = "SELECT last_written_at FROM lineage.datasets"
    assert await store.value(written)

    said = await asyncio.to_thread(release.run, "migrate", database_url=database_url)

    assert "Derived" not in said
    assert await store.value(written) is None


async def test_a_batch_that_waited_for_the_migration_is_refused(store, database_url, monkeypatch):
    await store.write(bake(0))
    monkeypatch.setattr("ingester.store.migrations.routines_checksum", lambda: "other")
    waiting = "SELECT true FROM pg_locks WHERE NOT granted AND relation = 'store.write_lock'::regclass"

    async def migrate_under_it(connection):
        async with connection.transaction(isolation="read_committed"):
            await connection.execute("LOCK store.write_lock IN EXCLUSIVE MODE")
            writing = asyncio.ensure_future(store.write(bake(1)))
            await eventually(lambda: connection.fetchval(waiting), "the batch to wait")
            assert await migrate(connection)
        return await writing

    with pytest.raises(asyncpg.PostgresError, match="upgrade the ingester"):
        await on(database_url, migrate_under_it)
    assert await store.value("SELECT count(*) FROM lineage.events") == 1
