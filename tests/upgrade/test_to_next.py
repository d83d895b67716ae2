"""Today's workers go on writing while a later release upgrades the database."""

import asyncio

import pytest

from ingester.observability.errors import UserError
from ingester.operations import rebuild
from ingester.store.migrations import migrate, require_current, require_same_release
from ingester.store.schema import LATEST, OLDEST_WRITER, RULES_VERSION
from tests.store.platform import schema
from tests.support.events import dataset, facet, run_event
from tests.support.waiting import eventually
from tests.upgrade.releases import Release
from tests.upgrade.support import on

TYPES = """SELECT array_agg(type ORDER BY type) FROM pg_proc, unnest(proargtypes::oid[]) AS type
           WHERE proname ~ '_v[0-9]+$' AND pronamespace = 'store'::regnamespace"""


@pytest.fixture
def next_release(tmp_path):
    """It adds a column, and reads schemas and tests in another way, which gives both new ids."""
    release = Release.copy_of_this(tmp_path)
    (tmp_path / f"schemas/migrations/{LATEST + 1:04}_next.sql").write_text(
        "ALTER TABLE store.runs ADD note text"
    )
    release.edit("ingester/store/schema.py", f"VERSION = {RULES_VERSION}", f"VERSION = {RULES_VERSION + 1}")
    release.edit("ingester/facets/datasets.py", "yield path,", "yield path.upper(),")
    release.edit("ingester/facets/quality.py", "digest(canonical(test))", "digest(canonical([test]))")
    return release


def bake(number):
    tests = facet(assertions=[{"assertion": "not_null", "name": "weighed", "success": True}])
    facets = {"schema": schema(f"field{number}"), "dataQualityAssertions": tests}
    return run_event(run=number, outputs=[dataset(f"loaves{number}", facets=facets)])


async def test_what_they_write_meanwhile_is_derived_by_the_new_rules(store, database_url, next_release):
    async def upgrade():
        return await asyncio.to_thread(next_release.run, "migrate", database_url=database_url)

    await store.write(bake(0))
    types, sent = await store.value(TYPES), 1

    upgrading = asyncio.ensure_future(upgrade())
    while not upgrading.done():
        assert len((await store.write(bake(sent))).stored) == 1
        sent += 1
        await asyncio.sleep(0.1)
    assert f"The schema is at version {LATEST + 1}" in await upgrading
    assert await store.value(TYPES) == types

    assert await on(database_url, migrate) == []  # as on a restart
    await on(database_url, require_current)
    await store.write(bake(sent))
    assert (await rebuild.pending(store.connection)).events_left >= 1
    assert await on(database_url, lambda connection: rebuild.resume(connection, print, insists=True)) is None
    with pytest.raises(UserError, match="upgrade the ingester"):
        await on(database_url, require_same_release)

    await upgrade()

    assert await rebuild.pending(store.connection) is None
    fields = await store.value("SELECT array_agg(field) FROM lineage.dataset_fields")
    assert sorted(fields) == sorted(f"FIELD{number}" for number in range(sent + 1))
    for relation in ("lineage.runs", "lineage.quality_assertions", "store.facet_history", "store.fields"):
        assert await store.value(f"SELECT count(*) FROM {relation}") == sent + 1, relation


async def test_a_batch_that_waited_for_the_migration_is_written(store, database_url, monkeypatch):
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

    assert len((await on(database_url, migrate_under_it)).stored) == 1


async def test_a_release_that_has_dropped_their_functions_refuses_them(store, database_url, next_release):
    next_release.edit("ingester/store/schema.py", f"WRITER = {OLDEST_WRITER}", f"WRITER = {LATEST + 1}")
    next_release.run("migrate", "--no-rebuild", database_url=database_url)

    with pytest.raises(UserError, match="newer than this release"):
        await on(database_url, migrate)
