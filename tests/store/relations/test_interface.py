"""What holds for everything in schema `lineage`."""

from tests.store.relations.build import ask


async def test_every_view_column_and_function_has_a_comment(store):
    bare = """
        SELECT relname FROM pg_class
        WHERE relnamespace = 'lineage'::regnamespace AND relkind = 'v'
          AND obj_description(oid, 'pg_class') IS NULL
        UNION ALL
        SELECT relname || '.' || attname FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
        WHERE relnamespace = 'lineage'::regnamespace AND relkind = 'v'
          AND col_description(c.oid, attnum) IS NULL
        UNION ALL
        SELECT proname FROM pg_proc
        WHERE pronamespace = 'lineage'::regnamespace AND obj_description(oid, 'pg_proc') IS NULL"""
    assert await ask(store, bare) == []


async def test_every_function_only_reads_and_runs_with_its_owners_rights_on_a_fixed_path(store):
    safe = """SELECT proname, prosecdef AND provolatile = 's'
                     AND proconfig @> '{jit=off, "search_path=pg_catalog, pg_temp"}'
              FROM pg_proc WHERE pronamespace = 'lineage'::regnamespace"""
    found = dict(await ask(store, safe))
    assert "upstream" in found
    assert [name for name, is_safe in found.items() if not is_safe] == ["limit_to"]  # it changes a setting
