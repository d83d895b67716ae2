"""A limit goes only when that is asked for outright, and a role that nobody gave rights has none."""

import asyncio
import json
import subprocess
from urllib.parse import urlsplit

import asyncpg
import pytest

from ingester.observability.errors import UserError
from ingester.operations.grant import grant_access
from ingester.settings import Settings
from tests.rights.support import NAMES, VIEWS, connected
from tests.store.relations.build import copy
from tests.support.events import dataset
from tests.support.rig import run_command
from tests.support.servers import client_program, fresh_database, query
from tests.support.waiting import eventually

EVERYTHING, LIMITED = "abb", "a"
BY_HAND = "GRANT USAGE ON SCHEMA lineage TO {0}; GRANT SELECT ON ALL TABLES IN SCHEMA lineage TO {0}"


@pytest.fixture(autouse=True)
async def events(store):
    await store.write(copy("a", [dataset("b", "vault")]))


def sees(url):
    """The names that it reads; None if it is refused."""
    try:
        return "".join(name for (name,) in query(url, NAMES))
    except asyncpg.InsufficientPrivilegeError:
        return None


@pytest.fixture
def without_rights(kafka):
    def named_by_status(url):
        said = run_command("status", "--json", "--interval", "0.1", brokers=kafka.brokers, database_url=url)
        report = json.loads(said.stdout)
        roles = report["database"]["roles_without_rights"]
        assert all(f"role '{role}'" in " ".join(report["warnings"]) for role in roles)
        return roles

    return named_by_status


def at(url, other):
    return urlsplit(url)._replace(path=urlsplit(other).path).geturl()


@pytest.mark.parametrize("loses_rows", [False, True])
async def test_a_restore_without_one_role_lifts_no_limit(
    store, database_url, postgres, new_role, without_rights, loses_rows
):
    (gone, _), (finance, url), (analyst, analyst_url) = new_role(), new_role(), new_role()
    await grant_access(store.settings, gone, namespaces=["vault"])
    await grant_access(store.settings, finance, namespaces=["warehouse"])
    await grant_access(store.settings, analyst)
    options = ["--exclude-table-data=store.reader*"] * loses_rows
    dump = subprocess.check_output([client_program(postgres, "pg_dump"), *options, database_url])
    query(postgres.admin_url, f"ALTER ROLE {gone} RENAME TO {gone}_away")
    try:
        with fresh_database(postgres) as restored:
            done = subprocess.run(
                [client_program(postgres, "psql"), restored], input=dump, capture_output=True
            )
            assert f'role "{gone}" does not exist' in done.stderr.decode()

            seen = sees(at(url, restored)), sees(at(analyst_url, restored))
            assert seen == ((None, None) if loses_rows else (LIMITED, EVERYTHING))
            assert without_rights(restored) == sorted([finance, analyst] * loses_rows)
            with pytest.raises(UserError, match="--all-namespaces"):
                await grant_access(Settings(database_url=restored), finance)
    finally:
        query(postgres.admin_url, f"ALTER ROLE {gone}_away RENAME TO {gone}")


@pytest.mark.parametrize("grantee", ["itself", "its group", "PUBLIC"])
async def test_a_grant_by_hand_gives_nothing_and_status_names_it(
    store, database_url, new_role, without_rights, grantee
):
    group, _ = new_role()
    name, url = new_role(f"IN ROLE {group}")
    holder = {"itself": name, "its group": group}.get(grantee, "public")
    await store.connection.execute(BY_HAND.format(holder))
    try:
        for (view,) in await store.connection.fetch(VIEWS):
            with pytest.raises(asyncpg.InsufficientPrivilegeError, match="run `ingester grant`"):
                query(url, f"TABLE lineage.{view}")
        with pytest.raises(asyncpg.InsufficientPrivilegeError, match="run `ingester grant`"):
            query(url, "SELECT FROM lineage.downstream('warehouse', 'a')")
        assert without_rights(database_url) == [holder]

        await grant_access(store.settings, name if holder == "public" else holder, lift=True)
        assert sees(url) == EVERYTHING
    finally:
        await store.connection.execute(
            BY_HAND.replace("GRANT", "REVOKE").replace(" TO ", " FROM ").format(holder)
        )


async def test_the_command_lifts_a_limit_only_when_told_to(database_url, new_role):
    name, url = new_role()

    def grant(*flags):
        return run_command("grant", name, *flags, database_url=database_url)

    assert grant("--namespace", "warehouse").returncode == 0
    for flags in ((), ("--worker",)):
        refused = grant(*flags)
        assert refused.returncode != 0 and "--all-namespaces" in refused.stderr
    assert sees(url) == LIMITED
    assert grant("--all-namespaces").returncode == 0
    assert sees(url) == EVERYTHING


@pytest.mark.parametrize("own_grant", [True, False])
async def test_an_unlimited_login_is_limited_once_it_joins_a_limited_role(
    store, new_role, postgres, own_grant
):
    (everyone, _), (finance, _) = new_role(), new_role()
    name, url = new_role(f"IN ROLE {everyone}")
    await grant_access(store.settings, name if own_grant else everyone)
    await grant_access(store.settings, finance, namespaces=["warehouse"])
    async with connected(url) as reader:
        names = await reader.prepare(NAMES)
        for _ in range(7):  # past the point at which Postgres keeps a plan
            assert len(await names.fetch()) == len(EVERYTHING)
        query(postgres.admin_url, f"GRANT {finance} TO {name}")
        assert "".join(each for (each,) in await names.fetch()) == LIMITED
    with pytest.raises(UserError, match=f"has the limit of role '{finance}'"):
        await grant_access(store.settings, name, lift=True)

    query(postgres.admin_url, f"ALTER ROLE {finance} RENAME TO {finance}_new")
    renamed = sees(url)
    query(postgres.admin_url, f"ALTER ROLE {finance}_new RENAME TO {finance}")
    assert renamed is None


async def test_a_snapshot_older_than_a_roles_first_grant_gives_it_nothing(store, new_role):
    name, url = new_role()
    async with connected(url) as reader, reader.transaction(isolation="repeatable_read"):
        await reader.fetch("SELECT")
        await grant_access(store.settings, name, namespaces=["warehouse"])
        with pytest.raises(asyncpg.InsufficientPrivilegeError):
            await reader.fetch(NAMES)


async def test_a_long_reader_delays_the_first_limit_and_nobody_else(store, database_url, new_role, caplog):
    (name, url), (other, _) = new_role(), new_role()
    await grant_access(store.settings, other)
    async with connected(database_url) as reader:
        async with reader.transaction():
            await reader.execute("TABLE lineage.runs")
            granting = asyncio.ensure_future(grant_access(store.settings, name, namespaces=["warehouse"]))
            await eventually(lambda: str(reader.get_server_pid()) in caplog.text, "the reader to be named")
            assert (sees(database_url), sees(url)) == (EVERYTHING, None)
        await granting
    assert sees(url) == LIMITED
