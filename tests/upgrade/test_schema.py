"""An upgrade gives today's schema, and keeps what people have built on the old one."""

import asyncio
from hashlib import sha256
from urllib.parse import urlsplit

import asyncpg
import pytest

from ingester import projector
from ingester.observability.errors import UserError
from ingester.operations import rebuild
from ingester.store import migrations, rows
from ingester.store.migrations import migrate, require_current, schema_version
from ingester.store.schema import LATEST, MIGRATIONS, OLDEST
from tests.support.events import dataset, run_event
from tests.support.servers import fresh_database, query
from tests.support.store import open_store
from tests.support.waiting import eventually
from tests.upgrade.releases import Release
from tests.upgrade.support import catalogue, execute, login, on

BAKE = run_event(inputs=[dataset("flour")], outputs=[dataset("loaves")])


@pytest.fixture(scope="module")
def first_release(tmp_path_factory):
    return Release.from_git("399f707", tmp_path_factory.mktemp("released"))


@pytest.fixture
def released(first_release, database_url):
    first_release.run("migrate", database_url=database_url)
    return database_url


def other_routines(monkeypatch):
    for module in (migrations, rows, projector):
        monkeypatch.setattr(module, "routines_checksum", lambda: "other")


def test_released_migrations_never_change():
    listed = (MIGRATIONS[LATEST].parent / "released.sha256").read_text().splitlines()

    assert OLDEST + len(listed) == 22
    found = [f"{sha256(path.read_bytes()).hexdigest()}  {path.name}" for path in MIGRATIONS.values()]
    assert found[: len(listed)] == listed


async def test_a_migrated_database_equals_a_fresh_one(postgres, released, monkeypatch):
    with fresh_database(postgres) as fresh:
        await on(fresh, migrate)
        expected = catalogue(fresh)
    assert len(expected) > 500

    applied = await asyncio.gather(*(on(released, migrate) for _ in range(3)))

    assert sorted(map(len, applied)) == [0, 0, len(MIGRATIONS)]
    assert catalogue(released) == expected

    other_routines(monkeypatch)
    await execute(released, "CREATE FUNCTION store.obsolete() RETURNS int RETURN 1")
    with pytest.raises(UserError, match="run `ingester migrate`"):
        await on(released, require_current)
    assert await on(released, migrate) == ["the views and functions"]
    assert catalogue(released) == expected


async def test_only_the_command_puts_back_routines_that_were_replaced(store, database_url, monkeypatch):
    with monkeypatch.context() as patch:
        other_routines(patch)
        await on(database_url, migrate)

    assert await on(database_url, migrate) == []
    assert await on(database_url, lambda connection: migrate(connection, insist=True)) != []


async def test_users_keep_their_views_functions_and_grants(postgres, released, monkeypatch):
    with login(postgres, released) as (reader, as_reader), login(postgres, released) as (worker, as_worker):
        await execute(
            released,
            f"""REVOKE EXECUTE ON ALL FUNCTIONS IN SCHEMA lineage FROM PUBLIC;
                REVOKE EXECUTE ON ALL FUNCTIONS IN SCHEMA store FROM PUBLIC;
                CALL store.grant_access('{reader}', false);
                CALL store.grant_access('{worker}', true);
                CREATE SCHEMA mine;
                GRANT ALL ON SCHEMA mine TO {reader}""",
        )
        await execute(
            as_reader,
            """CREATE VIEW mine.sources AS SELECT * FROM lineage.upstream('warehouse', 'loaves');
               CREATE VIEW mine.steps AS SELECT * FROM lineage.upstream_edges('warehouse', 'loaves', 1);
               CREATE MATERIALIZED VIEW mine.edges AS SELECT * FROM lineage.dataset_edges;
               CREATE TABLE mine.kept (edge lineage.followed_edge);
               CREATE FUNCTION mine.jobs() RETURNS SETOF text
                   BEGIN ATOMIC SELECT job_name FROM lineage.job_runs('bakery', 'bake'); END""",
        )

        for _ in range(2):  # an administrator upgrades, and then again
            await on(urlsplit(postgres.admin_url)._replace(path=urlsplit(released).path).geturl(), migrate)
            async with open_store(as_worker) as store:
                await store.write(BAKE)
            await on(as_worker, rebuild.finish)
            query(as_reader, "REFRESH MATERIALIZED VIEW mine.edges")
            for question, answer in {
                "SELECT name FROM mine.sources": "flour",
                "SELECT source_name FROM mine.steps": "flour",
                "SELECT source_name FROM mine.edges": "flour",
                "SELECT mine.jobs()": "bake",
                "SELECT name FROM lineage.upstream('warehouse', 'loaves')": "flour",
                "SELECT name FROM lineage.downstream('warehouse', 'flour', current => true)": "loaves",
                "SELECT name FROM lineage.job_versions": "bake",
            }.items():
                assert [each for (each,) in query(as_reader, question)] == [answer], question
            with pytest.raises(asyncpg.InsufficientPrivilegeError):
                query(as_reader, "SELECT FROM store.events")
            other_routines(monkeypatch)

        open_to_all = """SELECT proname FROM pg_proc WHERE pronamespace = 'lineage'::regnamespace
                         AND has_function_privilege('public', oid, 'EXECUTE')"""
        assert query(released, open_to_all) == []

        aside = r"SELECT proname FROM pg_proc WHERE proname ~ '_\d_args$' ORDER BY 1"
        assert [name for (name,) in query(released, aside)] == ["upstream_5_args", "upstream_edges_5_args"]
        query(as_reader, "DROP VIEW mine.sources, mine.steps")
        monkeypatch.undo()
        await on(released, lambda connection: migrate(connection, insist=True))
        assert query(released, aside) == []


async def test_a_view_on_an_internal_one_is_named_and_not_dropped(released):
    await execute(released, "CREATE VIEW peek AS SELECT * FROM store.uses")

    with pytest.raises(UserError, match=r"view peek depends on view store\.uses"):
        await on(released, migrate)

    assert await on(released, schema_version) == OLDEST
    assert query(released, "SELECT FROM peek") == []


async def test_a_long_reader_delays_the_migration_and_nobody_else(released, caplog):
    reader = await asyncpg.connect(released)
    async with reader.transaction():
        await reader.execute("SELECT FROM lineage.dead_letters")
        migrating = asyncio.ensure_future(on(released, migrate))
        await eventually(
            lambda: str(reader.get_server_pid()) in caplog.text, "the migration to name the reader"
        )
        await execute(released, "SELECT store.begin_write(); SELECT FROM lineage.runs")
        await reader.execute("SELECT FROM lineage.datasets; SELECT FROM lineage.events")
        assert not migrating.done()
    await reader.close()

    await migrating
    assert await on(released, schema_version) == LATEST
