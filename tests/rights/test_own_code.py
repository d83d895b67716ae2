"""A reader's own functions and operators meet no hidden value, when a query is planned or when it runs."""

from contextlib import suppress

import asyncpg
import pytest

from ingester.operations.grant import grant_access
from ingester.store.migrations import migrate
from tests.rights.planted import MARKER, READABLE
from tests.rights.support import VIEWS, connected, plant

# Not STRICT, or the planner would skip each branch of a view that has a NULL for some column.
TELLING = """
    CREATE FUNCTION pg_temp.tell({0}, {0}) RETURNS boolean LANGUAGE plpgsql IMMUTABLE COST 1.4e-45
        AS 'BEGIN RAISE NOTICE ''% %'', $1, $2; RETURN true; END';
    CREATE OPERATOR pg_temp.<<< (function = pg_temp.tell, leftarg = {0}, rightarg = {0},
                                 restrict = matchingsel, join = eqjoinsel);"""
TELLS = "OPERATOR(pg_temp.<<<)"
ANY_VALUE = {"text": "''::text", "jsonb": "'0'::jsonb", "text[]": "'{}'::text[]"}


async def told(url, views, settings=""):
    """For each view, what the operator was given while a comparison of each column was planned and run."""
    found, seen = {}, []
    async with connected(url) as reader:
        reader.add_log_listener(lambda _, message: seen.append(message.message))
        await reader.execute("".join(map(TELLING.format, ANY_VALUE)))
        await reader.execute(f"SET jit = off; SET cpu_operator_cost = 0; {settings}")
        for view, columns in views.items():
            restricted = " AND ".join(f'a."{name}" {TELLS} {value}' for name, value in columns)
            joined = " AND ".join(f'a."{name}" {TELLS} b."{name}"' for name, _ in columns)
            for statement in (
                f"SELECT FROM lineage.{view} a WHERE {restricted}",
                f"EXPLAIN SELECT FROM lineage.{view} a, lineage.{view} b WHERE {joined}",
            ):
                with suppress(asyncpg.InsufficientPrivilegeError):
                    await reader.execute(statement)
            await reader.execute("SELECT")  # notices are handed on by the event loop
            found[view] = " ".join(seen)
            seen.clear()
    return found


@pytest.fixture
async def views(store):
    """The columns that can hold a name, each with a value to compare it with."""
    await plant(store, 0)
    await store.connection.execute("ANALYZE")
    found = {}
    for (view,) in await store.connection.fetch(VIEWS):
        columns = (await store.connection.prepare(f"TABLE lineage.{view}")).get_attributes()
        found[view] = [
            (each.name, ANY_VALUE[each.type.name]) for each in columns if each.type.name in ANY_VALUE
        ]
    return found


@pytest.mark.parametrize("plans", ["enable_nestloop", "enable_hashjoin", "enable_indexscan"])
async def test_a_limited_role_is_told_only_what_it_may_read(store, new_role, views, plans):
    name, url = new_role()
    await grant_access(store.settings, name, namespaces=READABLE)

    found = await told(url, views, f"SET {plans} = off")

    assert [view for view, text in found.items() if MARKER in text] == []
    assert "flour" in found["datasets"].lower()


async def test_nor_is_it_told_more_after_an_upgrade(store, new_role, views, monkeypatch):
    name, url = new_role()
    await grant_access(store.settings, name, namespaces=READABLE)
    with monkeypatch.context() as patch:
        patch.setattr("ingester.store.migrations.routines_checksum", lambda: "other")
        assert await migrate(store.connection)
    assert await migrate(store.connection, insist=True)

    assert [view for view, text in (await told(url, views)).items() if MARKER in text] == []


@pytest.mark.parametrize("settings", ["", "SELECT set_config('ingester.namespaces', '', false)"])
async def test_a_role_with_no_rights_is_told_nothing(store, new_role, views, settings):
    (name, url), (other, other_url) = new_role(), new_role()
    await grant_access(store.settings, other)
    assert MARKER in (await told(other_url, views))["datasets"]
    await store.connection.execute(
        f"GRANT USAGE ON SCHEMA lineage TO {name}; GRANT SELECT ON ALL TABLES IN SCHEMA lineage TO {name}"
    )

    assert [view for view, text in (await told(url, views, settings)).items() if text] == []
