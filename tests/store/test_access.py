"""What `ingester grant` allows, and what it does not."""

import asyncio
from datetime import UTC, datetime
from urllib.parse import quote, urlsplit

import asyncpg
import pytest

from ingester.cli.grant import grant
from ingester.observability.errors import UserError
from ingester.operations.prune import prune
from ingester.settings import Settings
from ingester.store.connection import connected
from tests.store.platform import platform
from tests.support.events import at, run_id
from tests.support.servers import query
from tests.support.store import fingerprints, open_store

ARGUMENTS = {
    "namespace": "'warehouse'",
    "name": "'a/path'",
    "job_namespace": "'bakery'",
    "job_name": "'bake'",
    "field": "'weight'",
    "run_id": f"'{run_id(1)}'",
    "incident_id": f"'{run_id(2)}'",
    "text": "'loaves'",
    "pattern": "'path'",
    "kind": "'dataset'",
    "since": "'2000-01-01'",
    "until": "'2100-01-01'",
    "namespaces": "ARRAY['warehouse']",
    "names": "ARRAY['a/path']",
    "outcomes": "ARRAY['FAIL']",
    "run_ids": f"ARRAY['{run_id(1)}'::uuid]",
}


def give(database_url, role, worker=False):
    grant.__wrapped__(Settings(database_url=database_url), role, worker)


@pytest.fixture
def role(postgres, database_url, prefix):
    """Its name, which needs quoting, and its URL."""
    name = f'{prefix} "; drop'
    quoted = '"' + name.replace('"', '""') + '"'
    parts = urlsplit(database_url)
    query(postgres.url, f"CREATE ROLE {quoted} LOGIN PASSWORD 'pw'")
    yield name, parts._replace(netloc=f"{quote(name)}:pw@{parts.hostname}:{parts.port}").geturl()
    query(urlsplit(postgres.admin_url)._replace(path=parts.path).geturl(), f"DROP OWNED BY {quoted}")
    query(postgres.url, f"DROP ROLE {quoted}")


async def test_a_reader_can_use_all_of_lineage_and_nothing_else(store, database_url, role):
    name, url = role
    await store.write(*platform("a", at(0), 1))
    functions = await store.rows("""
        SELECT proname, coalesce(proargnames[:pronargs - pronargdefaults], '{}') AS required FROM pg_proc
        WHERE pronamespace = 'lineage'::regnamespace AND proname <> 'limit_to'""")
    calls = [
        f"SELECT r::text FROM lineage.{f['proname']}({', '.join(ARGUMENTS[a] for a in f['required'])}) r"
        for f in functions
    ]
    relations = await store.rows("""
        SELECT oid, relnamespace = 'store'::regnamespace AS is_private FROM pg_class
        WHERE relkind IN ('r', 'v') AND relnamespace IN ('store'::regnamespace, 'lineage'::regnamespace)""")
    assert len(calls) >= 10

    async with connected(Settings(database_url=url)) as reader:
        with pytest.raises(asyncpg.InsufficientPrivilegeError):
            await reader.fetch(calls[0])
        await asyncio.to_thread(give, database_url, name)

        assert await fingerprints(reader) == await fingerprints(store.connection)
        for statement in (*calls, "SELECT * FROM lineage.dead_letters"):
            assert await reader.fetch(statement) == await store.connection.fetch(statement)

        for relation in relations:
            rights = "INSERT, UPDATE, DELETE, TRUNCATE, TRIGGER" + ", SELECT" * relation["is_private"]
            assert not await reader.fetchval(
                "SELECT has_table_privilege($1::oid, $2)", relation["oid"], rights
            )
        for statement in (
            "SELECT value FROM store.dead_letters",
            "SELECT store.write_letters('{}', '')",
            "DELETE FROM lineage.dead_letters",
            "DO 'BEGIN LOCK store.write_lock; END'",
            "CREATE TABLE lineage.mine ()",
        ):
            with pytest.raises(asyncpg.InsufficientPrivilegeError):
                await reader.execute(statement)

        await store.connection.execute("CREATE VIEW lineage.added_later AS SELECT 1")
        assert await reader.fetchval("TABLE lineage.added_later") == 1


async def test_a_worker_needs_no_right_to_change_the_schema(store, database_url, role):
    name, url = role
    await asyncio.to_thread(give, database_url, name, worker=True)

    async with open_store(url) as worker:
        assert len((await worker.write(*platform("a", at(0), 1))).stored) == 6
        assert ("runs", 2) in [step async for step in prune(worker.connection, datetime.now(UTC))]
        for statement in (
            "CREATE TABLE store.mine ()",
            "DROP TABLE store.events CASCADE",
            "DELETE FROM store.migrations",
        ):
            with pytest.raises(asyncpg.InsufficientPrivilegeError):
                await worker.connection.execute(statement)
    with pytest.raises(UserError, match="only the role that ran"):
        await asyncio.to_thread(give, url, name)


def test_a_worker_runs_under_that_role(rig, store, role):
    name, url = role
    give(rig.database_url, name, worker=True)
    rig.produce(*platform("a", at(0), 1), b"not JSON")

    assert rig.ingest(database_url=url, migrate=False) == {"stored": 6, "dead_letter": 1}


def test_the_role_must_exist(store, database_url):
    with pytest.raises(UserError, match="there is no role 'public'"):
        give(database_url, "public")
